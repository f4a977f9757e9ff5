# Which prefill and decode EP sizes, on how many nodes? Whole runs of the production peak hour, in
# which each EP size gets the same nodes. DeepSeek used EP32 on 116 nodes, and EP144 on 162.
#   epsim sweep peak-hour-ep --out out/peak-hour-ep
base: deepseek-peak-hour
prefill:
  eplb_policy: auto  # hierarchical at 2 and 4 nodes, which divide the 8 expert groups
sweep:
  heat_map: money.profit_over_cost
  vary:
    prefill.ep: [16, 24, 32]
    decode.ep: [48, 72, 144]
    prefill.nodes: [84, 96, 108]
    decode.nodes: [144, 162, 180]
