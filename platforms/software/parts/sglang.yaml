# SGLang 0.5, with the defaults of its ServerArgs.
base: kernels-2026-08.yaml

# Assumed: the kernels and graphs that operators commonly run it with.
moe_backends: [trtllm, triton, marlin, cutlass]
graphs: {max_batch: 512, padding: 8}

scheduler:  # published unless marked
  batching: prefill_first
  token_budget: 8192             # --chunked-prefill-size
  large_gpu_token_budget: 16384
  large_gpu: 160GiB
  small_gpus: [{under: 60GiB, token_budget: 4096}, {under: 35GiB, token_budget: 2048}]
  prefill_tokens_per_gpu: same
  max_batch: 1048576             # --max-running-requests: none for the instance
  rank_max_batch: 4096           # the most that it chooses by itself
  max_batch_with_drafts: 48
  caps_attention: false
  limits_per: instance
  memory_fraction: auto          # --mem-fraction-static
  memory_fraction_of: weights_and_kv
  kv_block: 1                    # --page-size
  all_to_all: across_nodes       # assumed: --moe-a2a-backend is none unless the operator sets it

memory:  # published unless marked
  runtime: 0.6GiB                # fitted to the memory that its logs find free before loading
  collectives: 1.1GiB            # fitted likewise
  mxfp4_scale_copy: 4B           # Marlin repacks the FP32 scales, and the loader keeps both
  hybrid_layout: fixed_pools
  state_ratio: 0.9               # --mamba-full-memory-ratio
  window_ratio: 0.8              # --swa-full-tokens-ratio
  compressed_window_ratio: 0.1
  sparse_block: 64
  compressed_block: 256
  blackwell_block: 64

engine:  # published
  name: sglang
  refuses: [split_fp8_blocks_on_nvidia, pp_with_drafts, other_pp_in_decode_pool,
            dcp_with_drafts_on_nvidia]
  overlap: at_launch
  host_copies: each_gpu
  snapshots: {all_windows: true, chunk_ends: true, answer_interval: 256}  # --mamba-track-interval
  low_latency_tokens: {usual: 128, most: 1024}  # SGLANG_DEEPEP_NUM_MAX_DISPATCH_TOKENS_PER_RANK
  follows_checkpoint_kv: true
  fp8_kv: [compressed]
  fp8_kv_on_blackwell: [sparse]

# Published: get_pp_indices, its pipeline's event loop, and the overrides for DeepSeek's models.
pp: {spare_layers: last, own_schedulers: true}
cp:
  attention: [gqa, mla, sparse, compressed]
  without_tp: [mla, sparse, compressed]
  without_dp: [compressed]
  within_a_node: [sparse, compressed]
  with_all_to_all: [mla]

# Assumed unless marked. What is fitted to whole runs is in each dated profile.
in_service: {side_stream: 0.5, piece_launches: 4, fused_all_reduce: false}
decode_overhead: 0.2ms
prefill_overhead: 0.2ms
host:
  overlaps: true  # published
  step: 0.5ms
  request: 6us
  launch: 10us  # about what PyTorch takes to dispatch one operator
front_end: {prompt_token: 3us}  # a chat template and a tokeniser on one core
handoff: {steps: 1, bandwidth: 0.5}
