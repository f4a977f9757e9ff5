# A few very long prompts among many short ones, with a pool of their own so that they hold up no
# other request. The traffic is assumed. See docs/pools.md.
model: llama-3.3-70b
platform: h200
software: vllm
pools:
  short: {role: prefill, gpus: 4, attention_tp: 4, units: 2}
  long: {role: prefill, gpus: 8, attention_tp: 8, serves: {min_input: 32000}}
  generate: {role: decode, gpus: 4, attention_tp: 4, units: 2}
duration: 30min
workload:
  mix:
    - name: chat
      synthetic: {rate: 12, input: {mean: 1500, cv: 1, max: 16000}, output: {mean: 300, cv: 0.8, max: 4000}}
    - name: repositories
      synthetic: {rate: 0.05, input: {mean: 90000, cv: 0.2, max: 125000}, output: 500}
slo: {ttft: 2s, tpot: 60ms}
classes:
  repositories: {slo: {ttft: 60s}}
