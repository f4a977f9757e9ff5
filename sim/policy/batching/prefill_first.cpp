#include <algorithm>
#include <cmath>
#include <optional>

#include "policy/batching/ordered_policy.hpp"

namespace epsim {
namespace {

/// SGLang. A rank that can compute prompts does so, and its running requests wait until it has
/// none left that fit.
class PrefillFirst final : public OrderedPolicy {
 public:
  void declare_settings(Settings& settings) override {
    settings.add("mixed", mixed_, values::boolean(),
                 "Running requests decode in prefill steps too, as with --enable-mixed-chunk.");
    settings.add("output_reserve", output_reserve_, values::integer(0, 1 << 20),
                 "Tokens of KV memory that admission holds back for each running request's future "
                 "output.");
    settings.add("decode_interval", decode_interval_, values::integer(0, 100'000),
                 "The steps that only decode after each step with prompts, also between the chunks "
                 "of one, as with --prefill-decode-interval.");
    settings.add("dynamic_chunks", dynamic_chunks_, values::or_word("none", values::fraction()),
                 "In a pipeline, how far a prompt's later chunks shrink towards taking as long as "
                 "its first: SGLang's smoothing factor, which is usually 0.75.");
    OrderedPolicy::declare_settings(settings);
  }

  PromptAllowance allow(const RankState& rank) const override {
    return {.tokens = chunk_for(rank) - (mixed_ ? rank.decode_tokens : 0),
            .kv_held_back = static_cast<double>(rank.decoding) * output_reserve_};
  }
  bool mixes() const override { return mixed_; }
  int decode_interval() const override { return decode_interval_; }

 private:
  // Published: ChunkSizePredictor.
  int chunk_for(const RankState& rank) const {
    if (!dynamic_chunks_ || rank.even_chunk == 0) return rank.token_budget;
    const auto smoothed =
        static_cast<int>(std::lerp(rank.token_budget, rank.even_chunk, *dynamic_chunks_));
    const int unit = std::max(rank.kv_block, 64);
    return std::max(std::max(smoothed, rank.token_budget / 4) / unit * unit,
                    std::min(unit, rank.token_budget));
  }

  bool mixed_ = false;
  int decode_interval_ = 0;
  std::optional<double> dynamic_chunks_;
  // Published: SGLang's estimate settles at 0.7 x 0.14 of the 4,096 tokens that it expects of a
  // request with no lower max_tokens.
  int output_reserve_ = 400;
};

const RegisteredPolicy<BatchPolicy, PrefillFirst> prefill_first("prefill_first");

}  // namespace
}  // namespace epsim
