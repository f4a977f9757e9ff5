# What replicas of hot experts buy in decode. Each costs memory and weight reads, and the slots
# (256 experts and the redundant ones) must divide among the GPUs.
#   epsim sweep redundant-experts --out out/redundant-experts
base: deepseek-day
decode:
  overlap: auto
sweep:
  phase: decode
  context: 4989  # published: the production day's mean KV length
  vary:
    batch: [32, 64]
    decode.ep, decode.redundant_experts:
      [[32, 0], [32, 32], [32, 64], [32, 128],
       [64, 0], [64, 64], [64, 128], [64, 256],
       [128, 0], [128, 128], [128, 256],
       [144, 32], [144, 176], [144, 320]]
