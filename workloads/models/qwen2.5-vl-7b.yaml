# Published: the config.json of Qwen/Qwen2.5-VL-7B-Instruct.
base: qwen2.5-7b
name: qwen2.5-vl-7b
model_type: qwen2_5_vl
context_limit: 128000
vision: {layers: 32, hidden: 1280, width: 5130}  # 3,420 with a gate
