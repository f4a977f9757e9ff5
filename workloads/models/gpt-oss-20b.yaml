# Published: the config.json of openai/gpt-oss-20b.
base: gpt-oss-120b
name: gpt-oss-20b
layers: 24
experts: {routed: 32}
