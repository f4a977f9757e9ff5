# Published: the config.json of mistralai/Mixtral-8x22B-v0.1.
name: mixtral-8x22b
model_type: mixtral
context_limit: 65536
layers: 56
hidden: 6144
vocabulary: 32000
weights: bf16
attention: {heads: 48, kv_heads: 8, head_size: 128, value_size: 128, qk_norm: false}
experts: {routed: 8, per_token: 2, width: 16384}
