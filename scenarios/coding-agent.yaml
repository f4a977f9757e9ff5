# Ten minutes of coding agents, whose long prompts are nearly all in the prefix cache. To see what
# the cache is worth, add `--set cache.enabled=false`.
duration: 10min
workload:
  synthetic: coding-agent
prefill:
  units: 2
  balancer: cache_aware
decode:
  ep: 32
  mtp: {draft_tokens: 1}
slo:
  ttft: 20s  # a new task brings tens of thousands of tokens that no cache holds
