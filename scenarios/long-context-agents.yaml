# Agents whose turns find nearly all of a long context in the cache, and now and then a cold prompt
# of a whole repository. Those have a pool of their own: a pipeline whose stages also split each
# chunk. The traffic is assumed. See docs/long-context.md.
model: deepseek-v4-flash
platform: b200
software: sglang
pools:
  warm: {role: colocated, gpus: 4, units: 4, balancer: cache_aware}
  cold: {role: colocated, gpus: 8, pp: 2, cp: 4, serves: {class: repositories}}
duration: 30min
workload:
  mix:
    - name: agents
      synthetic:
        base: coding-agent
        rate: 1.5
        conversations: {turns: 80, first_input: {mean: 20000, cv: 0.5, max: 60000}, max_context: 250000}
    - name: repositories
      synthetic: {rate: 0.01, input: {mean: 600000, cv: 0.3, max: 1000000}, output: 500}
slo: {ttft: 5s, tpot: 40ms}
classes:
  repositories: {slo: {ttft: 30s}}
