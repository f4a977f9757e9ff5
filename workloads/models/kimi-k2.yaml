# Published: the config.json of Moonshot AI's Kimi-K2.
name: kimi-k2
model_type: deepseek_v3
context_limit: 131072
layers: 61
dense_layers: 1
dense_width: 18432
hidden: 7168
vocabulary: 163840
attention: {heads: 64, head_size: 128, value_size: 128, q_rank: 1536, kv_rank: 512, rope_size: 64}
experts: {routed: 384, per_token: 8, width: 2048, shared: 1}
formats:  # published: what K2.5's own INT4 checkpoint, and NVIDIA's NVFP4 one, leave unquantised
  int4: {attention: bf16, attention_output: bf16, dense_ffn: bf16, shared_experts: bf16}
  nvfp4: {attention: bf16, attention_output: bf16, kv_cache: fp8}
