# Published: NVIDIA's A100 SXM 80 GB data sheet, in a DGX A100 node.
name: a100
sms: 108
bf16: 312TFLOPS
int8: 624TFLOPS
tile_rows: 16
memory: 80GiB
driver_memory: 768MiB  # published: PyTorch reports a total of 79.25 GiB
memory_bandwidth: 2039GB/s
nvlink_bandwidth: 300GB/s
nic_bandwidth: 200Gbps
power: 1.07kW  # assumed: its own 400 W, and the 670 W that an H100's server adds
rent: 1.30  # assumed
