# DeepGEMM, FlashMLA and DeepEP, for every stack that calls them. docs/calibration.md names the
# measurements. "The traces" are deepseek-ai/profile-data.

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
gpus:
  h800: {}
  # Fitted likewise.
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

small_kernels: {memory: 0.68}  # fitted to the small kernels of both traces
normal: {sms: 24}              # published
# Fitted to the decode trace's send and receive kernels.
low_latency: {kernel_launch: 6us, kernel_passes: 3}
