# Every kernel and transfer as fast as in its benchmark, with nothing between them. This is what
# estimates made from benchmarks describe, and a bound that no real stack has reached.
base: deepseek-2025-02
kernels: {sustained: 1}
small_kernels: {launch: 0}
low_latency: {kernel_launch: 0, kernel_passes: 0}
all_to_all_supports: {normal_ep: any, dispatch: any, combine: any}
engine: {refuses: []}
launch_gap: 0
masked_gemm_stretch: 1
fp8_absorption: true
prefill_overhead: 0
decode_overhead: 0
