# Published: the config.json of deepseek-ai/DeepSeek-V3.2, which adds an indexer to V3.
base: deepseek-v3
name: deepseek-v3.2
model_type: deepseek_v32
attention: {kind: sparse, index_heads: 64, index_size: 128, top_k: 2048}
