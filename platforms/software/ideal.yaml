kernels:
  gemm: {launch: 2us, compute: 0.72, memory: 0.85, contention: 0.15, epilogue: 1.5, k_step: 0.12us}
  grouped_gemm: {launch: 2us, compute: 0.72, memory: 0.85, contention: 0.15, epilogue: 1.5}
  masked_gemm: {launch: 2us, compute: 0.72, memory: 0.87, contention: 0.15, epilogue: 1.5}
  batched_gemm: {launch: 3us, compute: 0.72, memory: 0.85, contention: 0.15, epilogue: 0.6}
  prefill_attention: {launch: 20us, compute: 0.63, memory: 0.85}
  mla_decode: {launch: 18us, compute: 0.62, memory: 0.92, contention: 0.1}
  gqa_decode: {launch: 15us, compute: 0.62, memory: 0.93}
small_kernels: {memory: 0.75}
normal:
  dispatch: {latency: 30us, nic: 0.9, nvlink: 0.67, forwarding: 50GB/s}
  combine: {latency: 30us, nic: 0.9, nvlink: 0.67, forwarding: 50GB/s}
  sms: 24
  notify_per_token: 0.09us
fp8_absorption: true
reserved_memory: 8GB
low_latency:
  dispatch: {nic: 0.84, nvlink: 0.8}
  combine: {nic: 0.84, nvlink: 0.8}
gpus: {h800: {}, h100: {}, h200: {}, h20: {gemm: {compute: 0.94}, grouped_gemm: {compute: 0.94}, masked_gemm: {compute: 0.94}, mla_decode: {compute: 0.94}, gqa_decode: {compute: 0.94}, prefill_attention: {compute: 0.9}}}
