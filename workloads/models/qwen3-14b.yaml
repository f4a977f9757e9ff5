# Published: the config.json of Qwen/Qwen3-14B.
name: qwen3-14b
model_type: qwen3
context_limit: 40960
layers: 40
dense_width: 17408
hidden: 5120
vocabulary: 151936
weights: bf16
attention: {heads: 40, kv_heads: 8, head_size: 128, value_size: 128}
