# Published: the config.json of MiniMaxAI/MiniMax-M2.5, and what NVIDIA's NVFP4 checkpoint leaves out.
name: minimax-m2.5
model_type: minimax_m2
context_limit: 196608
layers: 62
mtp_layers: 3
hidden: 3072
vocabulary: 200064
formats:
  nvfp4: {attention: bf16, attention_output: bf16, kv_cache: fp8}
attention: {heads: 48, kv_heads: 8, head_size: 128, value_size: 128, norm_spans_heads: true}
experts: {routed: 256, per_token: 8, width: 1536}
