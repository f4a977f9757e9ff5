# Published: the config.json of deepseek-ai/DeepSeek-V3. R1 has the same shapes.
name: deepseek-v3
model_type: deepseek_v3
context_limit: 163840
layers: 61
dense_layers: 3
dense_width: 18432
mtp_layers: 1
hidden: 7168
vocabulary: 129280
attention: {heads: 128, head_size: 128, value_size: 128, q_rank: 1536, kv_rank: 512, rope_size: 64}
experts: {routed: 256, per_token: 8, width: 2048, shared: 1, groups: 8, groups_per_token: 4}
formats:  # published: what NVIDIA's NVFP4 checkpoint leaves unquantised
  nvfp4: {attention: bf16, kv_cache: fp8}
