# yaml-language-server: $schema=epsim.schema.json
#
#   epsim run FILE --out DIR    simulates this fleet, and writes DIR/report.html
#   epsim schema --markdown     lists every key
version: 1
model: llama-3.3-70b
weights: fp8
platform: h200
software: vllm
kv_cache: fp8
colocated:
  gpus: 2
  attention_tp: 2
  ep: 1
  units: 1
  token_budget: 4096
  max_batch: 128

workload:
  # 40 requests in 18.5 s, with 1,740 tokens in and 155 out on average.
  trace: log.csv
  # repeat: 1h              # plays a short trace again and again
  scale: 1                  # multiplies the request rate
# duration: 10min           # by default, the whole workload

slo:
  ttft: 10s                 # time to the first token
  tpot: 60ms                # time per output token after it
  # itl: 500ms              # the longest wait between two tokens
  attainment: 0.99          # the share of requests that must meet them

# Placeholders: put in your own prices, or the cost and the margin are not yours.
prices:                     # in dollars; tokens by the million
  gpu_hour: 2.05            # the rent on the GPU's data sheet
  input_hit: 0.14           # these three are DeepSeek-R1's prices of March 2025, for any model
  input_miss: 0.55
  output: 2.19
