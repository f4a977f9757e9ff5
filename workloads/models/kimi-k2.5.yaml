# Published: the config.json of Moonshot AI's Kimi-K2.5.
base: kimi-k2
name: kimi-k2.5
context_limit: 262144
weights: int4
vision: {layers: 27, hidden: 1152, width: 4304}
