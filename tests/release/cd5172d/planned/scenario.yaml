version: 1
name: started
seed: 1
model: llama-3.3-70b
weights: fp8
activations: auto
platform: h200
software: vllm
kv_cache: fp8
slowdown: 1
workload:
  trace: ../log.csv
  synthetic: none
  scale: 1
  window: all
  scale_by: time
  repeat: 1
  curve: flat
  spread_ties: false
  arrivals: recorded
  sessions: auto
  format: auto
  columns:
    time: auto
    input: auto
    output: auto
    cache_hit: auto
    hash_ids: auto
    class: auto
    requests: auto
    end_time: auto
    session: auto
    think_time: auto
    answer_time: auto
  time_unit: auto
  date_order: auto
  block_tokens: auto
  mix: []
  concurrency: none
  max_rate: none
  max_rate_cv: 1
duration: workload
prefill: none
decode: none
colocated:
  gpus: 2
  attention_tp: 2
  ep: 1
  redundant_experts: 0
  eplb_policy: auto
  all_to_all: auto
  overlap: auto
  dispatch: fp8
  combine: bf16
  token_budget: 4096
  tokens_per_gpu: auto
  max_batch: 128
  memory_fraction: auto
  kv_block: auto
  mtp:
    draft_tokens: 0
    acceptance: 0.85
    eagle: none
  units: 1
  gpu: platform
  software: scenario
  balancer: least_loaded
  batching: auto
  attention_cap: auto
experts:
  load: typical
  eplb: true
  skew:
    experts: 0.88
    groups: 0.42
  drift: none
cache:
  enabled: true
  gpu: auto
  host:
    capacity: 1TB
    bandwidth: 200GB/s
  disk:
    capacity: 40320TiB
    node_bandwidth: 40GiB/s
    bandwidth: 6.6TiB/s
    latency: 1ms
    write_timeout: 5min
network:
  oversubscription: platform
fleet:
  startup: 2min
  drain: 1min
  max_nodes: none
  rebalance: 10min
  run_out: 2h
admission:
  max_queued: 2000000
  max_wait: none
  timeout: none
  step_share: 0.33
failures:
  events: []
  node_mtbf: none
  retries: 2
  detection: 0
  spares: unlimited
  repair: never
training: none
slo:
  ttft: 10s
  tpot: 60ms
  itl: none
  e2e: none
  attainment: 0.99
classes: none
prices:
  gpu_hour: 2.05
  input_hit: 0.14
  input_miss: 0.55
  output: 2.19
  gpus: []
  fleet: rented
  storage_hour: 0
  paid_share: 1
  tariffs: []
reference: []
