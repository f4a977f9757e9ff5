# Published: Kimi-K2-Instruct-0905 has the shapes of Kimi-K2, and twice its context.
base: kimi-k2
name: kimi-k2-0905
context_limit: 262144
