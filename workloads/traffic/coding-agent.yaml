# A coding agent's tool loop: many quick turns on a long context, nearly all of it cached. Every
# value is assumed: a starting point to override with your own, as in
# `synthetic: {base: coding-agent, rate: 40}`.
duration: 1h
rate: 10

input: {mean: 1000, cv: 1.5, max: 16384}  # a tool's result
output: {mean: 250, cv: 1.2, max: 8192}   # a tool call or an edit
conversations:
  turns: 25
  turn_gap: 25s  # the answer, and running the tool
  first_input: {mean: 3000, cv: 1, max: 32768}  # the task and the project's notes
  system_prompt: 8192  # instructions and tool definitions
  system_prompts: 3
  max_context: 100000  # the agent then compacts its history
