#include "policy/balancers/cheapest_target.hpp"
#include "policy/tracking_balancer.hpp"

namespace epsim {
namespace {

/// llm-d's endpoint picker with its default scorers (llm-d-router, pkg/epp). Each scores from 0 to
/// 1, and the highest weighted sum wins: the queue between the longest and the shortest, the KV
/// memory that is free, and the share of the prompt that is cached. All defaults are published.
class LlmD final : public TrackingBalancer {
 public:
  LlmD() { scrapes_.interval = 50 * millisecond; }

  void declare_settings(Settings& settings) override {
    const auto weight = values::number(0, 1000);
    settings.add("queue_weight", queue_weight_, weight, "Of a short queue.");
    settings.add("kv_weight", kv_weight_, weight, "Of free KV memory.");
    settings.add("prefix_weight", prefix_weight_, weight,
                 "Of the share of a prompt that is cached.");
    settings.add(
        "exact", is_exact_, values::boolean(),
        "Whether the instances tell it what they cache. Otherwise it remembers the prompts "
        "that it has sent to each.");
    settings.add("remembered_tokens", remembered_tokens_,
                 values::or_word("auto", values::number(0, 1e12)),
                 "Without `exact`, for each instance. auto is one of its own blocks, which have at "
                 "least 64 tokens, for each block of the instance's KV memory.");
    settings.add("scrape_interval", scrapes_.interval, values::quantity(Seconds{}, hour),
                 "How often it reads the instances' queues and KV use.");
    TrackingBalancer::declare_settings(settings);
  }

  bool knows_caches() const override { return is_exact_ && follows_prefixes(); }
  bool follows_prefixes() const override { return prefix_weight_ > 0; }

  void started(std::size_t target, KvBlocks memory) override {
    block_ = std::max(memory.tokens_each, is_exact_ ? 1 : least_block);
    sent_.reset(target, {remembered_tokens_.value_or(memory.count * block_), block_});
  }

  void published(std::size_t target, const InstanceMetrics& metrics, Seconds now) override {
    scrapes_.publish(target, metrics, now);
  }

  std::size_t choose(const Assignment& request) override {
    const RoutedPrompt& prompt = *request.prompt;
    if (scrapes_.scrape(prompt.now) || is_stale_) score_loads();
    const std::uint32_t whole = seen_tokens(prompt) / block_ * block_;
    const auto score = [&](double tokens) {
      return static_cast<float>(prefix_weight_ * tokens / std::max(whole, 1U));
    };
    const auto prefix_score = [&](std::size_t target) {
      if (!is_exact_) return score(sent_[target].match(prompt.prefix.first(whole)));
      const CachedTokens cached = prompt.cached_on(target);
      return score(cached.on_gpu + host_block_weight * (cached.on_node - cached.on_gpu));
    };
    return CheapestTarget(costs_, prefix_score, score, random()())
        .among(is_exact_ ? prompt.directory : &sent_.directory,
               prompt.prefix.first(follows_prefixes() ? whole : 0))
        .best();
  }

 private:
  static constexpr std::uint32_t least_block = 64;
  static constexpr std::uint32_t longest_match = 131'072;
  static constexpr double host_block_weight = 0.8;

  std::uint32_t seen_tokens(const RoutedPrompt& prompt) const {
    return is_exact_ ? prompt.tokens : std::min(prompt.tokens, longest_match);
  }

  void openness_changed(std::size_t /*target*/) override { is_stale_ = true; }

  void note_sent(std::size_t target, const RoutedPrompt& prompt) override {
    if (is_exact_ || !follows_prefixes()) return;
    const Prefix named = prompt.prefix.first(seen_tokens(prompt));
    const std::uint32_t unnamed_blocks = seen_tokens(prompt) / block_ - named.tokens / block_;
    sent_[target].insert(named, unnamed_blocks * block_);
  }

  /// A cost is what an instance lacks of the best score.
  void score_loads() {
    is_stale_ = false;
    const auto seen = [&](std::size_t target) {
      return scrapes_[target].value_or(InstanceMetrics{});
    };
    int least = std::numeric_limits<int>::max();
    int most = 0;
    for (const std::size_t target : open_targets()) {
      least = std::min(least, seen(target).waiting);
      most = std::max(most, seen(target).waiting);
    }
    const double per_waiting = most > least ? queue_weight_ / (most - least) : 0;
    costs_.assign(targets(), [&](std::size_t target) {
      const InstanceMetrics metrics = seen(target);
      return is_open(target) ? static_cast<float>(per_waiting * (metrics.waiting - least) +
                                                  kv_weight_ * metrics.kv_used)
                             : closed_target.size;
    });
  }

  double queue_weight_ = 2;
  double kv_weight_ = 2;
  double prefix_weight_ = 3;
  bool is_exact_ = false;
  std::optional<double> remembered_tokens_;
  Scrapes scrapes_;
  std::uint32_t block_ = least_block;
  PrefixRecords sent_;
  MinimumFinder costs_;
  bool is_stale_ = true;
};

const RegisteredPolicy<Balancer, LlmD> llm_d("llm_d");

}  // namespace
}  // namespace epsim
