# Published: the config.json of zai-org/GLM-4.5.
name: glm-4.5
model_type: glm4_moe
context_limit: 131072
layers: 92
dense_layers: 3
mtp_layers: 1
dense_width: 12288
hidden: 5120
vocabulary: 151552
weights: bf16
fp8_scales: tensor
attention: {heads: 96, kv_heads: 8, head_size: 128, value_size: 128}
experts: {routed: 160, per_token: 8, width: 1536, shared: 1}
