# Published: the config.json of Qwen/Qwen3-32B.
name: qwen3-32b
model_type: qwen3
context_limit: 40960
layers: 64
dense_width: 25600
hidden: 5120
vocabulary: 151936
weights: bf16
attention: {heads: 64, kv_heads: 8, head_size: 128, value_size: 128}
