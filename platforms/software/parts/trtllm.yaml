# TensorRT-LLM 1.x, with the defaults of `trtllm-serve`.
base: kernels-2026-08.yaml

# Assumed: the kernels and graphs that operators commonly run it with.
moe_backends: [trtllm, cutlass, triton, marlin]
dp_moe_backends: [deepgemm, cutlass]
nvlink_all_to_all: true
graphs: {padding: 8}

scheduler:  # published unless marked
  # Chunked prefill is off, and the capacity policy is GUARANTEED_NO_EVICT.
  batching: {policy: running_first, chunked: false, preempts: false}
  frees_windows: false
  token_budget: 8192        # max_num_tokens
  max_batch: 2048           # max_batch_size
  prefill_tokens_per_gpu: same
  caps_attention: false
  limits_per: rank
  memory_fraction: 0.9      # free_gpu_memory_fraction
  memory_fraction_of: free_memory
  kv_block: 32              # tokens_per_block
  all_to_all: across_nodes  # assumed

memory:  # assumed: no start-up log was at hand
  runtime: 0.85GiB      # SGLang's CUDA context and vLLM's non-torch memory, since it counts both
  collectives: 1.85GiB  # as in vLLM
  per_logit: 4B         # FP32 logits
  graph_layer: 0.45MiB  # as in vLLM

engine:  # published unless marked
  name: trtllm
  # Assumed: split_fp8_blocks and all_to_all_without_dp, as in vLLM.
  refuses: [amd_gpus, split_fp8_blocks, tp_within_dp, all_to_all_without_dp, prompt_over_budget,
            dcp_with_drafts_on_nvidia, dcp_outside_blackwell_decode]
  overlap: never
  host_copies: each_gpu
  follows_checkpoint_kv: true
  fp8_kv: [compressed]  # assumed

# Published: Mapping.pp_layers, and Helix, which is its only split of a context here.
pp: {spare_layers: first}
cp: {attention: []}
dcp: {repeats_queries: true, merges_outputs: true}

# Assumed unless marked. What is fitted to whole runs is in each dated profile.
in_service: {side_stream: 0.5, piece_launches: 4, fused_all_reduce: true}
decode_overhead: 0.2ms
prefill_overhead: 0.2ms
host:
  overlaps: true  # published
  step: 0.5ms
  request: 6us
  launch: 10us  # about what PyTorch takes to dispatch one operator
front_end: {prompt_token: 3us}  # a chat template and a tokeniser on one core
handoff: {steps: 1, bandwidth: 0.5}
