model: qwen3.5-397b
weights: nvfp4
platform: gb200
software: {base: sglang-2026-06, front_end: {stream_interval: 2}}
kv_cache: fp8
duration: 1min
workload:
  mix:
    - {name: paid, synthetic: {rate: 4, input: {between: [500, 1500]}, output: 100}}
    - {name: free, synthetic: {rate: 8, input: 2000, output: {mean: 150, max: 1000}}}
prefill: {gpus: 4, attention_tp: 4, ep: 1, token_budget: 8192}
decode: {gpus: 8, attention_tp: 1, ep: 8, batch_limit: 512, mtp: {draft_tokens: 2, acceptance: 0.7}}
classes:
  paid: {priority: 1}
  free: {slo: {ttft: {p90: 20s}}}
slo: {ttft: 2s, tpot: 50ms, itl: 500ms}
failures: {detection: 5s, spares: 1, repair: 1h}
prices: {gpu_hour: 3, input_hit: 0.1, input_miss: 0.5, output: 2}
