# Published: the config.json of meta-llama/Llama-3.2-1B.
name: llama-3.2-1b
model_type: llama
context_limit: 131072
layers: 16
dense_width: 8192
hidden: 2048
vocabulary: 128256
tied_embeddings: true
weights: bf16
attention: {heads: 32, kv_heads: 8, head_size: 64, value_size: 64, qk_norm: false}
