version: 1
model: model.yaml
platform: gpu.yaml
software: profile.yaml
slowdown: 3
duration: 4min
workload:
  mix:
    - {name: paid, synthetic: {rate: 20, input: {mean: 2000, cv: 1, max: 20000}, output: {mean: 200, cv: 0.5}}}
    - {name: free, synthetic: {rate: 10, input: 500, output: 100, cache_hit: {share: 0.5}}}
prefill:
  ep: 8
  tokens_per_gpu: 4096
  balancer: round_robin
  units: {schedule: [{from: +0, units: 1}, {from: +1min, units: 2}, {from: +3min, units: 1}]}
decode:
  ep: 8
  overlap: auto
  max_batch: 64
  mtp: {draft_tokens: 2, acceptance: 0.7}
  units: {autoscaler: {policy: forecast, max: 4, initial: 2, cool_down: 1min}}
fleet: {startup: 10s, drain: 5s}
admission: {max_wait: 20s}
failures:
  events:
    - {kind: node_loss, pool: decode, node: 1, at: +30s}
prices: {gpu_hour: 1.5, tariffs: [{class: free, discount: 1}]}
