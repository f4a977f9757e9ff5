# Published: the config.json of Qwen/Qwen3-1.7B.
name: qwen3-1.7b
model_type: qwen3
context_limit: 40960
layers: 28
dense_width: 6144
hidden: 2048
vocabulary: 151936
tied_embeddings: true
weights: bf16
attention: {heads: 16, kv_heads: 8, head_size: 128, value_size: 128}
