#pragma once

#include <cmath>
#include <utility>

#include "policy/front_balancer.hpp"
#include "prefix/prefix_cache.hpp"

namespace epsim {

/// What a server publishes of itself. It does so when it plans a step, so a request that has come
/// since is not in it.
struct InstanceMetrics {
  int waiting = 0;
  float kv_used = 0;  // as a share of its KV memory
  float tokens = 0;   // in its KV memory, or waiting to be computed
};

/// A server's KV memory, over all its ranks.
struct KvBlocks {
  double count = 0;
  std::uint32_t tokens_each = 1;
};

/// A real router. It knows only what it has sent and seen come back, and what servers publish.
/// Times never decrease from one call to the next.
class TrackingBalancer : public FrontBalancer {
 public:
  using FrontBalancer::FrontBalancer;

  TrackingBalancer* tracking() final { return this; }

  /// A server has started, with nothing in its memory.
  virtual void started(std::size_t /*target*/, KvBlocks /*memory*/) {}
  virtual void published(std::size_t /*target*/, const InstanceMetrics& /*metrics*/,
                         Seconds /*now*/) {}
  /// A request was accepted there. That ends any earlier try of it.
  void sent(std::size_t target, const RoutedPrompt& prompt) {
    ended(prompt.request);
    if (prompt.request >= sent_to_.size()) sent_to_.resize(prompt.request + 1, -1);
    if (target >= in_flight_.size()) in_flight_.resize(target + 1);
    sent_to_[prompt.request] = static_cast<int>(target);
    ++in_flight_[target];
    note_sent(target, prompt);
  }
  /// These two do nothing for a request that it does not know.
  void prefilled(std::uint32_t request) {
    if (knows(request)) note_prefilled(sent_to_[request], request);
  }
  void ended(std::uint32_t request) {
    if (!knows(request)) return;
    const std::size_t target = std::exchange(sent_to_[request], -1);
    --in_flight_[target];
    note_ended(target, request);
  }

 protected:
  virtual void note_sent(std::size_t /*target*/, const RoutedPrompt& /*prompt*/) {}
  virtual void note_prefilled(std::size_t /*target*/, std::uint32_t /*request*/) {}
  virtual void note_ended(std::size_t /*target*/, std::uint32_t /*request*/) {}

  int in_flight(std::size_t target) const {
    return target < in_flight_.size() ? in_flight_[target] : 0;
  }

 private:
  bool knows(std::uint32_t request) const {
    return request < sent_to_.size() && sent_to_[request] >= 0;
  }

  std::vector<int> sent_to_;
  std::vector<int> in_flight_;
};

/// The servers' metrics as they were at the last multiple of an interval.
class Scrapes {
 public:
  Seconds interval;

  void publish(std::size_t target, const InstanceMetrics& metrics, Seconds now) {
    catch_up(now);
    if (target >= servers_.size()) servers_.resize(target + 1);
    servers_[target].published = metrics;
    if (!std::exchange(servers_[target].is_changed, true)) changed_.push_back(target);
  }
  /// Makes the scrapes that were due by `now`, and says if any since the last call found a change.
  bool scrape(Seconds now) {
    catch_up(now);
    return std::exchange(has_news_, false);
  }
  /// Nothing for a server that no scrape has reached.
  std::optional<InstanceMetrics> operator[](std::size_t target) const {
    return target < servers_.size() ? servers_[target].seen : std::nullopt;
  }

 private:
  struct Server {
    InstanceMetrics published;
    std::optional<InstanceMetrics> seen;
    bool is_changed = false;
  };

  void catch_up(Seconds now) {
    if (now < next_) return;
    if (interval > Seconds{}) next_ = (std::floor(now / interval) + 1) * interval;
    has_news_ |= !changed_.empty();
    for (const std::size_t target : changed_) {
      servers_[target].seen = servers_[target].published;
      servers_[target].is_changed = false;
    }
    changed_.clear();
  }

  std::vector<Server> servers_;
  std::vector<std::size_t> changed_;
  Seconds next_;
  bool has_news_ = false;
};

/// A router's own record of prompts, for each server.
class PrefixRecords {
 public:
  /// Empties that of a server.
  void reset(std::size_t target, const PrefixCache::Options& options) {
    while (target >= records_.size()) records_.emplace_back(options);
    records_[target].clear();
    records_[target] = PrefixCache(options);
    records_[target].list_in({&directory, static_cast<std::uint32_t>(target)});
  }
  PrefixCache& operator[](std::size_t target) { return records_[target]; }

  PrefixDirectory directory;

 private:
  std::vector<PrefixCache> records_;
};

}  // namespace epsim
