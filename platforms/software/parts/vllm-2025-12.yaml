# vLLM up to 0.13: all that is not fitted to whole runs.
base: ./vllm.yaml
engine:
  snapshots: {forks: false}  # published: they came in June 2026
host: {overlaps: false}  # published: unless --async-scheduling
memory:
  keeps_expert_workspace: false  # published: before 0.13
  per_logit: 38B  # fitted to start-up logs: its sampler sorts the logits
