# Fitted by `epsim calibrate --runs`. All else comes from the base.
base: vllm-2026-06
in_service:
  launch: 1.17
  compute: 1.02
  bandwidth: 0.958
  collective_latency: 2.04
  prefill: 0.88
small_kernels:
  launch: 1.41us
request_overhead: 8.2us
host:
  exposed: 0.269
  request: 7.11us
  launch: 57.2us
front_end:
  latency: 3.3ms
  prompt_token: 3.19us
