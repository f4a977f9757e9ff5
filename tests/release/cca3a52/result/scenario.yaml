version: 1
name: chat
seed: 1
model: deepseek-v3
platform: h800
software: deepseek-2025-02
kv_cache: bf16
slowdown: 1
workload:
  trace: none
  synthetic:
    base: chat
    duration: 1h
    requests: unlimited
    rate: 150
    arrival_cv: 1.5
    starts_at: auto
    curve: []
    curve_step: 1h
    concurrency: none
    input:
      mean: 200
      cv: 2
      max: 131072
    output:
      mean: 400
      cv: 0.9
      max: 8192
    cache_hit:
      share: 0
      requests: auto
    conversations:
      turns: 4
      turn_gap: 90s
      first_input:
        mean: 600
        cv: 2.5
        max: 65536
      system_prompt: 512
      system_prompts: 20
      output_kept: 1
      max_context: 65536
      block_tokens: 64
  scale: 1
  window: all
  scale_by: time
  repeat: 1
  curve: flat
  spread_ties: false
  arrivals: recorded
  format: auto
  columns:
    time: auto
    input: auto
    output: auto
    cache_hit: auto
    hash_ids: auto
    class: auto
  time_unit: auto
  date_order: auto
  block_tokens: auto
  mix: []
  concurrency: none
duration: 30s
prefill:
  ep: 32
  redundant_experts: auto
  eplb_policy: auto
  overlap: true
  attention_tp: 1
  dispatch: fp8
  combine: bf16
  tokens_per_gpu: 16384
  units: 2
  gpu: platform
  balancer: cache_aware
  attention_cap: auto
decode:
  ep: 72
  redundant_experts: auto
  eplb_policy: global
  overlap: true
  attention_tp: 1
  dispatch: fp8
  combine: bf16
  mtp:
    draft_tokens: 1
    acceptance: 0.85
  units: 1
  gpu: platform
  balancer: least_loaded
  max_batch: none
experts:
  load: typical
  eplb: true
  skew:
    experts: 0.88
    groups: 0.42
  drift: none
cache:
  enabled: true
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
failures:
  events: []
  node_mtbf: none
  retries: 2
slo:
  ttft: 10s
  tpot: 60ms
  e2e: none
  attainment: 0.99
prices:
  gpu_hour: 2
  input_hit: 0.14
  input_miss: 0.55
  output: 2.19
  gpus: []
  fleet: rented
  storage_hour: 0
  paid_share: 1
  tariffs: []
reference: []
