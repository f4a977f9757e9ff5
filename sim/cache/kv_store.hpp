#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "cache/cache_settings.hpp"
#include "cache/hit_rules.hpp"
#include "cache/ideal_cache.hpp"
#include "cache/pending_writes.hpp"
#include "workload/period.hpp"

namespace epsim {

/// The part of a prompt that the cache holds, and when it will be on the GPU.
struct CacheLoad {
  std::uint32_t host_tokens = 0;
  std::uint32_t disk_tokens = 0;
  Seconds ready;
  std::uint32_t gpu_tokens = 0;  // these come first, and need no load
  std::uint32_t matched = 0;     // whose KV was found, which may be more than the engine can use
  std::uint32_t ideal = 0;       // that were counted for the ideal cache

  std::uint32_t loaded_tokens() const { return host_tokens + disk_tokens; }
  std::uint32_t tokens() const { return gpu_tokens + loaded_tokens(); }
  /// Leaves only the first `most` tokens.
  void cut_to(std::uint32_t most) {
    gpu_tokens = std::min(gpu_tokens, most);
    host_tokens = std::min(host_tokens, most - gpu_tokens);
    disk_tokens = std::min(disk_tokens, most - gpu_tokens - host_tokens);
  }
};

/// The prompts of the counted requests, and where they were found.
struct CacheHits {
  std::uint64_t input_tokens = 0;
  std::uint64_t gpu_tokens = 0;
  std::uint64_t host_tokens = 0;
  std::uint64_t disk_tokens = 0;
  std::uint64_t ideal_tokens = 0;  // the hits of an unbounded cache filled in order of arrival

  CacheHits& operator+=(const CacheHits& other) {
    input_tokens += other.input_tokens;
    gpu_tokens += other.gpu_tokens;
    host_tokens += other.host_tokens;
    disk_tokens += other.disk_tokens;
    ideal_tokens += other.ideal_tokens;
    return *this;
  }
};

/// Sums since the start.
struct CacheTotals {
  Bytes read;  // these three are the disk tier's
  Bytes written;
  Bytes dropped;          // writes that would have queued past the timeout
  Seconds write_backlog;  // the longest that a write queued
  /// A tier or the ideal needed more than `max_cached_branches`, so its hits are a lower bound.
  bool overflowed = false;
};

/// The prefix cache: a host-memory tier in each instance, and a disk tier that all instances share.
/// `now` never decreases from one call to the next.
class KvStore {
 public:
  /// A tier whose capacity is not given is off. `hits` is of the requests that arrive in `counted`.
  KvStore(const CacheSettings& settings, Bytes kv_per_token, const HitRules& rules = {},
          Period counted = {});

  /// Whether anything is kept outside the GPUs.
  bool has_tiers() const { return has_host_ || has_disk_; }

  /// Adds an instance and returns its number, which may be that of a closed one. `nodes` is
  /// fractional for an instance that shares a node, and scales its host memory and its links. The
  /// host holds each token's KV `host_copies` times.
  int open_instance(double nodes, double host_copies = 1, Listing listing = {});
  /// The instance's host tier is lost; its writes under way still finish.
  void close_instance(int instance);

  /// Finds the request's longest cached prefix and queues its transfer. Within an instance, `ready`
  /// never decreases among loads that hit; for a miss it is `now`. `gpu` is the cache of its rank,
  /// if that has one.
  CacheLoad load(int instance, const Request& request, Seconds now, PrefixCache* gpu = nullptr);
  /// The same for a request without hash ids, which only says how many tokens hit.
  [[gnu::always_inline]] CacheLoad load_stated(int instance, std::uint32_t input, std::uint32_t hit,
                                               Seconds now) {
    const CacheLoad found = stated(hit);
    count(now, input, found, hit);
    return read(ports_[instance], found, now);
  }

  /// As `load`, for a request that starts over after finding `hit_tokens` the first time. It gets
  /// no more than those, and is not counted in the hit rates again.
  CacheLoad load_again(int instance, const Request& request, std::uint32_t hit_tokens, Seconds now,
                       PrefixCache* gpu = nullptr);
  /// Corrects the hit rates for a request whose prefix changed while it waited.
  void recount(const Request& request, const CacheLoad& before, CacheLoad& after);

  /// When the request's prefill ends: its prompt enters the instance's host tier now, and can be
  /// read from disk once it is written. It had found the KV of `matched` tokens, and used `hit`.
  void store(int instance, const Request& request, std::uint32_t hit, std::uint32_t matched,
             Seconds now);

  /// Writes of KV that no later request can find by its ids, so that they only take bandwidth: the
  /// output of decode steps, and prompts that carry no ids.
  void store_unindexed(int instance, double tokens, Seconds now) {
    write(ports_[instance], tokens, now);
  }

  /// Caches a finished request's output. `instance` is the one that decoded it, if that instance
  /// also prefills and so has a host tier.
  void store_answer(std::optional<int> instance, const Request& request);
  /// A request that `instance` served before the run.
  void store_earlier(int instance, const Request& request);
  /// For these two, see PrefixCache.
  void prefetch(std::optional<int> instance, Prefix prefix, const PrefixCache* gpu) const;
  void retire(std::optional<int> instance, std::uint64_t branch);

  /// Null if there is no such tier.
  const PrefixCache* host_of(int instance) const {
    return has_host_ ? &ports_[instance].host : nullptr;
  }
  const HitRules& rules() const { return rules_; }

  const CacheHits& hits() const { return hits_; }
  CacheTotals totals() const;

 private:
  /// A link that carries tokens in the order that they were added.
  struct Queue {
    Seconds token_time;
    Seconds free_at;

    Seconds add(double tokens, Seconds now) {
      return free_at = std::max(free_at, now) + tokens * token_time;
    }
  };

  struct Port {
    Queue reads;
    Queue writes;
    Queue host_reads;
    Seconds last_ready;
    PrefixCache host{{.capacity = 0}};
  };

  /// Unlike std::max, this compiles to no branch.
  static Seconds later_of(Seconds a, Seconds b) { return {a.value > b.value ? a.value : b.value}; }

  /// A stated hit comes from the lowest tier that there is.
  CacheLoad stated(std::uint32_t tokens) const {
    return {.host_tokens = has_host_ && !has_disk_ ? tokens : 0,
            .disk_tokens = has_disk_ ? tokens : 0,
            .gpu_tokens = settings_.enabled && !has_tiers() ? tokens : 0};
  }

  [[gnu::always_inline]] void count(Seconds arrival, std::uint32_t input, const CacheLoad& found,
                                    std::uint32_t ideal) {
    if (!counted_.holds(arrival)) return;
    hits_.input_tokens += input;
    hits_.gpu_tokens += found.gpu_tokens;
    hits_.host_tokens += found.host_tokens;
    hits_.disk_tokens += found.disk_tokens;
    hits_.ideal_tokens += ideal;
  }

  /// Queues the transfers of what was `found`, and adds when they end.
  [[gnu::always_inline]] CacheLoad read(Port& to, CacheLoad found, Seconds now) {
    found.ready = found.host_tokens != 0 ? read_host(to, found.host_tokens, now) : now;
    // Indexing by a condition avoids a branch, since the CPU cannot predict whether a request hits.
    const double tokens = found.disk_tokens;
    read_tokens_ += tokens;
    all_traffic_.add(tokens, now);
    const Seconds queued = std::max(to.reads.add(tokens, now), all_reads_.add(tokens, now));
    const Seconds end = std::max(queued, now + tokens * node_token_time_) + settings_.disk.latency;
    const Seconds ends[] = {found.ready, later_of(found.ready, end)};
    to.last_ready = later_of(to.last_ready, ends[found.disk_tokens != 0]);
    const Seconds ready[] = {now, to.last_ready};
    found.ready = ready[found.loaded_tokens() != 0];
    return found;
  }

  /// Queues a write to disk and returns when it ends: infinity if it is dropped or there is no
  /// disk.
  Seconds write(Port& from, double tokens, Seconds now) {
    if (!has_disk_) return Seconds::infinite();
    const Seconds backlog = std::max(from.writes.free_at, all_traffic_.free_at) - now;
    if (backlog > settings_.disk.write_timeout) [[unlikely]] {
      dropped_tokens_ += tokens;
      return Seconds::infinite();
    }
    totals_.write_backlog = std::max(totals_.write_backlog, backlog);
    written_tokens_ += tokens;
    const Seconds queued = std::max(from.writes.add(tokens, now), all_traffic_.add(tokens, now));
    return std::max(queued, now + tokens * node_token_time_) + settings_.disk.latency;
  }

  CacheLoad find(Port& instance, const Request& request, Seconds now, PrefixCache* gpu);
  Seconds read_host(Port& instance, std::uint32_t tokens, Seconds now);

  CacheSettings settings_;
  Bytes kv_per_token_;
  Period counted_;
  bool has_host_;
  bool has_disk_;
  Seconds node_token_time_;  // one request's tokens pass through one node
  Queue all_reads_;
  Queue all_traffic_;  // writes wait for reads, but reads not for writes
  std::vector<Port> ports_;
  std::vector<int> closed_;
  HitRules rules_;
  PrefixCache disk_;
  PendingWrites pending_;
  IdealCache ideal_;
  CacheHits hits_;
  CacheTotals totals_;
  double read_tokens_ = 0;
  double written_tokens_ = 0;
  double dropped_tokens_ = 0;
};

}  // namespace epsim
