# Published: NVIDIA's figures for one GPU of a GB300 NVL72 rack; `memory` is what nvidia-smi shows.
name: gb300
sms: 152
fp8: 5000TFLOPS
bf16: 2500TFLOPS
fp4: 15000TFLOPS
tile_rows: 128
memory: 284208MiB
driver_memory: 1072MiB  # published: PyTorch reports a total of 276.5 GiB
memory_bandwidth: 8000GB/s
nvlink_bandwidth: 900GB/s
nvlink_domain: 72
gpus_per_node: 4
nics_per_node: 4
nic_bandwidth: 800Gbps
power: 2.12kW  # published: SemiAnalysis's InferenceX, all-in power of August 2026
rent: 3.30  # published: SemiAnalysis's InferenceX, rental price of August 2026
