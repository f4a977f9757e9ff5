#include "step/cache_layout.hpp"

#include <algorithm>
#include <cmath>

namespace epsim {
namespace {

double whole_blocks_in(double tokens, int block) { return block * std::floor(tokens / block); }

/// How many tokens of one layer's KV take as much memory as one layer's recurrent state.
double tokens_in_a_state(const Model& model, const Layout& layout) {
  Bytes state;
  Bytes per_token;
  for (int index = 0; index < std::ssize(model.attentions); ++index) {
    if (model.layers_with(index) == 0) continue;
    const LayerCache cache =
        model.attentions[index]->cache(model.site(layout.attention_tp, layout.kv));
    per_token = std::max({per_token, cache.per_token, cache.per_window_token});
    if (cache.is_recurrent()) state = std::max(state, cache.state);
  }
  return state > Bytes{} ? state / per_token : 0;
}

void share_one_pool(const InstanceDesign& design, MemoryBudget& memory) {
  const int block = design.limits.kv_block;
  SnapshotMemory& snapshots = memory.snapshots;
  snapshots.tokens = in_whole_tiles(snapshots.tokens, block);
  // Published: vLLM keeps the state that it updates, one for each draft, and with a prefix cache
  // the one at the last block's end.
  const bool is_paged =
      snapshots.has_states && design.software.memory.hybrid_layout == HybridLayout::equal_pages;
  const int sets =
      is_paged ? (design.limits.caches_prefixes ? 2 : 1) + design.layout.mtp.draft_tokens : 1;
  memory.state_tokens = sets * snapshots.tokens;
  // The batch keeps the sum of its contexts up to one window, so layers of several count in full.
  const CacheSize& cache = memory.cache_on_gpu;
  const Knees& knees = design.model.knees;
  if (cache.window > 0 &&
      cache.states + cache.window * cache.per_window_token == cache.per_request) {
    memory.unfilled = {1.0 * cache.window, snapshots.window_per_token,
                       knees.at[0] == cache.window ? 0 : 1};
  }
  memory.kv_tokens_per_rank =
      whole_blocks_in(memory.kv_capacity / memory.cache_on_gpu.per_token, block);
}

// Published: SGLang's handle_max_mamba_cache.
void set_states_aside(const InstanceDesign& design, MemoryBudget& memory) {
  const RankLimits& limits = design.limits;
  SnapshotMemory& snapshots = memory.snapshots;
  // With a prefix cache, a scheduler that runs ahead tracks the state in two more slots, and the
  // batch limit leaves each request two for what it finds in the cache and adds to it.
  const int held = limits.caches_prefixes && design.software.rules.overlaps_scheduling ? 3 : 1;
  const double reserved = held + (limits.caches_prefixes ? 2 : 0);
  // Verifying drafts keeps the state after each token, outside the slots.
  const int drafts = design.layout.mtp.draft_tokens;
  const double verified = drafts > 0 ? 1 + drafts : 0;

  const double all = memory.kv_capacity / memory.cache_on_gpu.per_token;
  const double share = all * limits.state_ratio / (1 + limits.state_ratio);
  const double slots = limits.state_slots
                           ? *limits.state_slots
                           : std::floor(share / (snapshots.tokens * (1 + verified / reserved)));
  snapshots.own_pool = slots * snapshots.tokens;
  snapshots.per_request = held * snapshots.tokens;
  memory.most_requests = std::floor(slots / reserved);
  const double running = std::min<double>(limits.max_batch, memory.most_requests);
  memory.kv_tokens_per_rank = whole_blocks_in(
      all - snapshots.own_pool - running * verified * snapshots.tokens, limits.kv_block);
}

// Published: SGLang's pool configurators.
void set_windows_aside(const InstanceDesign& design, MemoryBudget& memory) {
  const int block = design.limits.kv_block;
  const double ratio = design.limits.window_ratio;
  const CacheSize& cache = memory.cache_on_gpu;
  SnapshotMemory& snapshots = memory.snapshots;
  // Each window's worth of the pool has its own compressors' states, twice as long with drafts.
  const double copies = design.layout.mtp.draft_tokens > 0 ? 2 : 1;
  snapshots.window_per_token += copies * cache.states / cache.per_token / cache.window;
  snapshots.tokens = in_whole_tiles(cache.window, block) * snapshots.window_per_token;

  const double all = memory.kv_capacity / cache.per_token;
  memory.kv_tokens_per_rank =
      whole_blocks_in(all / (1 + ratio * snapshots.window_per_token), block);
  const double pool_tokens = whole_blocks_in(ratio * memory.kv_tokens_per_rank, block);
  const int each = cache.window + block;  // a window seldom starts with a block
  snapshots.own_pool = pool_tokens * snapshots.window_per_token;
  snapshots.per_request = each * snapshots.window_per_token;
  memory.most_requests = std::floor(pool_tokens / each);
}

}  // namespace

int kv_block_for(const Model& model, const Gpu& gpu, const EngineMemory& engine,
                 const Layout& layout, int asked) {
  int block = asked == 1 && gpu.is_blackwell() ? engine.blackwell_block.value_or(1) : asked;
  if (model.has_attention("sparse")) block = std::max(block, engine.sparse_block);
  if (model.has_attention("compressed")) block = std::max(block, engine.compressed_block);
  if (engine.hybrid_layout != HybridLayout::equal_pages) return block;
  return static_cast<int>(std::clamp<double>(
      in_whole_tiles(tokens_in_a_state(model, layout), block), block, max_kv_block));
}

void lay_out_cache(const InstanceDesign& design, MemoryBudget& memory) {
  const CacheSize& cache = memory.cache_on_gpu;
  memory.snapshots = {.tokens = cache.per_request / cache.per_token,
                      .window_per_token = cache.per_window_token / cache.per_token,
                      .has_states = cache.has_states};
  const bool has_own_pool = design.software.memory.hybrid_layout == HybridLayout::fixed_pools &&
                            cache.per_request > Bytes{};
  if (!has_own_pool) {
    share_one_pool(design, memory);
  } else if (cache.has_states) {
    set_states_aside(design, memory);
  } else {
    set_windows_aside(design, memory);
  }
}

}  // namespace epsim
