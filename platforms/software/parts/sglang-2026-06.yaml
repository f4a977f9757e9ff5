# SGLang 0.5.10 to 0.5.12: all that is not fitted to whole runs.
base: ./sglang.yaml
graphs:
  max_tokens: 2048     # published: --piecewise-cuda-graph-max-tokens, with MLA
  plain_tp_only: true  # published for 0.5.10
