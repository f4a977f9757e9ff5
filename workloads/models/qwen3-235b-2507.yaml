# Published: the Instruct and Thinking versions of July 2025 keep the shapes, with a longer context.
base: qwen3-235b
name: qwen3-235b-2507
context_limit: 262144
