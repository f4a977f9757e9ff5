# SGLang up to 0.5.9: all that is not fitted to whole runs.
base: ./sglang.yaml
