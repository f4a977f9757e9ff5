# Published: the config.json of nvidia/NVIDIA-Nemotron-3-Nano-30B-A3B-BF16. A layer here is a Mamba
# or attention block with the experts after it, and their order is left out.
name: nemotron-3-nano
model_type: nemotron_h
context_limit: 262144
layers: 29
dense_layers: 6
interleaved: true
bare_layers: 6
gated_ffn: false
hidden: 2688
vocabulary: 131072
weights: bf16
attention:
  - {kind: linear, heads: 64, key_heads: 8, head_size: 128, value_size: 64, delta_rule: false}
  - {kind: gqa, heads: 32, kv_heads: 2, head_size: 128, value_size: 128, qk_norm: false}
first_layers: [linear, linear, linear, linear, linear, linear, gqa, gqa, gqa, gqa, gqa, gqa]
layer_pattern: [linear]
mtp_attention: gqa
experts: {routed: 128, per_token: 6, width: 1856, shared: 1, shared_width: 3712}
fp8_scales: tensor
formats:  # nearly as in NVIDIA's checkpoints, which leave a few more layers out
  fp8: {kv_cache: fp8}
  nvfp4: {attention: bf16, attention_output: bf16, kv_cache: fp8}
