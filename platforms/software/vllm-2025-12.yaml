# vLLM up to 0.13. Its numbers are fitted to whole runs by
# analysis/runs/fit_profiles_2026.py (docs/calibration.md). Do not edit it by hand.
base: parts/vllm.yaml
engine:
  snapshots:
    forks: false  # published: they came in June 2026
front_end:
  latency: 2.99ms
  prompt_token: 3.51us
handoff:
  bandwidth: 0.316
  latency: 141ms
host:
  exposed: 0.334
  launch: 65.5us
  overlaps: false  # published: unless --async-scheduling
  request: 7.17us
in_service:
  block_fp8_launch: 12.8us
  collective_latency: 1.81
  compute: 0.996
  draft_gap: 0.623ms
  draft_request_gap: 26.4us
  experts: 1.22
  fp4_launch: 1.91us
  launch: 1.45
  network_ramp: 106us
  prefill: 0.816
memory:
  keeps_expert_workspace: false  # published: before 0.13
  per_logit: 38B  # fitted to start-up logs: its sampler sorts the logits
request_overhead: 12.8us
small_kernels:
  launch: 1.58us
