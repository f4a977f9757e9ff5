# Published: the config.json of MiniMaxAI/MiniMax-M3.
name: minimax-m3
model_type: minimax_m3
context_limit: 1048576
layers: 60
dense_layers: 3
mtp_layers: 1
dense_width: 12288
hidden: 6144
vocabulary: 200064
weights: bf16
formats:  # as in NVIDIA's checkpoint
  nvfp4: {attention: fp8, attention_output: fp8, dense_ffn: fp8, shared_experts: fp8}
attention:
  - {kind: gqa, heads: 64, kv_heads: 4, head_size: 128, value_size: 128}
  - {kind: block_sparse, heads: 64, kv_heads: 4, head_size: 128, value_size: 128, index_heads: 4,
     index_size: 128, top_k: 2048}
first_layers: [gqa, gqa, gqa]
layer_pattern: [block_sparse]
experts: {routed: 128, per_token: 4, width: 3072, shared: 1}
vision: {layers: 32, hidden: 1280, width: 5120}
