# Published: the config.json of meta-llama/Llama-3.2-3B.
name: llama-3.2-3b
model_type: llama
context_limit: 131072
layers: 28
dense_width: 8192
hidden: 3072
vocabulary: 128256
tied_embeddings: true
weights: bf16
attention: {heads: 24, kv_heads: 8, head_size: 128, value_size: 128, qk_norm: false}
