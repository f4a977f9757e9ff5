#include "cache/hit_rules.hpp"

namespace epsim {

// A drafting layer needs the hidden state before its first new token, which no cache has. So vLLM
// computes the last matched block again. SGLang loses one token, and with it that token's page.
HitRules::HitRules(const InstanceDesign& design)
    : block_(design.limits.kv_block),
      recomputed_(design.layout.mtp.runs_layers() && !design.model.has_draft_model() ? block_ : 0),
      snapshot_tokens_(design.memory.snapshots.tokens),
      window_per_token_(design.memory.snapshots.window_per_token),
      where_(design.software.rules.snapshots) {
  if (design.memory.snapshots.has_states) where_.all_windows = false;
}

std::uint32_t HitRules::last_snapshot(Prefix prefix,
                                      std::initializer_list<const PrefixCache*> caches) {
  std::uint32_t last = 0;
  for (const PrefixCache* cache : caches) {
    if (cache != nullptr) last = std::max(last, cache->last_snapshot(prefix));
  }
  return last;
}

void HitRules::store_served(PrefixCache& cache, const Request& request) const {
  const std::uint32_t input = request.input_tokens;
  const std::uint32_t context = input + request.output_tokens - 1;
  const std::uint32_t matched = cache.match(request.prompt());
  const std::uint32_t found = hit(request, matched, {&cache});
  const Prefix named = Prefix::of(request.branches);
  cache.insert(named, in_blocks(context) - in_blocks(named.tokens));
  use_snapshot(cache, request, found);
  take_snapshots(cache, request, found, input, matched);
  take_snapshots(cache, request, input, context, 0);
}

void HitRules::take_snapshots(PrefixCache& cache, const Request& request, std::uint32_t from,
                              std::uint32_t to, std::uint32_t matched) const {
  if (!needs_snapshots() || to <= from) return;
  const std::uint32_t input = request.input_tokens;
  const Prefix named = (to > input ? Prefix::of(request.branches) : request.prompt()).first(to);
  if (where_.all_windows) {
    const std::uint32_t start = std::min(in_blocks(from), in_blocks(named.tokens));
    cache.add_unnamed_snapshots(window_per_token_ * (to - std::max(from, named.tokens)));
    return cache.add_snapshots(named, start, snapshot_tokens_, window_per_token_);
  }
  // Each is taken where a later prompt with the same tokens could use it. Tokens without a name
  // match nothing, so one that falls among them stands at the last that has one.
  const auto take = [&](std::uint32_t at) {
    if (at > 0) return add(cache, named, at);
    if (named.tokens == 0 && to >= block_) cache.add_unnamed_snapshots(snapshot_tokens_);
  };
  if (to > input) {
    if (!where_.answer_interval) return;
    const auto interval = static_cast<std::uint32_t>(*where_.answer_interval);
    const std::uint32_t at = in_blocks(most(named.tokens, to + 1) / interval * interval);
    if (at > input) return take(at);
    if (in_blocks(to / interval * interval) > input) cache.add_unnamed_snapshots(snapshot_tokens_);
    return;
  }
  if (const std::uint32_t fork = most(matched, input); where_.forks && fork > from && fork <= to)
    take(fork);
  if (to == input) {
    take(most(named.tokens, input));
  } else if (where_.chunk_ends) {
    take(in_blocks(named.tokens));
  }
}

}  // namespace epsim
