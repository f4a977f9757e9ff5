# Published: the config.json of google/gemma-4-26B-A4B.
name: gemma-4-26b-a4b
model_type: gemma4_text
context_limit: 262144
layers: 30
hidden: 2816
vocabulary: 262144
tied_embeddings: true
weights: bf16
attention:
  - {kind: window, heads: 16, kv_heads: 8, head_size: 256, value_size: 256, window: 1024}
  - {kind: gqa, heads: 16, kv_heads: 2, head_size: 512, value_size: 512}
layer_pattern: [window, window, window, window, window, gqa]
vision: {layers: 27, hidden: 1152, width: 4304}
experts: {routed: 128, per_token: 8, width: 704, shared: 1, shared_width: 2112}
formats:  # as in NVIDIA's checkpoint
  nvfp4: {attention: bf16, attention_output: bf16, shared_experts: bf16, kv_cache: fp8}
