# Published: the config.json of Qwen/Qwen3-VL-32B-Instruct.
base: qwen3-32b
name: qwen3-vl-32b
model_type: qwen3_vl_text
context_limit: 262144
vision: {layers: 27, hidden: 1152, width: 4304}
