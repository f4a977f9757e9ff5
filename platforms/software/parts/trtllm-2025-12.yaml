# TensorRT-LLM up to its first candidates for 1.2: all that is not fitted to whole runs.
base: ./trtllm.yaml
