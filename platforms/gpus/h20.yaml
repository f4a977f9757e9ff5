# Published: NVIDIA's H20 figures. Assumed: four NICs, as its nodes often have.
name: h20
sms: 78
fp8: 296TFLOPS
bf16: 148TFLOPS
power_limited: false  # assumed: it has a seventh of an H100's tensor rate, and most of its power
memory: 96GiB
driver_memory: 1024MiB  # published: PyTorch reports a total of 95 GiB
memory_bandwidth: 4000GB/s
nvlink_bandwidth: 450GB/s
gpus_per_node: 8
nics_per_node: 4
nic_bandwidth: 400Gbps
power: 1.17kW  # assumed: its own 500 W, and the 670 W that an H100's server adds
rent: 1.00  # assumed: half of an H800's
