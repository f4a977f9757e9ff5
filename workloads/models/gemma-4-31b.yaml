# Published: the config.json of google/gemma-4-31B-it.
name: gemma-4-31b
model_type: gemma4_text
context_limit: 262144
layers: 60
dense_width: 21504
hidden: 5376
vocabulary: 262144
tied_embeddings: true
weights: bf16
attention:
  - {kind: window, heads: 32, kv_heads: 16, head_size: 256, value_size: 256, window: 1024}
  - {kind: gqa, heads: 32, kv_heads: 4, head_size: 512, value_size: 512}
layer_pattern: [window, window, window, window, window, gqa]
vision: {layers: 27, hidden: 1152, width: 4304}
formats:  # as in NVIDIA's checkpoint
  nvfp4: {attention: bf16, attention_output: bf16, kv_cache: fp8}
