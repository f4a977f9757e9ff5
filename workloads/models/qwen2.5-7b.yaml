# Published: the config.json of Qwen/Qwen2.5-7B-Instruct.
name: qwen2.5-7b
model_type: qwen2
context_limit: 32768
layers: 28
dense_width: 18944
hidden: 3584
vocabulary: 152064
weights: bf16
attention: {heads: 28, kv_heads: 4, head_size: 128, value_size: 128, qk_norm: false}
