# Published: the config.json of Qwen/Qwen3.5-27B, whose shapes Qwen3.6-27B keeps.
name: qwen3.5-27b
model_type: qwen3_5_text
context_limit: 262144
layers: 64
mtp_layers: 1
dense_width: 17408
hidden: 5120
vocabulary: 248320
weights: bf16
attention:
  - {kind: linear, heads: 48, key_heads: 16, head_size: 128, value_size: 128}
  - {kind: gqa, heads: 24, kv_heads: 4, head_size: 256, value_size: 256, output_gate: true}
layer_pattern: [linear, linear, linear, gqa]
vision: {layers: 27, hidden: 1152, width: 4304}
formats:  # as in NVIDIA's checkpoint
  nvfp4: {attention: fp8, attention_output: fp8, linear_attention: fp8, head: nvfp4, kv_cache: fp8}
