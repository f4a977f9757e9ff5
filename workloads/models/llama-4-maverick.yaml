# Published: the config.json of meta-llama/Llama-4-Maverick-17B-128E-Instruct. Its dense layers,
# which are all chunked, alternate with the others.
name: llama-4-maverick
model_type: llama4_text
context_limit: 1048576
layers: 48
dense_layers: 24
interleaved: true
dense_width: 16384
hidden: 5120
vocabulary: 202048
weights: bf16
attention:
  - {kind: chunked, heads: 40, kv_heads: 8, head_size: 128, value_size: 128, qk_norm: false, chunk: 8192}
  - {kind: gqa, heads: 40, kv_heads: 8, head_size: 128, value_size: 128, qk_norm: false}
first_layers: [chunked, chunked, chunked, chunked, chunked, chunked, chunked, chunked, chunked,
  chunked, chunked, chunked, chunked, chunked, chunked, chunked, chunked, chunked, chunked, chunked,
  chunked, chunked, chunked, chunked]
layer_pattern: [chunked, gqa]
experts: {routed: 128, per_token: 1, width: 8192, shared: 1}
vision: {layers: 34, hidden: 1408, width: 5632}
fp8_scales: tensor  # as in the FP8 checkpoints, which quantise only the experts
formats: {fp8: {attention: bf16, attention_output: bf16}}
