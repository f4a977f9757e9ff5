# DeepSeek's own stack in February 2025: DeepGEMM, FlashMLA and DeepEP as first released.
# docs/calibration.md names the measurements. "The traces" are deepseek-ai/profile-data.
base: parts/libraries-2025-02.yaml

kernels:
  # Published: `nvlink` is the EP8 rate in DeepEP's README. Fitted: `forwarding` to the prefill
  # trace's transfers, which are 4-8% slower than that README's at any EP size.
  # Assumed: `latency` and `nic`, which that table cannot tell, are as fitted on the H100.
  normal_dispatch: {latency: 33us, nic: 0.91, nvlink: 0.67, forwarding: 40.8GB/s}
  normal_combine: {latency: 54us, nic: 0.89, nvlink: 0.69, forwarding: 43.2GB/s}
  # Fitted by `epsim calibrate` to the README's tables of February and June.
  low_latency_dispatch: {latency: 31.19us, nic: 0.97, nvlink: 0.741}
  low_latency_combine: {latency: 0, nic: 0.867, nvlink: 0.684}
  # Assumed: the latency, and that the rates are those of `normal_combine`.
  all_reduce: {latency: 10us, nic: 0.89, nvlink: 0.69}
  all_gather: {latency: 10us, nic: 0.89, nvlink: 0.69}
  sustained: 0.96  # fitted to the matrix products of the prefill trace
gpus:
  h100: {}  # assumed: the same die, memory and power limit as the H800
  h200: {like: h800}  # assumed: the same die and power limit

small_kernels: {launch: 1.1us}      # fitted to the small kernels of both traces
normal: {notify_per_token: 0.12us}  # fitted to the barriers of the prefill trace
low_latency: {uses_nvlink: false}   # published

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
