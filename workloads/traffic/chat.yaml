# An assistant's multi-turn chat. Every value is assumed: a starting point to override with your
# own, as in `synthetic: {base: chat, rate: 200}`.
duration: 1h
rate: 50
arrival_cv: 1.5  # somewhat burstier than Poisson

input: {mean: 200, cv: 2}  # short questions, and now and then a pasted text
output: {mean: 400, cv: 0.9, max: 8192}
conversations:
  turns: 4
  turn_gap: 90s  # the answer, reading it, and typing
  first_input: {mean: 600, cv: 2.5, max: 65536}
  system_prompt: 512
  system_prompts: 20
  max_context: 65536
