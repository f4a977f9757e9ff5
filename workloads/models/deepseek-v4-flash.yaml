# Published: the config.json of deepseek-ai/DeepSeek-V4-Flash.
name: deepseek-v4-flash
model_type: deepseek_v4
context_limit: 1048576
layers: 43
mtp_layers: 1
hidden: 4096
residual_streams: 4
vocabulary: 129280
weights: mxfp4
formats:
  mxfp4: {attention: fp8, attention_output: fp8, shared_experts: fp8}
  nvfp4: {attention: fp8, attention_output: fp8, shared_experts: fp8}  # assumed likewise
attention:
  - {name: ratio_0, kind: compressed, ratio: 0, window: 128, heads: 64, head_size: 512,
     rope_size: 64, q_rank: 1024, output_groups: 8, output_rank: 1024}
  - {name: ratio_4, kind: compressed, ratio: 4, window: 128, heads: 64, head_size: 512,
     rope_size: 64, q_rank: 1024, output_groups: 8, output_rank: 1024,
     index_heads: 64, index_size: 128, top_k: 512}
  - {name: ratio_128, kind: compressed, ratio: 128, window: 128, heads: 64, head_size: 512,
     rope_size: 64, q_rank: 1024, output_groups: 8, output_rank: 1024}
first_layers: [ratio_0, ratio_0]
layer_pattern: [ratio_4, ratio_128]
mtp_attention: ratio_0
experts: {routed: 256, per_token: 6, width: 2048, shared: 1}
