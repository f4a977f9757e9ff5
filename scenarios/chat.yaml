# Ten minutes of multi-turn chat. A conversation's earlier turns are in the host memory of the
# prefill unit that served them, and on shared storage for the other.
duration: 10min
workload:
  synthetic: {base: chat, rate: 150}
prefill:
  units: 2
  balancer: cache_aware
decode:
  ep: 72
  mtp: {draft_tokens: 1}
