# Published: the config.json of openai/gpt-oss-120b.
name: gpt-oss-120b
model_type: gpt_oss
context_limit: 131072
layers: 36
hidden: 2880
vocabulary: 201088
weights: mxfp4
formats:
  mxfp4: {attention: bf16, attention_output: bf16}
attention:
  - {kind: window, window: 128, heads: 64, kv_heads: 8, head_size: 64, value_size: 64, qk_norm: false}
  - {kind: gqa, heads: 64, kv_heads: 8, head_size: 64, value_size: 64, qk_norm: false}
layer_pattern: [window, gqa]
experts: {routed: 128, per_token: 4, width: 2880}
