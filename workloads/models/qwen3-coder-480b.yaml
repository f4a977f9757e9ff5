# Published: the config.json of Qwen/Qwen3-Coder-480B-A35B-Instruct.
name: qwen3-coder-480b
model_type: qwen3_moe
context_limit: 262144
layers: 62
hidden: 6144
vocabulary: 151936
weights: bf16
attention: {heads: 96, kv_heads: 8, head_size: 128, value_size: 128}
experts: {routed: 160, per_token: 8, width: 2560}
