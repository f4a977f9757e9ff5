# Published: the config.json of google/gemma-3-27b-it.
name: gemma-3-27b
model_type: gemma3_text
context_limit: 131072
layers: 62
dense_width: 21504
hidden: 5376
vocabulary: 262208
tied_embeddings: true
weights: bf16
attention:
  - {kind: window, heads: 32, kv_heads: 16, head_size: 128, value_size: 128, window: 1024}
  - {kind: gqa, heads: 32, kv_heads: 16, head_size: 128, value_size: 128}
layer_pattern: [window, window, window, window, window, gqa]
vision: {layers: 27, hidden: 1152, width: 4304}
