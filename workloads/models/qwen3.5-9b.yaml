# Published: the config.json of Qwen/Qwen3.5-9B.
name: qwen3.5-9b
model_type: qwen3_5_text
context_limit: 262144
layers: 32
mtp_layers: 1
dense_width: 12288
hidden: 4096
vocabulary: 248320
weights: bf16
attention:
  - {kind: linear, heads: 32, key_heads: 16, head_size: 128, value_size: 128}
  - {kind: gqa, heads: 16, kv_heads: 4, head_size: 256, value_size: 256, output_gate: true}
layer_pattern: [linear, linear, linear, gqa]
vision: {layers: 27, hidden: 1152, width: 4304}
