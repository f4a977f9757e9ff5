# Published: the config.json of Qwen/Qwen2.5-VL-72B-Instruct.
base: qwen2.5-72b
name: qwen2.5-vl-72b
model_type: qwen2_5_vl
context_limit: 128000
vision: {layers: 32, hidden: 1280, width: 5130}  # 3,420 with a gate
