# vLLM 0.14 to 0.21: all that is not fitted to whole runs.
base: ./vllm.yaml
