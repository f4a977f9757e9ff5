# Published: the config.json of zai-org/GLM-5-FP8, and what NVIDIA's NVFP4 checkpoint leaves out.
name: glm-5
model_type: glm_moe_dsa
context_limit: 202752
layers: 78
dense_layers: 3
dense_width: 12288
mtp_layers: 1
hidden: 6144
vocabulary: 154880
formats:
  nvfp4: {attention: bf16, attention_output: bf16, kv_cache: fp8}
attention:
  {kind: sparse, heads: 64, head_size: 192, value_size: 256, q_rank: 2048, kv_rank: 512,
   rope_size: 64, index_heads: 32, index_size: 128, top_k: 2048}
experts: {routed: 256, per_token: 8, width: 2048, shared: 1}
