# Published: the GeForce RTX 4090, with rates for sums in FP32. The server around it is assumed.
name: rtx4090
sms: 128
fp8: 330TFLOPS
bf16: 165TFLOPS
int8: 661TFLOPS
tile_rows: 16
memory: 24564MiB       # as nvidia-smi lists it
driver_memory: 480MiB  # published: PyTorch reports a total of 23.52 GiB
memory_bandwidth: 1008GB/s
pcie_bandwidth: 32GB/s
pcie_switch_gpus: 1          # its driver has no peer-to-peer transfers, so all cross the host
pcie_host_bandwidth: 19GB/s  # as in the L40S's server
nics_per_node: 1
nic_bandwidth: 100Gbps
power: 825W  # assumed: its own 450 W, and the 375 W that an RTX PRO 6000's server adds
rent: 0.40  # assumed
