# Published: AMD's figures for one GPU of an eight-GPU Instinct MI355X node. No profile has kernel
# fits for it: fit one to a few of your own runs with `epsim calibrate --runs`.
name: mi355x
vendor: amd
sms: 256
fp8: 5033TFLOPS
bf16: 2516TFLOPS
fp4: 10066TFLOPS
memory: 288GiB
memory_bandwidth: 8000GB/s
nvlink_bandwidth: 538GB/s  # Infinity Fabric, over all seven links
mesh: true
gpus_per_node: 8
nics_per_node: 8
nic_bandwidth: 400Gbps
power: 2.09kW  # published: SemiAnalysis's InferenceX, all-in power of August 2026
rent: 2.10  # published: SemiAnalysis's InferenceX, rental price of August 2026
