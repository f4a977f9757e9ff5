#include "config/values.hpp"
#include "policy/batching/ordered_policy.hpp"

namespace epsim {
namespace {

/// vLLM and TensorRT-LLM. Every running request decodes in every step, and prompts are cut to what
/// is left of the token budget. So decodes never stall, but their steps grow.
class RunningFirst final : public OrderedPolicy {
 public:
  void declare_settings(Settings& settings) override {
    settings.add("chunked", chunked_, values::boolean(),
                 "Chunked prefill: a prompt is cut to fill what is left of a step. If false, it "
                 "waits for a step that it fits, and is cut only if it is too long for any.");
    settings.add("long_prefill_threshold", long_prefill_threshold_,
                 values::or_word("none", values::integer(1, 1 << 24)),
                 "With chunked prefill, the most tokens of one prompt in a step, unless it is the "
                 "only request. The rest of the budget is left to those behind it.");
    settings.add("preempts", preempts_, values::boolean(),
                 "Whether running requests are preempted when KV memory runs out. If false, a "
                 "prompt waits until memory can hold it and all running requests up to their "
                 "max_tokens, or without one up to the context limit, as with TensorRT-LLM's "
                 "GUARANTEED_NO_EVICT.");
    settings.add("hold_steps", hold_steps_, values::integer(0, 100'000),
                 "The most decode steps for which prompts are held back, so that several are "
                 "computed together.");
    settings.add("hold_until", hold_until_, values::or_word("every_rank", values::fraction()),
                 "Held prompts are released once they fill this share of the token budget "
                 "(batch_wait), or once every rank has one (attention DP balancing).");
    OrderedPolicy::declare_settings(settings);
  }

  PromptAllowance allow(const RankState& rank) const override {
    const bool has_company = rank.decoding + rank.prompts > 1;
    return {.tokens = rank.token_budget - rank.decode_tokens,
            .admits_new = !rank.has_preempted,
            .cuts_prompts = chunked_,
            .tokens_each = chunked_ && has_company ? long_prefill_threshold_.value_or(0) : 0};
  }

  bool mixes() const override { return true; }
  bool reserves_output() const override { return !preempts_; }

  bool may_hold() const override { return hold_steps_ > 0; }
  bool holds(const WaitingPrompts& waiting) const override {
    return waiting.steps_held < hold_steps_ &&
           (hold_until_ ? waiting.share_of_budget < *hold_until_ : waiting.prompts_per_rank < 1);
  }

 private:
  bool chunked_ = true;
  std::optional<int> long_prefill_threshold_;
  bool preempts_ = true;
  int hold_steps_ = 0;
  std::optional<double> hold_until_;
};

const RegisteredPolicy<BatchPolicy, RunningFirst> running_first("running_first");

}  // namespace
}  // namespace epsim
