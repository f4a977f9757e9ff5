#include <deque>

#include "policy/balancers/cheapest_target.hpp"
#include "policy/tracking_balancer.hpp"

namespace epsim {
namespace {

/// NVIDIA Dynamo's KV router (lib/kv-router, scheduling/selector.rs). It takes the instance with
/// the least sum of two kinds of token, both with this request's: those of prompts that have yet to
/// be computed, and the distinct prompt tokens of its requests in flight. Both are its own count,
/// so it never sees an answer grow. All defaults are published.
class DynamoKv final : public TrackingBalancer {
 public:
  DynamoKv() : TrackingBalancer("cache_aware") {}  // it addresses ranks itself

  void declare_settings(Settings& settings) override {
    settings.add("prefill_weight", prefill_weight_, values::number(0, 1000),
                 "Of a token that has yet to be computed, against one of a request in flight.");
    settings.add("kv_events", is_exact_, values::boolean(),
                 "Whether the instances tell it what they cache. Otherwise it takes them to have "
                 "the prompts that it has sent in the last two minutes.");
    TrackingBalancer::declare_settings(settings);
  }

  bool knows_caches() const override { return is_exact_; }
  bool follows_prefixes() const override { return true; }

  // Its records are all pins, which end with their requests or their time, so they outlast a
  // restart.
  void started(std::size_t target, KvBlocks memory) override {
    for (std::size_t each = workers_.size(); each <= target; ++each) {
      workers_.emplace_back();
      active_.reset(each, {.block = memory.tokens_each});
      recent_.reset(each, {.block = memory.tokens_each});
    }
  }

  std::size_t choose(const Assignment& request) override {
    const RoutedPrompt& prompt = *request.prompt;
    for (; !expiring_.empty() && expiring_.front().first <= prompt.now; expiring_.pop_front())
      expiring_.front().second.unpin(recent_);
    if (std::exchange(is_stale_, false))
      costs_.assign(targets(), [&](std::size_t target) { return cost_of(target); });
    const auto gain = [&](std::size_t target) {
      return static_cast<float>(prefill_weight_ * cached_on(target, prompt) +
                                active_[target].match(prompt.prefix));
    };
    const auto most = [&](std::uint32_t tokens) {
      return static_cast<float>(prefill_weight_ * tokens + tokens);
    };
    return CheapestTarget(costs_, gain, most, random()())
        .among(&active_.directory, prompt.prefix)
        .among(is_exact_ ? prompt.directory : &recent_.directory, prompt.prefix)
        .best();
  }

 private:
  static constexpr double host_hit_weight = 0.75;
  static constexpr Seconds expiry = 2 * minute;

  struct Pin {
    std::size_t target = 0;
    std::vector<Branch> branches;
    std::uint32_t tokens = 0;

    void pin(PrefixRecords& records, std::size_t on, Prefix prefix) {
      target = on;
      branches.assign(prefix.branches.begin(), prefix.branches.end());
      tokens = prefix.tokens;
      records[target].pin(prefix);
    }
    void unpin(PrefixRecords& records) const {
      records[target].unpin({branches, tokens});
      records[target].shrink_to(0);
    }
  };
  struct Tokens {
    std::int64_t uncomputed = 0;
    std::int64_t in_flight = 0;
  };
  struct Flight {
    Tokens tokens;
    Pin prompt;
  };

  double cached_on(std::size_t target, const RoutedPrompt& prompt) {
    if (prompt.is_computed) return 0;  // decode goes by load alone
    if (!is_exact_) return recent_[target].match(prompt.prefix);
    const CachedTokens cached = prompt.cached_on(target);
    return cached.on_gpu + host_hit_weight * (cached.on_node - cached.on_gpu);
  }

  float cost_of(std::size_t target) {
    if (!is_open(target)) return closed_target.size;
    const Tokens& tokens = workers_[target];
    return static_cast<float>(prefill_weight_ * static_cast<double>(tokens.uncomputed) +
                              static_cast<double>(tokens.in_flight) -
                              active_[target].shared_tokens());
  }

  void add(std::size_t target, std::int64_t uncomputed, std::int64_t in_flight) {
    workers_[target].uncomputed += uncomputed;
    workers_[target].in_flight += in_flight;
    if (!is_stale_) costs_.set(target, cost_of(target));
  }

  void openness_changed(std::size_t /*target*/) override { is_stale_ = true; }

  void note_sent(std::size_t target, const RoutedPrompt& prompt) override {
    if (prompt.request >= flights_.size()) flights_.resize(prompt.request + 1);
    Flight& flight = flights_[prompt.request];
    flight.tokens = {
        prompt.is_computed ? 0 : std::llround(prompt.tokens - cached_on(target, prompt)),
        prompt.tokens};
    flight.prompt.pin(active_, target, prompt.prefix);
    add(target, flight.tokens.uncomputed, flight.tokens.in_flight);
    if (!is_exact_ && !prompt.is_computed)
      expiring_.emplace_back(prompt.now + expiry, Pin{}).second.pin(recent_, target, prompt.prefix);
  }

  void note_prefilled(std::size_t target, std::uint32_t request) override {
    add(target, -std::exchange(flights_[request].tokens.uncomputed, 0), 0);
  }

  void note_ended(std::size_t target, std::uint32_t request) override {
    const Flight& flight = flights_[request];
    flight.prompt.unpin(active_);
    add(target, -flight.tokens.uncomputed, -flight.tokens.in_flight);
  }

  double prefill_weight_ = 1;
  bool is_exact_ = true;
  std::vector<Tokens> workers_;
  std::vector<Flight> flights_;  // by request
  PrefixRecords active_;
  PrefixRecords recent_;
  std::deque<std::pair<Seconds, Pin>> expiring_;
  MinimumFinder costs_;
  bool is_stale_ = true;
};

const RegisteredPolicy<Balancer, DynamoKv> dynamo_kv("dynamo_kv");

}  // namespace
}  // namespace epsim
