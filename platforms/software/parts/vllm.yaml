# vLLM V1, with the defaults of `vllm serve` on a large GPU.
base: kernels-2026-08.yaml

# Assumed: the kernels and graphs that operators commonly run it with.
moe_backends: [trtllm, triton, marlin, cutlass]
graphs: {max_batch: 512, max_tokens: 512, padding: 8}

scheduler:  # published unless marked
  batching: running_first
  token_budget: 8192        # --max-num-batched-tokens
  max_batch: 1024           # --max-num-seqs
  small_gpus: [{under: 70GiB, or_named: a100, token_budget: 2048, max_batch: 256}]
  prefill_tokens_per_gpu: same
  caps_attention: false
  limits_per: rank
  memory_fraction: 0.9      # --gpu-memory-utilization
  memory_fraction_of: everything
  kv_block: 16              # --block-size
  all_to_all: across_nodes  # assumed: --all2all-backend gathers unless the operator sets it

memory:  # "the logs" are those of its start-up, in docs/memory.md
  runtime: 0.25GiB      # fitted to the logs' non-torch memory; the CUDA context is not charged
  collectives: 1.85GiB  # fitted likewise
  per_logit: 14B        # fitted to the logs' peaks from 0.17: BF16 logits and three FP32 tensors
  keeps_expert_workspace: true  # published
  hybrid_layout: equal_pages    # published
  sparse_block: 64              # published
  compressed_block: 256         # published

engine:  # published
  name: vllm
  refuses: [split_fp8_blocks, partial_ep, all_to_all_without_dp, batch_over_budget,
            context_over_budget, context_over_memory, pp_with_mtp, pp_in_decode_pool,
            pp_with_hybrid_handoff, cp_with_pp, cp_with_drafts]
  no_eplb: [gpt_oss, minimax_m2]  # their classes are no MixtureOfExperts
  overlap: at_launch
  host_copies: one_within_a_node
  snapshots: {all_windows: true, chunk_ends: true}  # the `align` mode, with dense retention
  # `most` is assumed to be as in SGLang. An instance that also prefills gets another DeepEP mode.
  low_latency_tokens: {usual: 256, most: 1024, when_colocated: false, divided_by_tp: false}
  follows_checkpoint_kv: true
  fp8_kv: [compressed]  # it has to be told, and takes no other

# Published: get_pp_indices, and the checks of its PCP manager.
pp: {spare_layers: before_last}
cp: {attention: [mla, sparse], without_dp: [mla, sparse], graphs: pieces}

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
