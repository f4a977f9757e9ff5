#include "policy/checked_batch_policy.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "policy/batch_policy.hpp"
#include "policy/policy_failure.hpp"

namespace epsim {
namespace {

class CheckedBatchPolicy final : public BatchPolicy {
  template <class Call>
  decltype(auto) ask(const Call& call) const {
    return asking_policy("batch policy", name_, call);
  }

 public:
  CheckedBatchPolicy(std::string name, const PolicyMaker& make)
      : name_(std::move(name)), policy_(static_cast<BatchPolicy*>(ask(make).release())) {}

  void declare_settings(Settings& settings) override {
    ask([&] { policy_->declare_settings(settings); });
  }

  PromptAllowance allow(const RankState& rank) const override {
    const PromptAllowance allowance = ask([&] { return policy_->allow(rank); });
    // What decodes leave of the budget is below 0 when they alone exceed it, and is then no fault.
    const int least = std::min(0, rank.token_budget - rank.decode_tokens);
    if (allowance.tokens < least || allowance.tokens > rank.token_budget) {
      fail(fmt::format("allowed {} tokens; it must allow from 0 to the rank's token_budget of {}",
                       allowance.tokens, rank.token_budget));
    }
    if (!std::isfinite(allowance.kv_held_back) || allowance.kv_held_back < 0) {
      fail(fmt::format("gave a kv_held_back of {}; it must be a number of tokens from 0",
                       allowance.kv_held_back));
    }
    if (allowance.tokens_each < 0)
      fail(fmt::format("gave a tokens_each of {}; it must be from 0", allowance.tokens_each));
    return allowance;
  }

  bool mixes() const override {
    return unchanged("mixes", mixes_, ask([&] { return policy_->mixes(); }));
  }
  bool reserves_output() const override {
    return unchanged("reserves_output", reserves_, ask([&] { return policy_->reserves_output(); }));
  }
  bool holds(const WaitingPrompts& waiting) const override {
    return ask([&] { return policy_->holds(waiting); });
  }
  bool may_hold() const override {
    return ask([&] { return policy_->may_hold(); });
  }
  int decode_interval() const override {
    const int steps = ask([&] { return policy_->decode_interval(); });
    if (steps < 0) fail(fmt::format("gave a decode_interval of {}; it must be from 0", steps));
    return steps;
  }
  std::size_t prompts_to_sort(std::size_t waiting) const override {
    return ask([&] { return policy_->prompts_to_sort(waiting); });
  }

  double sort_key(const QueuedPrompt& prompt) const override {
    const double key = ask([&] { return policy_->sort_key(prompt); });
    if (std::isnan(key)) {
      fail(fmt::format("gave a sort_key of NaN for a prompt of {} tokens; it must give a number",
                       prompt.tokens));
    }
    return key;
  }

 private:
  [[noreturn]] void fail(const std::string& what) const {
    policy_failed("batch policy", name_, what);
  }

  /// An instance is built for the first answer to these questions.
  bool unchanged(const char* question, std::optional<bool>& last, bool answer) const {
    if (last.value_or(answer) != answer)
      fail(fmt::format("changed its answer to {}, which may depend only on settings", question));
    last = answer;
    return answer;
  }

  std::string name_;
  std::unique_ptr<BatchPolicy> policy_;
  mutable std::optional<bool> mixes_;
  mutable std::optional<bool> reserves_;
};

}  // namespace

PolicyMaker checked_batch_policy(std::string name, PolicyMaker make) {
  return [name = std::move(name), make = std::move(make)] {
    return std::make_unique<CheckedBatchPolicy>(name, make);
  };
}

}  // namespace epsim
