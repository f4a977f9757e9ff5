# The busiest hour of DeepSeek's published day, on the 278 nodes that served it.
base: deepseek-day
workload:
  window: 22:00..23:00
prefill:
  units: 29
decode:
  units: 9
reference: []
