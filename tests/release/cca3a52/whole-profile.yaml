kernels:
  gemm:
    {launch: 1.619us, compute: 0.734, memory: 0.902, contention: 0.35, epilogue: 1.664,
     k_step: 0.114us, thin_tile: 2.181}
  grouped_gemm: {launch: 1.632us, compute: 0.709, memory: 0.831, contention: 0.252, epilogue: 1.321}
  masked_gemm: {launch: 4.202us, compute: 0.629, memory: 0.847, contention: 0.223, epilogue: 1.069}
  batched_gemm:
    {launch: 2.869us, compute: 0.847, memory: 0.716, contention: 0.066, epilogue: 0.728,
     k_step: 0.513us}
  prefill_attention: {launch: 46.028us, compute: 0.617, memory: 0.85}
  mla_decode: {launch: 25.538us, compute: 0.618, memory: 0.948, contention: 0.22}
  gqa_decode: {launch: 21.428us, compute: 0.62, memory: 0.97, contention: 0.01}
  sustained: 0.96
gpus:
  h800: {}
  h100: {}
  h200: {}
  h20:
    gemm:
      {launch: 3.922us, compute: 0.943, memory: 1, contention: 0.328, epilogue: 1.364,
       k_step: 0.088us, thin_tile: 0.008}
    grouped_gemm: {launch: 22.285us, compute: 0.92, memory: 1, contention: 0.976, epilogue: 1.424}
    masked_gemm: {launch: 4.05us, compute: 0.925, memory: 0.488, contention: 0.01, epilogue: 2.769}
    batched_gemm:
      {launch: 1.223us, compute: 0.866, memory: 0.812, contention: 0.654, epilogue: 0.184, k_step: 0}
    prefill_attention: {compute: 0.88}
    mla_decode: {launch: 21.905us, compute: 0.824, memory: 0.958, contention: 0.01}
    gqa_decode: {launch: 26.946us, compute: 0.94, memory: 0.815, contention: 0.01}
    sustained: 1

small_kernels: {launch: 1.1us, memory: 0.68}

normal:
  dispatch: {latency: 33us, nic: 0.91, nvlink: 0.67, forwarding: 40.8GB/s}
  combine: {latency: 54us, nic: 0.89, nvlink: 0.69, forwarding: 43.2GB/s}
  sms: 24
  notify_per_token: 0.12us

low_latency:
  dispatch: {latency: 31.19us, nic: 0.97, nvlink: 0.741}
  combine: {latency: 0, nic: 0.867, nvlink: 0.684}
  uses_nvlink: false
  kernel_launch: 6us
  kernel_passes: 3

launch_gap: 0.8us
masked_gemm_stretch: 1.25
fp8_absorption: false
prefill_overhead: 35ms
decode_overhead: 6ms
all_reduce_latency: 10us
reserved_memory: 8GB
