# Twenty minutes of a reasoning model's traffic. Outputs are long, so decode is what fills up:
# at 40 requests a second it is overloaded.
duration: 20min
workload:
  synthetic: {base: reasoning, rate: 34}
decode:
  ep: 72
  mtp: {draft_tokens: 1}
