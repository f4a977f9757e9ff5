# Published: NVIDIA's H200 SXM data sheet, in a DGX H200 node.
name: h200
sms: 132
fp8: 1979TFLOPS
bf16: 989TFLOPS
memory: 141GiB
driver_memory: 1229MiB  # published: PyTorch reports a total of 139.8 GiB
memory_bandwidth: 4800GB/s
nvlink_bandwidth: 450GB/s
gpus_per_node: 8
nics_per_node: 8
nic_bandwidth: 400Gbps
power: 1.37kW  # published: SemiAnalysis's InferenceX, all-in power of August 2026
rent: 2.05  # published: SemiAnalysis's InferenceX, rental price of August 2026
