# TensorRT-LLM from its later candidates for 1.2 to those for 1.3: all that is not fitted to whole runs.
base: ./trtllm.yaml
