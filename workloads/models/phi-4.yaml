# Published: the config.json of microsoft/phi-4.
name: phi-4
model_type: phi3
context_limit: 16384
layers: 40
dense_width: 17920
hidden: 5120
vocabulary: 100352
weights: bf16
attention: {heads: 40, kv_heads: 10, head_size: 128, value_size: 128, qk_norm: false}
