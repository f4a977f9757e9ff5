# Published: the config.json of moonshotai/Kimi-K3.
name: kimi-k3
model_type: kimi_linear
context_limit: 1048576
layers: 93
dense_layers: 1
residual_block: 12
dense_width: 33792
hidden: 7168
vocabulary: 163840
weights: mxfp4
formats:
  mxfp4: {attention: bf16, attention_output: bf16, linear_attention: bf16, dense_ffn: bf16,
          shared_experts: bf16}
attention:
  - {kind: linear, heads: 96, key_heads: 96, head_size: 128, value_size: 128, decay_rank: 128}
  - {kind: mla, heads: 96, head_size: 128, value_size: 128, q_rank: 1536, kv_rank: 512,
     rope_size: 64, output_gate: true}
first_layers: [linear, linear, linear, mla, mla]  # the second of those is in truth the last layer
layer_pattern: [linear, linear, linear, mla]
experts: {routed: 896, per_token: 16, width: 3072, shared: 2, latent: 3584}
vision: {layers: 27, hidden: 1024, width: 4096}
