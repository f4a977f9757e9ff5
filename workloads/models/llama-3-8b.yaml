# Published: the config.json of meta-llama/Meta-Llama-3-8B.
base: llama-3.1-8b
name: llama-3-8b
context_limit: 8192
