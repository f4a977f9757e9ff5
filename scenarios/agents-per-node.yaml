# How many coding agents does one node carry? Each of `concurrency` clients runs one session after
# another, and sends a turn only when it has the last answer and has run its tools. To find the most:
#
#   epsim sweep agents-per-node --vary workload.concurrency=16,32,40,44,48 --out out/agents
#
# For your own agents, add --set workload.synthetic=none --set workload.trace=FOLDER
# --set workload.repeat=1h.
model: deepseek-r1
platform: h200
software: sglang
kv_cache: fp8
duration: 1h
workload:
  synthetic:
    base: coding-agent
    conversations: {think_time: 15s}  # assumed: tools, and now and then a person
  concurrency: 32
  max_rate: 0.2  # sessions a second, so that the agents do not all start in the same instant
colocated:
  gpus: 8
  balancer: session
slo:
  ttft: {p90: 5s}
  tpot: {p90: 50ms}
