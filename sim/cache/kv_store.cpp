#include "cache/kv_store.hpp"

namespace epsim {

KvStore::KvStore(const CacheSettings& settings, Bytes kv_per_token, const HitRules& rules,
                 Period counted)
    : settings_(settings),
      kv_per_token_(kv_per_token),
      counted_(counted),
      has_host_(settings.enabled && settings.host.capacity > Bytes{}),
      has_disk_(settings.enabled && settings.disk.capacity > Bytes{}),
      node_token_time_(kv_per_token / settings.disk.node_bandwidth),
      all_reads_{kv_per_token / settings.disk.bandwidth},
      all_traffic_(all_reads_),
      rules_(rules),
      disk_({has_disk_ ? *settings.disk.capacity / kv_per_token : 0, rules.block()}) {}

int KvStore::open_instance(double nodes, double host_copies, Listing listing) {
  if (closed_.empty()) {
    closed_.push_back(static_cast<int>(ports_.size()));
    ports_.emplace_back();
  }
  const int instance = closed_.back();
  closed_.pop_back();
  ports_[instance] = {
      .reads = {node_token_time_ / nodes},
      .writes = {node_token_time_ / nodes},
      .host_reads = {kv_per_token_ / settings_.host.bandwidth / nodes},
      .host = PrefixCache(
          {has_host_ ? *settings_.host.capacity / host_copies / kv_per_token_ * nodes : 0,
           rules_.block()})};
  ports_[instance].host.list_in(listing);
  return instance;
}

void KvStore::close_instance(int instance) {
  totals_.overflowed |= ports_[instance].host.overflowed();
  ports_[instance].host.clear();
  closed_.push_back(instance);
}

CacheTotals KvStore::totals() const {
  CacheTotals totals = totals_;
  totals.read = read_tokens_ * kv_per_token_;
  totals.written = written_tokens_ * kv_per_token_;
  totals.dropped = dropped_tokens_ * kv_per_token_;
  totals.overflowed |= disk_.overflowed() || ideal_.overflowed();
  for (const Port& instance : ports_) totals.overflowed |= instance.host.overflowed();
  return totals;
}

CacheLoad KvStore::load(int instance, const Request& request, Seconds now, PrefixCache* gpu) {
  if (request.branches.empty())
    return load_stated(instance, request.input_tokens, request.stated_hit_tokens, now);
  Port& to = ports_[instance];
  // What the traffic says was cached before the run is in the lowest tier that there is.
  PrefixCache* const lowest = has_disk_ ? &disk_ : has_host_ ? &to.host : gpu;
  if (request.stated_hit_tokens > 0 && lowest != nullptr) {
    const Prefix earlier = earlier_prefix(request);
    lowest->insert(earlier);
    rules_.use_snapshot(*lowest, request, rules_.most(earlier.tokens, request.input_tokens));
  }
  prefetch(instance, request.prompt(), gpu);
  const std::uint32_t ideal = ideal_.hit_tokens(request);
  CacheLoad found = find(to, request, now, gpu);
  found.ideal = ideal;
  count(request.arrival, request.input_tokens, found, ideal);
  return read(to, found, now);
}

CacheLoad KvStore::load_again(int instance, const Request& request, std::uint32_t hit_tokens,
                              Seconds now, PrefixCache* gpu) {
  Port& to = ports_[instance];
  CacheLoad found = request.branches.empty() ? stated(hit_tokens) : find(to, request, now, gpu);
  found.cut_to(hit_tokens);
  return read(to, found, now);
}

void KvStore::recount(const Request& request, const CacheLoad& before, CacheLoad& after) {
  if (!counted_.holds(request.arrival)) return;
  // It may now find an answer that ended while it waited, which the ideal cache would have too.
  after.ideal = std::max(before.ideal, after.tokens());
  hits_.ideal_tokens += after.ideal - before.ideal;
  hits_.gpu_tokens = hits_.gpu_tokens + after.gpu_tokens - before.gpu_tokens;
  hits_.host_tokens = hits_.host_tokens + after.host_tokens - before.host_tokens;
  hits_.disk_tokens = hits_.disk_tokens + after.disk_tokens - before.disk_tokens;
}

void KvStore::store(int instance, const Request& request, std::uint32_t hit, std::uint32_t matched,
                    Seconds now) {
  Port& from = ports_[instance];
  const Prefix prompt = request.prompt();
  const auto keep = [&](PrefixCache& tier) {
    tier.insert(prompt);
    rules_.use_snapshot(tier, request, hit);
    rules_.take_snapshots(tier, request, hit, request.input_tokens, matched);
  };
  if (has_host_) keep(from.host);
  if (!has_disk_) return;
  // What it hit elsewhere is written too, if the store lacks it.
  const std::uint32_t placed = request.branches.empty() ? hit : disk_.match(prompt);
  const Seconds written = write(from, request.input_tokens - std::min(hit, placed), now);
  if (written == Seconds::infinite()) return;
  pending_.add(prompt, placed, written);
  keep(disk_);
}

void KvStore::prefetch(std::optional<int> instance, Prefix prefix, const PrefixCache* gpu) const {
  if (gpu != nullptr) gpu->prefetch(prefix);
  if (instance && has_host_) ports_[*instance].host.prefetch(prefix);
  if (has_disk_) disk_.prefetch(prefix);
}

// Decode has written an answer as it went, so it can be read at once.
void KvStore::store_answer(std::optional<int> instance, const Request& request) {
  const Prefix named = Prefix::of(request.branches);
  const std::uint32_t context = request.input_tokens + request.output_tokens - 1;
  const auto keep = [&](PrefixCache& tier) {
    tier.insert(named, rules_.in_blocks(context) - rules_.in_blocks(named.tokens));
    rules_.take_snapshots(tier, request, request.input_tokens, context, 0);
  };
  if (!request.is_last_turn) ideal_.insert(request);
  if (instance && has_host_) keep(ports_[*instance].host);
  // A prompt whose write was dropped is of no use to its answer.
  if (has_disk_ && disk_.match(named) >= rules_.in_blocks(request.prompt().tokens)) keep(disk_);
}

void KvStore::store_earlier(int instance, const Request& request) {
  ideal_.insert(request);
  rules_.store_served(ports_[instance].host, request);
  rules_.store_served(disk_, request);
}

void KvStore::retire(std::optional<int> instance, std::uint64_t branch) {
  ideal_.retire(branch);
  if (instance && has_host_) ports_[*instance].host.retire(branch);
  if (has_disk_) disk_.retire(branch);
}

// Each tier has a prompt from its start, so the longest match of them all is the prompt's.
CacheLoad KvStore::find(Port& instance, const Request& request, Seconds now, PrefixCache* gpu) {
  const Prefix prompt = request.prompt();
  const std::uint32_t on_gpu = gpu != nullptr ? gpu->refresh(prompt) : 0;
  const std::uint32_t on_node = std::max(on_gpu, has_host_ ? instance.host.refresh(prompt) : 0);
  const std::uint32_t matched = std::max(
      on_node, has_disk_ ? pending_.readable(prompt.first(disk_.refresh(prompt)), now) : 0);
  CacheLoad found{on_node - on_gpu, matched - on_node, now, on_gpu, matched};
  found.cut_to(rules_.hit(request, matched, {gpu, &instance.host, &disk_}));
  return found;
}

Seconds KvStore::read_host(Port& instance, std::uint32_t tokens, Seconds now) {
  return std::max(instance.host_reads.add(tokens, now),
                  now + tokens * kv_per_token_ / settings_.host.bandwidth);
}

}  // namespace epsim
