base: ideal
small_kernels: {launch: 2us}
low_latency: {uses_nvlink: false, kernel_launch: 6us, kernel_passes: 3}
launch_gap: 0.8us
prefill_overhead: 5ms
decode_overhead: 4ms
all_reduce_latency: 10us
masked_gemm_stretch: 1.25
fp8_absorption: false
