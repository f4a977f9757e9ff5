# Fitted by `epsim calibrate`. All else comes from the base.
base: vllm-2026-06
gpus:
  h200:
    gemm:
      launch: 1.443us
      compute: 0.683
      memory: 0.962
      contention: 0.396
      epilogue: 0.952
      k_step: 0.259us
      thin_tile: 0.292
