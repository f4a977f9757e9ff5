# Published: the config.json of moonshotai/Kimi-K2-Thinking.
base: kimi-k2
name: kimi-k2-thinking
context_limit: 262144
weights: int4
