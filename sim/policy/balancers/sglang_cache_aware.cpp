#include "policy/balancers/minimum_finder.hpp"
#include "policy/tracking_balancer.hpp"

namespace epsim {
namespace {

/// The default of SGLang's gateway (sgl-model-gateway, policies/cache_aware.rs). It follows the
/// longest prefix among the prompts that it has sent, unless that is short or its requests in
/// flight are uneven, and then takes the instance with the fewest. All defaults are published.
class SglangCacheAware final : public TrackingBalancer {
 public:
  SglangCacheAware() : TrackingBalancer("round_robin") {}  // as SGLang's DP controller does

  void declare_settings(Settings& settings) override {
    settings.add("cache_threshold", cache_threshold_, values::number(0, 1),
                 "It follows a prefix that is over this share of the prompt.");
    settings.add(
        "balance_abs_threshold", balance_abs_threshold_, values::integer(0, 1'000'000),
        "Loads are uneven if the most requests in flight exceed the fewest by more than this,");
    settings.add("balance_rel_threshold", balance_rel_threshold_, values::number(1, 1000),
                 "and are more than this many times as many.");
    settings.add("tree_tokens", remembered_tokens_, values::number(0, 1e12),
                 "Those that it remembers for each instance. The gateway counts characters, of "
                 "which a token has about four.");
    TrackingBalancer::declare_settings(settings);
  }

  bool follows_prefixes() const override { return true; }

  void started(std::size_t target, KvBlocks /*memory*/) override {
    sent_.reset(target, {remembered_tokens_});
  }

  std::size_t choose(const Assignment& request) override {
    if (std::exchange(is_stale_, false)) {
      fewest_.assign(targets(), [&](std::size_t target) { return load_of(target); });
      most_.assign(targets(), [&](std::size_t target) { return room_of(target); });
    }
    const RoutedPrompt& prompt = *request.prompt;
    const std::size_t idlest = fewest_.least();
    const int least = in_flight(idlest);
    const int most = in_flight(most_.least());
    if (most - least > balance_abs_threshold_ && most > balance_rel_threshold_ * least)
      return idlest;
    const auto [holder, matched] = longest_match(prompt.prefix);
    return matched > cache_threshold_ * prompt.tokens ? holder : idlest;
  }

 private:
  /// Of several, that which was last sent such a prompt.
  std::pair<std::size_t, std::uint32_t> longest_match(Prefix prefix) {
    std::pair<std::size_t, std::uint32_t> best;
    for (std::size_t branch = prefix.depth(); branch-- > 0 && best.second == 0;) {
      const std::span<const std::uint32_t> holders =
          sent_.directory.holders(prefix.branches[branch].id);
      for (auto each = holders.rbegin();
           each != holders.rend() && best.second < prefix.end_of(branch); ++each) {
        const std::uint32_t matched = is_open(*each) ? sent_[*each].match(prefix) : 0;
        if (matched > best.second) best = {*each, matched};
      }
    }
    return best;
  }

  float load_of(std::size_t target) const {
    return is_open(target) ? static_cast<float>(in_flight(target)) : closed_target.size;
  }
  /// It falls as the load grows, so that the least is that of the busiest.
  float room_of(std::size_t target) const {
    return is_open(target) ? 1 / (1 + load_of(target)) : closed_target.size;
  }
  void load_changed(std::size_t target) {
    if (is_stale_) return;
    fewest_.set(target, load_of(target));
    most_.set(target, room_of(target));
  }

  void openness_changed(std::size_t /*target*/) override { is_stale_ = true; }
  void note_ended(std::size_t target, std::uint32_t /*request*/) override { load_changed(target); }
  void note_sent(std::size_t target, const RoutedPrompt& prompt) override {
    load_changed(target);
    sent_[target].insert(prompt.prefix, prompt.tokens - prompt.prefix.tokens);
    for (const Branch& branch : prompt.prefix.branches.first(prompt.prefix.depth()))
      sent_.directory.promote(branch.id, static_cast<std::uint32_t>(target));
  }

  double cache_threshold_ = 0.3;
  int balance_abs_threshold_ = 64;
  double balance_rel_threshold_ = 1.5;
  double remembered_tokens_ = 1 << 24;
  PrefixRecords sent_;
  MinimumFinder fewest_;
  MinimumFinder most_;
  bool is_stale_ = true;
};

const RegisteredPolicy<Balancer, SglangCacheAware> sglang_cache_aware("sglang_cache_aware");

}  // namespace
}  // namespace epsim
