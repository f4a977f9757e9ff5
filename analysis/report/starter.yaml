# yaml-language-server: $schema=epsim.schema.json
#
#   epsim run FILE --out DIR    simulates this fleet, and writes DIR/report.html
#   epsim plan FILE             finds the cheapest fleet that meets the SLO
#   epsim schema --markdown     lists every key
version: 1
model: deepseek-v3          # or kimi-k2, qwen3-235b, or a Hugging Face config.json
platform: h800              # or h100, h200, h20, or a SimGrid XML file
software: deepseek-2025-02  # or sglang-2025-05, ideal, or a profile file

workload:
  synthetic: chat
  scale: 1                  # multiplies the request rate
# duration: 10min           # by default, the whole workload

# Prompts and outputs run on separate pools. A unit is `ep` GPUs that share one copy of the experts.
prefill:
  ep: 32
  units: 1                  # or a schedule, or an autoscaler
decode:
  ep: 144
  units: 1
  mtp:
    draft_tokens: 0         # 1 turns multi-token prediction on

slo:
  ttft: 10s                 # time to the first token
  tpot: 60ms                # time per output token after it
  attainment: 0.99          # the share of requests that must meet both

prices:                     # in dollars; tokens by the million
  gpu_hour: 2.00
  input_hit: 0.14
  input_miss: 0.55
  output: 2.19
