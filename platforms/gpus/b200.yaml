# Published: NVIDIA's figures for one GPU of an HGX B200 node.
# `memory` is assumed: its 180 GB, as nvidia-smi shows them.
name: b200
sms: 148
fp8: 4500TFLOPS
bf16: 2250TFLOPS
fp4: 9000TFLOPS
tile_rows: 128
memory: 183359MiB
driver_memory: 729MiB  # published: PyTorch reports a total of 178.35 GiB
memory_bandwidth: 7700GB/s
nvlink_bandwidth: 900GB/s
gpus_per_node: 8
nics_per_node: 8
nic_bandwidth: 400Gbps
power: 1.71kW  # published: SemiAnalysis's InferenceX, all-in power of August 2026
rent: 2.60  # published: SemiAnalysis's InferenceX, rental price of August 2026
