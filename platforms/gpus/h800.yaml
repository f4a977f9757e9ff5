# Published: NVIDIA's H800 SXM data sheet, in the node of DeepSeek's V3 report.
name: h800
sms: 132
fp8: 1979TFLOPS
bf16: 989TFLOPS
memory: 80GiB
driver_memory: 829MiB  # assumed: as on the H100
memory_bandwidth: 3350GB/s
nvlink_bandwidth: 200GB/s
gpus_per_node: 8
nics_per_node: 8
nic_bandwidth: 400Gbps
power: 1.37kW  # assumed: an H100's
rent: 2.00  # published: what DeepSeek assumed in its report of March 2025
