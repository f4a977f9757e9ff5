# Published: NVIDIA's H100 SXM data sheet, in a DGX H100 node.
name: h100
sms: 132
fp8: 1979TFLOPS
bf16: 989TFLOPS
memory: 80GiB
driver_memory: 829MiB  # published: PyTorch reports a total of 79.19 GiB
memory_bandwidth: 3350GB/s
nvlink_bandwidth: 450GB/s
gpus_per_node: 8
nics_per_node: 8
nic_bandwidth: 400Gbps
power: 1.37kW  # published: SemiAnalysis's InferenceX, all-in power of August 2026
rent: 1.78  # published: SemiAnalysis's InferenceX, rental price of August 2026
