// Policies that show what they are told, or that do as their settings say.
#include <cmath>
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
const RegisteredPolicy<ScalingPolicy, Expects> expects("expects");

}  // namespace
