# Published: the config.json of Qwen/Qwen3-8B.
name: qwen3-8b
model_type: qwen3
context_limit: 40960
layers: 36
dense_width: 12288
hidden: 4096
vocabulary: 151936
weights: bf16
attention: {heads: 32, kv_heads: 8, head_size: 128, value_size: 128}
