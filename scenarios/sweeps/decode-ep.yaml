# Single decode steps: how EP size and batch trade cost against speed, on two GPUs.
#   epsim sweep decode-ep --out out/decode-ep
base: deepseek-day
decode:
  redundant_experts: auto
  overlap: auto  # small batches are faster without two microbatches
prices:
  gpus: [{gpu: h20, gpu_hour: 1.00}]  # assumed: half the H800's published price
sweep:
  phase: decode
  context: 4989  # published: the production day's mean KV length
  vary:
    platform: [h800, h20]
    decode.ep: [16, 24, 32, 48, 72, 96, 144, 288, 320]
    batch: [4, 8..32:8, 48..192:16]
