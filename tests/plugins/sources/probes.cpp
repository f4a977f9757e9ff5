// Policies that show what they are told, or that do as their settings say.
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <epsim/plugin.hpp>

namespace {
using namespace epsim;

/// Writes each question to standard error as a line of JSON, and always gives the same answer.
class Spy final : public InstanceBalancer {
 public:
  void declare_settings(Settings& settings) override {
    settings.add("answer", answer_, values::integer(-1, 100), "The instance to choose.");
  }

  std::size_t choose(const RequestView& request, std::span<const InstanceView> instances) override {
    std::fprintf(stderr, R"({"prompt": %u, "level": %d, "previous": %d, "instances": [)",
                 request.prompt_tokens, request.level, request.previous);
    for (const InstanceView& each : instances) {
      std::fprintf(stderr,
                   R"(%s{"open": %d, "waiting": %d, "running": %d, "kv": %.9g, "cached": %u, )"
                   R"("backlog": %.9g})",
                   &each == instances.data() ? "" : ",", each.is_open ? 1 : 0, each.waiting,
                   each.running, each.kv_used, each.cached_prefix, each.backlog.value);
    }
    std::fputs("]}\n", stderr);
    return answer_;
  }

 private:
  int answer_ = 0;
};

class InTurn final : public InstanceBalancer {
 public:
  std::size_t choose(const RequestView& /*request*/,
                     std::span<const InstanceView> instances) override {
    while (!instances[next_ %= instances.size()].is_open) ++next_;
    return next_++;
  }

 private:
  std::size_t next_ = 0;
};

template <bool is_standard>
class Throws final : public InstanceBalancer {
 public:
  std::size_t choose(const RequestView& /*request*/,
                     std::span<const InstanceView> /*instances*/) override {
    if (is_standard) throw InputError({}, "no idea", "ask another");
    throw 7;
  }
};

class Chunks final : public BatchPolicy {
 public:
  void declare_settings(Settings& settings) override {
    settings.add("chunk", chunk_, values::integer(0, 1 << 20), "Tokens of prompts in a step.");
  }
  PromptAllowance allow(const RankState& /*rank*/) const override { return {.tokens = chunk_}; }
  bool mixes() const override { return true; }

 private:
  int chunk_ = 100;
};

class LongestFirst final : public BatchPolicy {
 public:
  PromptAllowance allow(const RankState& rank) const override {
    return {.tokens = rank.token_budget - rank.decode_tokens};
  }
  bool mixes() const override { return true; }
  std::size_t prompts_to_sort(std::size_t waiting) const override { return waiting; }
  double sort_key(const QueuedPrompt& prompt) const override { return -prompt.tokens; }
};

/// Has the fault that its setting names: a bad answer, or an exception in the method of that name.
class Errs final : public BatchPolicy {
 public:
  void declare_settings(Settings& settings) override {
    settings.add("in", fault_, values::text(), "What goes wrong.");
  }
  PromptAllowance allow(const RankState& rank) const override {
    throw_in("allow");
    const int tokens = fault_ == "over" ? rank.token_budget + 1 : fault_ == "negative" ? -1 : 2000;
    // It must not be asked about a budget of 0.
    return {.tokens = tokens + 1 / rank.token_budget, .kv_held_back = fault_ == "kv" ? NAN : 0};
  }
  bool mixes() const override {
    throw_in("mixes");
    return fault_ != "fickle" || ++asked_ < 5;
  }
  bool reserves_output() const override { return throw_in("reserves_output"); }
  bool holds(const WaitingPrompts& /*waiting*/) const override { return throw_in("holds"); }
  bool may_hold() const override { return !throw_in("may_hold"); }
  std::size_t prompts_to_sort(std::size_t /*waiting*/) const override {
    throw_in("prompts_to_sort");
    return SIZE_MAX;
  }
  double sort_key(const QueuedPrompt& /*prompt*/) const override {
    if (fault_ == "input") throw InputError({}, "no idea", "ask another");
    throw_in("sort_key");
    return fault_ == "nan" ? NAN : 0;
  }

 private:
  bool throw_in(const char* method) const {
    if (fault_ == method) throw 7;
    return false;
  }

  std::string fault_ = "nothing";
  mutable int asked_ = 0;
};

class Expects final : public ScalingPolicy {
 public:
  void declare_settings(Settings& settings) override {
    settings.add("square", square_, values::number(-1, 100), "The square of the load to expect.");
  }
  double expected_load(double /*recent_load*/, const PoolReading& /*reading*/) const override {
    return std::sqrt(square_);
  }

 private:
  double square_ = 1;
};

const RegisteredPolicy<InstanceBalancer, Spy> spy("spy");
const RegisteredPolicy<InstanceBalancer, InTurn> in_turn("in_turn");
const RegisteredPolicy<InstanceBalancer, Throws<true>> throws("throws");
const RegisteredPolicy<InstanceBalancer, Throws<false>> throws_int("throws_int");
const RegisteredPolicy<BatchPolicy, Chunks> chunks("chunks");
const RegisteredPolicy<BatchPolicy, LongestFirst> longest_first("longest_first");
const RegisteredPolicy<BatchPolicy, Errs> errs("errs");
const RegisteredPolicy<ScalingPolicy, Expects> expects("expects");

}  // namespace
