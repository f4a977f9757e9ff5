# Published: the config.json of Qwen/Qwen2.5-72B-Instruct.
name: qwen2.5-72b
model_type: qwen2
context_limit: 32768
layers: 80
dense_width: 29568
hidden: 8192
vocabulary: 152064
weights: bf16
attention: {heads: 64, kv_heads: 8, head_size: 128, value_size: 128, qk_norm: false}
