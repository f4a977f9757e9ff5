# Published: the config.json of MiniMaxAI/MiniMax-M2.7.
base: minimax-m2.5
name: minimax-m2.7
context_limit: 204800
