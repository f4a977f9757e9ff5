# Published: the config.json of Qwen/Qwen3-30B-A3B-Instruct-2507.
base: qwen3-30b-a3b
name: qwen3-30b-a3b-2507
context_limit: 262144
