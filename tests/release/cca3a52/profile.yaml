base: sglang-2025-05
name: stored-profile
kernels: {gemm: {compute: 0.7}}
low_latency: {uses_nvlink: true}
all_reduce_latency: 15us
reserved_memory: 4GB
