# Published: NVIDIA's figures for one GPU of an HGX B300 node.
# `memory` is what nvidia-smi shows.
name: b300
sms: 148
fp8: 4500TFLOPS
bf16: 2250TFLOPS
fp4: 14000TFLOPS
tile_rows: 128
memory: 275040MiB
driver_memory: 925MiB  # published: PyTorch reports a total of 267.69 GiB
memory_bandwidth: 7750GB/s
nvlink_bandwidth: 900GB/s
gpus_per_node: 8
nics_per_node: 8
nic_bandwidth: 800Gbps
power: 1.9kW  # published: SemiAnalysis's InferenceX, all-in power of August 2026
rent: 3.00  # published: SemiAnalysis's InferenceX, rental price of August 2026
