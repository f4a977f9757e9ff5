# Published: the config.json of mistralai/Mixtral-8x7B-v0.1.
name: mixtral-8x7b
model_type: mixtral
context_limit: 32768
layers: 32
hidden: 4096
vocabulary: 32000
weights: bf16
attention: {heads: 32, kv_heads: 8, head_size: 128, value_size: 128, qk_norm: false}
experts: {routed: 8, per_token: 2, width: 14336}
