# Published: the config.json of Qwen/Qwen3-4B.
name: qwen3-4b
model_type: qwen3
context_limit: 40960
layers: 36
dense_width: 9728
hidden: 2560
vocabulary: 151936
tied_embeddings: true
weights: bf16
attention: {heads: 32, kv_heads: 8, head_size: 128, value_size: 128}
