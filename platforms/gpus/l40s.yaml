# Published: NVIDIA's L40S data sheet. The server around it varies, and is assumed.
name: l40s
sms: 142
fp8: 733TFLOPS
bf16: 362TFLOPS
tile_rows: 16
memory: 46068MiB       # as nvidia-smi lists it, with ECC
driver_memory: 480MiB  # published: PyTorch reports a total of 44.52 GiB
memory_bandwidth: 864GB/s
pcie_bandwidth: 32GB/s
pcie_host_bandwidth: 19GB/s  # fitted to all-reduces among 4 and 8 GPUs of one server
nic_bandwidth: 200Gbps
power: 725W  # assumed: its own 350 W, and the 375 W that an RTX PRO 6000's server adds
rent: 0.90  # assumed
