# Published: the config.json of ibm-granite/granite-3.3-8b-instruct.
name: granite-3.3-8b
model_type: granite
context_limit: 131072
layers: 40
dense_width: 12800
hidden: 4096
vocabulary: 49159
tied_embeddings: true
weights: bf16
attention: {heads: 32, kv_heads: 8, head_size: 128, value_size: 128, qk_norm: false}
