# Published: the config.json of Qwen/Qwen3-235B-A22B. Assumed: it is served with FP8 weights.
name: qwen3-235b
model_type: qwen3_moe
context_limit: 40960
layers: 94
hidden: 4096
vocabulary: 151936
formats:  # published: NVIDIA's NVFP4 checkpoint
  nvfp4: {kv_cache: fp8}
attention: {heads: 64, head_size: 128, value_size: 128, kv_heads: 4}
experts: {routed: 128, per_token: 8, width: 1536}
