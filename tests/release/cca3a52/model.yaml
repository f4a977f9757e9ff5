name: stored-gqa
context_limit: 32768
layers: 12
dense_layers: 2
dense_width: 8192
mtp_layers: 1
hidden: 4096
vocabulary: 32000
weights: bf16
attention: {heads: 32, head_size: 128, value_size: 128, kv_heads: 8}
experts: {routed: 64, per_token: 4, width: 1024, shared: 1, groups: 4, groups_per_token: 2}
