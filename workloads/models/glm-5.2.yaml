# Published: the config.json of zai-org/GLM-5.2-FP8.
base: glm-5
name: glm-5.2
context_limit: 1048576
attention:
  - {kind: sparse, heads: 64, head_size: 192, value_size: 256, q_rank: 2048, kv_rank: 512,
     rope_size: 64, index_heads: 32, index_size: 128, top_k: 2048}
  - {kind: sparse, heads: 64, head_size: 192, value_size: 256, q_rank: 2048, kv_rank: 512,
     rope_size: 64, index_heads: 32, index_size: 128, top_k: 2048, name: shared, reuses_index: true}
first_layers: [sparse, sparse]
layer_pattern: [sparse, shared, shared, shared]
mtp_attention: sparse
