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
    OrderedPolicy::declare_settings(settings);
  }

  PromptAllowance allow(const RankState& rank) const override {
    return {.tokens = rank.token_budget - (mixed_ ? rank.decode_tokens : 0),
            .kv_held_back = static_cast<double>(rank.decoding) * output_reserve_};
  }
  bool mixes() const override { return mixed_; }

 private:
  bool mixed_ = false;
  // Published: SGLang's estimate settles at 0.7 x 0.14 of the 4,096 tokens that it expects of a
  // request with no lower max_tokens.
  int output_reserve_ = 400;
};

const RegisteredPolicy<BatchPolicy, PrefillFirst> prefill_first("prefill_first");

}  // namespace
}  // namespace epsim
