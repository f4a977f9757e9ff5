#include <tsl/robin_map.h>

#include "policy/balancers/cheapest_target.hpp"
#include "policy/balancers/placing_balancer.hpp"

namespace epsim {
namespace {

/// Picks the target whose load, less the work that its own cache saves the request, is least. It
/// knows every load and cache exactly, as no real router does.
///
/// By that rule alone, a system prompt would draw every conversation to the few targets that have
/// it, and their later turns would follow. So a request that only shares a popular prefix goes to
/// the least loaded target, if the one with the prefix has had over twice as many new
/// conversations.
class CacheAware final : public PlacingBalancer {
 public:
  void declare_settings(Settings& settings) override {
    settings.add("cache_weight", cache_weight_, values::number(0, 1000),
                 "How much the work that a cached prefix saves counts against a target's load. It "
                 "is over 1, since computing a prefix again also delays others and evicts theirs.");
  }

  std::size_t choose(const Assignment& request) override {
    std::size_t target = loads().least();
    float saved = 0;
    bool is_placement = true;
    if (request.prompt != nullptr && request.prompt->prefix.tokens > 0) {
      const RoutedPrompt& prompt = *request.prompt;
      const auto gain = [&](std::uint32_t hit) {
        return static_cast<float>(cache_weight_) * prompt.worth(hit);
      };
      const std::size_t holder =
          CheapestTarget(
              loads(), [&](std::size_t each) { return gain(prompt.cached_on(each).hit); }, gain)
              .among(prompt.directory, prompt.prefix)
              .best();
      const CachedTokens cached = prompt.cached_on(holder);
      is_placement = cached.hit == 0 || is_popular(prompt.prefix, cached.on_node);
      if (!is_placement || placed(holder) <= 2 * placed(target) + placements_of_grace)
        target = holder;
      saved = prompt.worth(target == holder ? cached.hit : prompt.cached_on(target).hit);
    }
    if (give(target, request.work.size + request.work.attention - saved, is_placement) ||
        forks_.size() > most_forks * loads().size())
      forks_.clear();
    return target;
  }

  bool knows_caches() const override { return true; }

 private:
  // Assumed
  static constexpr float placements_of_grace = 2;
  static constexpr std::size_t most_forks = 256;  // for each target

  /// Whether others have lately left the cache where this prompt does. A conversation leaves it at
  /// a new token each time, and mostly within its own branch, where there is no need to count.
  bool is_popular(Prefix prompt, std::uint32_t cached) {
    const bool goes_on = cached > prompt.start_of(prompt.depth() - 1) && cached < prompt.tokens;
    return !goes_on && ++forks_[prompt.first(cached).name()] > 1;
  }

  double cache_weight_ = 16;
  /// How many recent prompts left the cache at each prefix.
  tsl::robin_map<std::uint64_t, int, BranchHash> forks_;
};

const RegisteredPolicy<Balancer, CacheAware> cache_aware("cache_aware");

}  // namespace
}  // namespace epsim
