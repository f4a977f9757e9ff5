# Published: NVIDIA's L4 data sheet. The server around it is assumed to be like the L40S's.
name: l4
sms: 58
fp8: 242TFLOPS
bf16: 121TFLOPS
tile_rows: 16
memory: 23034MiB       # as nvidia-smi lists it, with ECC
driver_memory: 460MiB  # published: PyTorch reports a total of 22.05 GiB
memory_bandwidth: 300GB/s
pcie_bandwidth: 32GB/s
pcie_host_bandwidth: 19GB/s
nic_bandwidth: 200Gbps
power: 447W  # assumed: its own 72 W, and the 375 W that an RTX PRO 6000's server adds
rent: 0.45  # assumed
