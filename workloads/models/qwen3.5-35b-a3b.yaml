# Published: the config.json of Qwen/Qwen3.5-35B-A3B, whose shapes Qwen3.6-35B-A3B keeps.
name: qwen3.5-35b-a3b
model_type: qwen3_5_moe_text
context_limit: 262144
layers: 40
mtp_layers: 1
hidden: 2048
vocabulary: 248320
weights: bf16
attention:
  - {kind: linear, heads: 32, key_heads: 16, head_size: 128, value_size: 128}
  - {kind: gqa, heads: 16, kv_heads: 2, head_size: 256, value_size: 256, output_gate: true}
layer_pattern: [linear, linear, linear, gqa]
experts: {routed: 256, per_token: 8, width: 512, shared: 1}
vision: {layers: 27, hidden: 1152, width: 4304}
formats:  # as in NVIDIA's checkpoint
  nvfp4: {attention: fp8, attention_output: fp8, linear_attention: fp8, head: nvfp4, kv_cache: fp8}
