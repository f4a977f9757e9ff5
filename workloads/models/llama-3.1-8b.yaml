# Published: the config.json of meta-llama/Llama-3.1-8B.
name: llama-3.1-8b
model_type: llama
context_limit: 131072
layers: 32
dense_width: 14336
hidden: 4096
vocabulary: 128256
weights: bf16
attention: {heads: 32, kv_heads: 8, head_size: 128, value_size: 128, qk_norm: false}
fp8_scales: tensor  # as in NVIDIA's FP8 checkpoints, which also have scales for the KV cache
formats: {fp8: {kv_cache: fp8}, nvfp4: {kv_cache: fp8}}
