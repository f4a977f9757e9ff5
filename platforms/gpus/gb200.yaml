# Published: NVIDIA's figures for one GPU of a GB200 NVL72 rack; `memory` is what nvidia-smi shows.
name: gb200
sms: 152
fp8: 5000TFLOPS
bf16: 2500TFLOPS
fp4: 10000TFLOPS
tile_rows: 128
memory: 189471MiB
driver_memory: 738MiB  # published: PyTorch reports a total of 184.31 GiB
memory_bandwidth: 8000GB/s
nvlink_bandwidth: 900GB/s
nvlink_domain: 72
gpus_per_node: 4
nics_per_node: 4
nic_bandwidth: 400Gbps  # assumed: as in a B200 node
power: 1.87kW  # published: SemiAnalysis's InferenceX, all-in power of August 2026
rent: 2.60  # published: SemiAnalysis's InferenceX, rental price of August 2026
