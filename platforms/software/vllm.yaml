# The newest profile of vLLM. Name the dated one to keep results the same in later releases.
base: vllm-2026-08
name: vllm-2026-08
