# Published: the config.json of Qwen/Qwen3-Next-80B-A3B-Instruct.
name: qwen3-next-80b
model_type: qwen3_next
context_limit: 262144
layers: 48
mtp_layers: 1
hidden: 2048
vocabulary: 151936
weights: bf16
attention:
  - {kind: linear, heads: 32, key_heads: 16, head_size: 128, value_size: 128}
  - {kind: gqa, heads: 16, kv_heads: 2, head_size: 256, value_size: 256, output_gate: true}
layer_pattern: [linear, linear, linear, gqa]
experts: {routed: 512, per_token: 10, width: 512, shared: 1}
