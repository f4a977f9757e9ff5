# DeepSeek's own stack in February 2025: DeepGEMM, FlashMLA and DeepEP as first released.
# docs/calibration.md names the measurements. "The traces" are deepseek-ai/profile-data.

# Fitted by `epsim calibrate` to H800 benchmarks of those libraries.
kernels:
  gemm:
    {launch: 1.619us, compute: 0.734, memory: 0.902, contention: 0.35, epilogue: 1.664,
     k_step: 0.114us, thin_tile: 2.181}
  grouped_gemm: {launch: 1.632us, compute: 0.709, memory: 0.831, contention: 0.252, epilogue: 1.321}
  masked_gemm: {launch: 4.202us, compute: 0.629, memory: 0.847, contention: 0.223, epilogue: 1.069}
  batched_gemm:
    {launch: 2.869us, compute: 0.847, memory: 0.716, contention: 0.066, epilogue: 0.728,
     k_step: 0.513us}
  # Assumed here: `memory`, which limits none of the measured shapes.
  prefill_attention: {launch: 46.028us, compute: 0.617, memory: 0.85}
  mla_decode: {launch: 25.538us, compute: 0.618, memory: 0.948, contention: 0.22}
  gqa_decode: {launch: 21.428us, compute: 0.62, memory: 0.97, contention: 0.01}
  # Assumed: the latency, and that the rates are those of `normal.combine`.
  all_reduce: {latency: 10us, nic: 0.89, nvlink: 0.69}
  all_gather: {latency: 10us, nic: 0.89, nvlink: 0.69}
  sustained: 0.96  # fitted to the matrix products of the prefill trace
gpus:
  h800: {}
  h100: {}  # assumed: the same die, memory and power limit as the H800
  h200: {like: h800}  # assumed: the same die and power limit
  # Fitted likewise. The H20 has too few tensor cores to reach its power limit.
  h20:
    gemm:
      {launch: 3.922us, compute: 0.943, memory: 1, contention: 0.328, epilogue: 1.364,
       k_step: 0.088us, thin_tile: 0.008}
    grouped_gemm: {launch: 22.285us, compute: 0.92, memory: 1, contention: 0.976, epilogue: 1.424}
    masked_gemm: {launch: 4.05us, compute: 0.925, memory: 0.488, contention: 0.01, epilogue: 2.769}
    batched_gemm:
      {launch: 1.223us, compute: 0.866, memory: 0.812, contention: 0.654, epilogue: 0.184, k_step: 0}
    prefill_attention: {compute: 0.88}  # assumed: between its decode attention and its products
    mla_decode: {launch: 21.905us, compute: 0.824, memory: 0.958, contention: 0.01}
    gqa_decode: {launch: 26.946us, compute: 0.94, memory: 0.815, contention: 0.01}
    sustained: 1  # assumed

# Fitted to the small kernels of both traces.
small_kernels: {launch: 1.1us, memory: 0.68}

normal:
  # Published: `nvlink` is the EP8 rate in DeepEP's README. Fitted: `forwarding` to the prefill
  # trace's transfers, which are 4-8% slower than that README's at any EP size.
  # Assumed: `latency` and `nic`, which that table cannot tell, are as fitted on the H100.
  dispatch: {latency: 33us, nic: 0.91, nvlink: 0.67, forwarding: 40.8GB/s}
  combine: {latency: 54us, nic: 0.89, nvlink: 0.69, forwarding: 43.2GB/s}
  sms: 24                   # published
  notify_per_token: 0.12us  # fitted to the barriers of the prefill trace

low_latency:
  # Fitted by `epsim calibrate` to the README's tables of February and June.
  dispatch: {latency: 31.19us, nic: 0.97, nvlink: 0.741}
  combine: {latency: 0, nic: 0.867, nvlink: 0.684}
  uses_nvlink: false  # published
  # Fitted to the decode trace's send and receive kernels.
  kernel_launch: 6us
  kernel_passes: 3

all_to_all_supports:  # published: DeepEP's source
  normal_ep: [2, 4, 8, 16, 24, 32, 64, 128, 144, 160]
  dispatch: [fp8, bf16]
  combine: [bf16]
engine: {refuses: [split_fp8_blocks]}  # published: DeepGEMM takes whole blocks

launch_gap: 0.8us          # fitted to the decode trace's idle time, over its kernels
masked_gemm_stretch: 1.25  # fitted to the decode trace's experts
fp8_absorption: false      # published: BF16 in the decode trace
prefill_overhead: 35ms      # fitted: what the prefill trace's layers leave of its step
decode_overhead: 6ms       # fitted: what the decode trace's layers leave of its step
reserved_memory: 8GB       # assumed

own_cache:
  host: 1TB       # assumed: half of a 2 TB node
  disk: 40320TiB  # published: the README of deepseek-ai/3FS, 180 nodes of 16 drives of 14 TiB
