# Published: the config.json of Qwen/Qwen3-4B-Instruct-2507.
base: qwen3-4b
name: qwen3-4b-2507
context_limit: 262144
