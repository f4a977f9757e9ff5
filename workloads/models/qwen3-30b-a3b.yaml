# Published: the config.json of Qwen/Qwen3-30B-A3B.
name: qwen3-30b-a3b
model_type: qwen3_moe
context_limit: 40960
layers: 48
hidden: 2048
vocabulary: 151936
weights: bf16
attention: {heads: 32, kv_heads: 4, head_size: 128, value_size: 128}
experts: {routed: 128, per_token: 8, width: 768}
