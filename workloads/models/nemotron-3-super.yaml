# Published: the config.json of nvidia/NVIDIA-Nemotron-3-Super-120B-A12B-FP8. A layer here is a
# Mamba or attention block with the experts after it, and their order is left out.
name: nemotron-3-super
model_type: nemotron_h
context_limit: 262144
layers: 48
dense_layers: 8
interleaved: true
bare_layers: 8
gated_ffn: false
mtp_layers: 1
hidden: 4096
vocabulary: 131072
weights: bf16
attention:
  - {kind: linear, heads: 128, key_heads: 8, head_size: 128, value_size: 64, delta_rule: false}
  - {kind: gqa, heads: 32, kv_heads: 2, head_size: 128, value_size: 128, qk_norm: false}
first_layers: [linear, linear, linear, linear, linear, linear, linear, linear, gqa, gqa, gqa, gqa,
  gqa, gqa, gqa, gqa]
layer_pattern: [linear]
mtp_attention: gqa
experts: {routed: 512, per_token: 22, width: 2688, shared: 1, shared_width: 5376, latent: 1024}
fp8_scales: tensor
formats:  # nearly as in NVIDIA's checkpoints, which leave a few more layers out
  fp8: {kv_cache: fp8}
  nvfp4: {attention: bf16, attention_output: bf16, linear_attention: fp8, shared_experts: fp8,
          kv_cache: fp8}
