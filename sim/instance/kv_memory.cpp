#include "instance/kv_memory.hpp"

#include "core/wide_loops.hpp"

namespace epsim {
namespace {

/// Assumed: a KV cache that arrives from elsewhere leaves this share of a rank's memory for the
/// running requests to grow into.
constexpr double kv_headroom = 0.05;

}  // namespace

KvMemory::KvMemory(const InstanceDesign& design, Role role, RequestTable& requests,
                   const DecodeBatch& running, bool caches_prefixes, Listing listing)
    : requests_(requests),
      running_(running),
      capacity_(design.memory.kv_tokens_per_rank),
      block_(design.limits.kv_block),
      state_(design.memory.state_tokens),
      unfilled_(running.reserves_output() ? UnfilledWindow{} : design.memory.unfilled),
      exchange_(decodes(role) ? design.memory.exchange_tokens() : 0),
      most_growth_(design.layout.mtp.draft_tokens + block_ + state_),
      max_batch_(static_cast<float>(design.limits.max_batch)),
      first_token_(decodes(role) ? 1 : 0),
      caches_prefixes_(caches_prefixes),
      reserves_output_(running.reserves_output()),
      reserved_(design.layout.ranks()),
      reservations_(reserved_.size()),
      reserved_outputs_(reserved_.size()),
      rules_(design),
      snapshots_(design.memory.snapshots) {
  if (!caches_prefixes) return;
  cached_.assign(reserved_.size(), PrefixCache({.block = rules_.block(),
                                                .has_snapshot_pool = snapshots_.own_pool > 0}));
  for (PrefixCache& rank : cached_) rank.list_in(listing);
}

double KvMemory::requests_that_fit(const MemoryBudget& memory, double context,
                                   double other_tokens) {
  return (memory.kv_tokens_per_rank * (1 - kv_headroom) - other_tokens) /
         (context + memory.state_tokens_at(context) + memory.exchange_tokens());
}

double KvMemory::outputs_left(int rank, RequestId id, double tokens) const {
  return running_.output_left(rank) + reserved_outputs_[rank] + running_.longest_of(id) - tokens;
}

double KvMemory::pinned_tokens(RequestId id, int rank) const {
  return cached_[rank].match_pinned(requests_.request_of(id).prompt());
}

bool KvMemory::fits_prompt_without(std::span<const RequestId> victims, RequestId id, int rank,
                                   double held_back) const {
  for (const RequestId other : victims)
    held_back -= reserves_output_ ? running_.longest_of(other) : running_.tokens_of(other);
  return has_room_for(id, rank, held_back);
}

bool KvMemory::fits_kv(RequestId id, int rank, int steps) const {
  const double tokens = requests_[id].context();
  const double needed = in_blocks(tokens);
  const bool fits =
      requests_on(rank) < max_batch_ &&
      has_free(rank, needed + capacity_ * kv_headroom, 1, steps) &&
      (!reserves_output_ || has_free(rank, needed + outputs_left(rank, id, tokens), 1, 0));
  return fits || requests_on(rank) == 0;
}

// `fits_kv` for all ranks at once, as far as it can be told without a branch: it leaves out the
// wasted blocks and the reserved outputs, and so can only overrate a rank's room.
EPSIM_WIDE_LOOPS void KvMemory::close_surely_full(double tokens, int steps,
                                                  std::span<Work> loads) const {
  Work* const load = loads.data();
  const auto ranks = static_cast<int>(loads.size());
  const float max_batch = max_batch_;
#pragma omp simd
  for (int rank = 0; rank < ranks; ++rank) {
    const auto spare = static_cast<float>(room_on(rank, 1) - tokens - packed(rank, steps));
    const float requests = requests_on(rank);
    const bool is_full = (spare < 0 || requests >= max_batch) && requests > 0;
    const float size = load[rank].size;
    const float attention = load[rank].attention;
    load[rank].size = is_full ? closed_target.size : size;
    load[rank].attention = is_full ? closed_target.attention : attention;
  }
}

// In a full pool this runs for nearly every request, so the quick pass comes first. It says nothing
// where requests share prefixes.
bool KvMemory::close_full_ranks(RequestId id, int steps, std::span<Work> loads) const {
  const auto is_open = [](Work load) { return load.size != closed_target.size; };
  if (!caches_prefixes_)
    close_surely_full(in_blocks(requests_[id].context()) + capacity_ * kv_headroom, steps, loads);
  if (caches_prefixes_ || block_ > 1 || reserves_output_) {
    for (int rank = 0; rank < std::ssize(loads); ++rank) {
      if (is_open(loads[rank]) && !fits_kv(id, rank, steps)) loads[rank] = closed_target;
    }
  }
  return std::any_of(loads.begin(), loads.end(), is_open);
}

bool KvMemory::may_run_out(const DecodeWork& peak) const {
  const double buffer = (peak.requests + total_reservations_) * exchange_;
  return peak.kv_tokens + peak.requests * most_growth_ + total_reserved_ + buffer > capacity_;
}

std::uint32_t KvMemory::reserve_kv(RequestId id, int rank) {
  requests_[id].rank = static_cast<std::uint16_t>(rank);
  change(id, 0, 1);
  if (!caches_prefixes_) return requests_[id].context();
  // Its windows and states come with it, so any whole block that is here need not.
  pin_found(id, 0);
  return requests_[id].context() -
         rules_.in_blocks(std::min(requests_.prefix(id).pinned, requests_[id].input - 1));
}

CachedTokens KvMemory::cached_in(const PrefixCache* gpu, const Request& request,
                                 const PrefixCache* host) const {
  const Prefix prompt = request.prompt();
  const std::uint32_t on_gpu = gpu != nullptr ? gpu->match(prompt) : 0;
  const bool may_have_more = host != nullptr && on_gpu < rules_.in_blocks(prompt.tokens);
  const std::uint32_t on_node = may_have_more ? std::max(on_gpu, host->match(prompt)) : on_gpu;
  return {on_gpu, on_node, rules_.hit(request, on_node, {gpu, host})};
}

CachedTokens KvMemory::cached_prefix(const Request& request, const PrefixCache* host) const {
  if (cached_.empty()) return cached_in(nullptr, request, host);
  CachedTokens most;
  for (const PrefixCache& rank : cached_) {
    const CachedTokens own = cached_in(&rank, request, host);
    if (std::pair(own.hit, own.on_gpu) >= std::pair(most.hit, most.on_gpu)) most = own;
  }
  return most;
}

RoutedPrompt KvMemory::prompt_for_ranks(const Request& request,
                                        std::function<float(std::uint32_t)> worth) const {
  return {.tokens = request.input_tokens,
          .prefix = request.prompt(),
          .cached_on = [this, &request](
                           std::size_t rank) { return cached_on(static_cast<int>(rank), request); },
          .worth = std::move(worth)};
}

// The `hit` may have been loaded from another tier.
void KvMemory::pin_found(RequestId id, std::uint32_t hit) {
  const int rank = requests_[id].rank;
  const Request request = requests_.request_of(id);
  const Prefix prompt = request.prompt();
  RequestPrefix& prefix = requests_.prefix(id);
  const std::uint32_t matched = cached_[rank].match(prompt);
  prefix.hold(cached_[rank], rules_, std::max(matched, std::min(hit, prompt.tokens)));
  prefix.computed = hit;
  prefix.found.matched = std::max(prefix.found.matched, matched);
  rules_.use_snapshot(cached_[rank], request, hit);
  evict(rank);
}

void KvMemory::evict(int rank) {
  cached_[rank].shrink_to(room_on(rank, 0) + shared_on(rank) - packed(rank, 0));
  if (snapshots_.own_pool > 0)
    cached_[rank].shrink_snapshots_to(snapshots_.own_pool -
                                      requests_on(rank) * snapshots_.per_request);
}

void KvMemory::evict() {
  for (int rank = 0; rank < std::ssize(cached_); ++rank) evict(rank);
}

void KvMemory::forget(std::span<const RequestId> pinned) {
  for (const RequestId id : pinned) unpin(id);
  for (PrefixCache& rank : cached_) rank.clear();
}

double KvMemory::held(int steps, std::optional<int> rank) const {
  const std::vector<double>& kv = running_.kv();
  double states = rank ? states_on(*rank, steps) : 0;
  for (int each = 0; !rank && state_ > 0 && each < std::ssize(kv); ++each)
    states += states_on(each, steps);
  if (block_ == 1 && steps == 0 && !rank) return std::accumulate(kv.begin(), kv.end(), states);
  double blocks = 0;
  running_.for_each(rank, [&](RequestId id) {
    // The float's rounding must not open a block.
    blocks += std::ceil(running_.tokens_of(id, steps) * (1 - 1e-7) / block_);
  });
  return blocks * block_ + states;
}

double KvMemory::used(int steps) const {
  double tokens = held(steps, {}) + total_reserved_;
  for (const PrefixCache& rank : cached_) tokens -= rank.shared_tokens();
  return tokens;
}

double KvMemory::share_used(int steps) const {
  const double tokens = used(steps);
  const auto ranks = static_cast<double>(reserved_.size());
  return tokens / std::max(ranks * capacity_ - running_.running() * exchange_, tokens + 1);
}

}  // namespace epsim
