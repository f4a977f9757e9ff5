# Published: the config.json of Qwen/Qwen3-VL-235B-A22B-Instruct.
base: qwen3-235b
name: qwen3-vl-235b
model_type: qwen3_vl_moe_text
context_limit: 262144
weights: bf16
vision: {layers: 27, hidden: 1152, width: 4304}
