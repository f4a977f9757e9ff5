# Published: the config.json of Qwen/Qwen3-VL-30B-A3B-Instruct.
base: qwen3-30b-a3b
name: qwen3-vl-30b-a3b
model_type: qwen3_vl_moe_text
context_limit: 262144
vision: {layers: 27, hidden: 1152, width: 4304}
