# A prediction, which no measurement checks: the production day's traffic and token prices on GB200
# NVL72 racks. Two autoscalers find the nodes. Values are assumed unless marked.
base: deepseek-day-autoscaled.yaml
weights: nvfp4
kv_cache: fp8
platform: gb200
software:
  base: trtllm
  scheduler:
    batching:
      chunked: true   # assumed: whole prompts would leave much of each step empty
      preempts: true  # assumed: reserving each request's max_tokens would leave memory idle
experts: {eplb: true}  # assumed: TensorRT-LLM has none unless asked
prefill:
  ep: 4
  redundant_experts: 0
  eplb_policy: auto
  overlap: false
  units: {autoscaler: {utilisation: 0.8, max: 160}}  # with no attention cap, steps are uneven
decode:
  ep: 32
  redundant_experts: 32  # assumed: one more slot on each GPU
  eplb_policy: auto
  overlap: false
  units: {autoscaler: {max: 24}}
cache: {disk: {capacity: 1PB}}  # assumed: the hits come from shared storage, as at DeepSeek
prices: {gpu_hour: 2.60}  # published: the rent in its data sheet
reference: []
