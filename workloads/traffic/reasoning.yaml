# Questions to a reasoning model: short prompts and long chains of thought, which fill decode's KV
# memory. Every value is assumed: a starting point to override with your own, as in
# `synthetic: {base: reasoning, rate: 40}`.
duration: 1h
rate: 10

input: {mean: 500, cv: 1.5, max: 32768}
output: {mean: 4000, cv: 1, max: 32768}
conversations:
  turns: 1.5
  turn_gap: 6min
  system_prompt: 256
  output_kept: 0.15  # the answer stays in the history, and the thinking does not
