# DeepSeek-R1 on one 8 x H200 node at TP8, as `sglang.launch_server --tp 8` serves it. For your own
# traffic, add --set workload.trace=FILE.
model: deepseek-r1
platform: h200
software: sglang
workload:
  trace: ../workloads/samples/requests.csv
colocated:
  gpus: 8
# SGLang pauses decoding for prompts, so this node misses a TPOT of 75 ms. To see why, and what
# helps, add --set slo.tpot=75ms.
slo: {ttft: 5s, tpot: 200ms}
