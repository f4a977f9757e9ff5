# Published: AMD's figures for one GPU of an eight-GPU Instinct MI300X node. No profile has kernel
# fits for it: fit one to a few of your own runs with `epsim calibrate --runs`.
name: mi300x
vendor: amd
sms: 304
fp8: 2615TFLOPS
bf16: 1307TFLOPS
memory: 192GiB
memory_bandwidth: 5300GB/s
nvlink_bandwidth: 448GB/s  # Infinity Fabric, over all seven links
mesh: true
power: 1.39kW  # published: SemiAnalysis's InferenceX, all-in power of August 2026
rent: 1.30  # published: SemiAnalysis's InferenceX, rental price of August 2026
