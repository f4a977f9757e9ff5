# Published: the config.json of Qwen/Qwen3.5-122B-A10B.
name: qwen3.5-122b
model_type: qwen3_5_moe_text
context_limit: 262144
layers: 48
mtp_layers: 1
hidden: 3072
vocabulary: 248320
weights: bf16
attention:
  - {kind: linear, heads: 64, key_heads: 16, head_size: 128, value_size: 128}
  - {kind: gqa, heads: 32, kv_heads: 2, head_size: 256, value_size: 256, output_gate: true}
layer_pattern: [linear, linear, linear, gqa]
experts: {routed: 256, per_token: 8, width: 1024, shared: 1}
vision: {layers: 27, hidden: 1152, width: 4304}
formats:  # as in NVIDIA's checkpoint
  nvfp4: {attention: bf16, attention_output: bf16, linear_attention: bf16, shared_experts: bf16,
          kv_cache: fp8}
