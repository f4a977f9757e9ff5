# Published: the config.json of meta-llama/Llama-3.1-70B, whose shapes 3.3 keeps. The checkpoint is
# BF16; `weights: fp8` in a scenario serves it quantised.
name: llama-3.3-70b
model_type: llama
context_limit: 131072
layers: 80
dense_width: 28672
hidden: 8192
vocabulary: 128256
weights: bf16
fp8_scales: tensor  # as in NVIDIA's FP8 checkpoint
formats:  # published for NVIDIA's FP8 checkpoint of 3.1, and assumed for its others
  fp8: {kv_cache: fp8}
  nvfp4: {kv_cache: fp8}
attention: {heads: 64, head_size: 128, value_size: 128, kv_heads: 8, qk_norm: false}
