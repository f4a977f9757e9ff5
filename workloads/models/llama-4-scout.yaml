# Published: the config.json of meta-llama/Llama-4-Scout-17B-16E-Instruct.
name: llama-4-scout
model_type: llama4_text
context_limit: 10485760
layers: 48
hidden: 5120
vocabulary: 202048
weights: bf16
attention:
  - {kind: chunked, heads: 40, kv_heads: 8, head_size: 128, value_size: 128, chunk: 8192}
  - {kind: gqa, heads: 40, kv_heads: 8, head_size: 128, value_size: 128}
layer_pattern: [chunked, chunked, chunked, gqa]
experts: {routed: 16, per_token: 1, width: 8192, shared: 1}
vision: {layers: 34, hidden: 1408, width: 5632}
fp8_scales: tensor  # as in the FP8 checkpoints, which quantise only the experts
formats: {fp8: {attention: bf16, attention_output: bf16}}
