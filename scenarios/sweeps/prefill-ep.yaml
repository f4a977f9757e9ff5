# Single prefill steps by EP size and token budget, for a short and a long prompt.
#   epsim sweep prefill-ep --out out/prefill-ep
base: deepseek-day
prefill:
  redundant_experts: auto
  eplb_policy: auto  # hierarchical at 2, 4 and 8 nodes, which divide the 8 expert groups
sweep:
  phase: prefill
  vary:
    context: [4096, 16384]
    batch: [8192, 16384]
    prefill.ep: [16, 24, 32, 48, 64, 72, 96, 144]
