# vLLM as in August 2026: the costs of vllm-2026-06, and the defaults that have changed since.
base: vllm-2026-06
scheduler:  # published
  large_gpu_token_budget: 16384
  large_gpu: 160GiB
  memory_fraction: 0.92
engine:  # published: --prefix-cache-retention-interval is 0
  snapshots: {all_windows: false, chunk_ends: false, answer_interval: none}
memory:
  # Published: it counts its CUDA graphs since 0.21. Fitted: the size, to a log of MiniMax-M2.5.
  graph_layer: 0.45MiB
