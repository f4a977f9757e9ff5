# Published: the RTX PRO 6000 Blackwell Server Edition, with rates at 2,430 MHz as in NVIDIA's
# aiconfigurator. The server around it varies, and is assumed.
name: rtx-pro-6000
sms: 188
fp8: 936TFLOPS
bf16: 468TFLOPS
fp4: 1871TFLOPS
tile_rows: 16
memory: 97887MiB       # as nvidia-smi lists it
driver_memory: 638MiB  # published: PyTorch reports a total of 94.97 GiB
memory_bandwidth: 1597GB/s
pcie_bandwidth: 64GB/s
power: 0.975kW  # published: SemiAnalysis's InferenceX, all-in power of August 2026
rent: 0.52  # published: SemiAnalysis's InferenceX, rental price of August 2026
