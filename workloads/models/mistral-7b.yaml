# Published: the config.json of mistralai/Mistral-7B-Instruct-v0.3.
name: mistral-7b
model_type: mistral
context_limit: 32768
layers: 32
dense_width: 14336
hidden: 4096
vocabulary: 32768
weights: bf16
attention: {heads: 32, kv_heads: 8, head_size: 128, value_size: 128, qk_norm: false}
