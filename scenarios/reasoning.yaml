# Twenty minutes of a reasoning model's traffic. Outputs are long, so decode is what fills up.
duration: 20min
workload:
  synthetic: {base: reasoning, rate: 40}
decode:
  ep: 72
  mtp: {draft_tokens: 1}
