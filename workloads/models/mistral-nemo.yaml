# Published: the config.json of mistralai/Mistral-Nemo-Instruct-2407.
name: mistral-nemo
model_type: mistral
context_limit: 131072
layers: 40
dense_width: 14336
hidden: 5120
vocabulary: 131072
weights: bf16
attention: {heads: 32, kv_heads: 8, head_size: 128, value_size: 128, qk_norm: false}
