#include <catch2/catch.hpp>

#include "instance/rig.hpp"

namespace epsim::testing {
namespace {

using Ends = std::map<RequestId, double>;

Shape ordered(const std::string& order, const std::string& policy = "running_first") {
  return {.batching = {policy, "{order: " + order + "}"}, .capacity = 100'000};
}

/// A user's policy, whose key a test supplies.
class ByKey final : public BatchPolicy {
 public:
  PromptAllowance allow(const RankState& rank) const override {
    return {.tokens = rank.token_budget};
  }
  bool mixes() const override { return true; }
  std::size_t prompts_to_sort(std::size_t /*waiting*/) const override { return 3; }
  double sort_key(const QueuedPrompt& prompt) const override { return key(prompt); }

  static inline std::function<double(const QueuedPrompt&)> key;
};

const RegisteredPolicy<BatchPolicy, ByKey> by_key("by_key");

}  // namespace

// A step computes 100 tokens in a second.
TEST_CASE("each order begins prompts as it says") {
  const std::string policy = GENERATE("running_first", "prefill_first");
  const auto ends = [&](const std::string& order) {
    Rig rig(ordered(order, policy));
    rig.add({{}, 400, 1, 0});
    rig.add({{}, 1200, 1, 900});
    rig.add({{}, 200, 1, 0});
    rig.add({{}, 600, 1, 500});
    return rig.drain();
  };
  CHECK(ends("fcfs") == Ends{{0, 4}, {1, 7}, {2, 9}, {3, 10}});
  CHECK(ends("longest_prefix") == Ends{{1, 3}, {3, 4}, {0, 8}, {2, 10}});
  CHECK(ends("shortest_prompt") == Ends{{3, 1}, {2, 3}, {1, 6}, {0, 10}});
}

TEST_CASE("a half-done prompt and a higher priority go before the queue's order") {
  Shape shape = ordered("shortest_prompt");
  shape.has_priorities = true;
  Rig rig(shape);
  const RequestId begun = rig.add(500, 1);
  rig.step();
  const RequestId longer = rig.add(200, 1);
  const RequestId shorter = rig.add(100, 1);
  const RequestId urgent = rig.add({{}, 300, 1, 0, 1});
  CHECK(rig.drain() == Ends{{begun, 5}, {urgent, 8}, {shorter, 9}, {longer, 11}});
}

TEST_CASE("longest prefix first leaves a queue of over 128 as it is") {
  Rig rig(ordered("longest_prefix"));
  for (int each = 0; each < 130; ++each) rig.add(100, 1);
  const RequestId cached = rig.add({{}, 200, 1, 100});
  CHECK(rig.drain().at(cached) == 4);  // three begin before only 128 wait
}

TEST_CASE("longest prefix first sees what was cached while a prompt waited") {
  const auto end_of_sibling = [](const std::string& order) {
    Shape shape = ordered(order);
    shape.token_budget = 160;
    shape.caches = true;
    Rig rig(shape);
    rig.add({{}, 320, 1}, 1);
    rig.add({{}, 480, 1}, 2);
    const RequestId sibling = rig.add({{}, 480, 1}, 1);
    return rig.drain().at(sibling);
  };
  CHECK(end_of_sibling("fcfs") == 2 + 3 + 1);
  CHECK(end_of_sibling("longest_prefix") == 2 + 1);
}

// Poisson arrivals at 0.2 a second, of which half take 1 s and half 5 s. The work in service at an
// arrival is W = 0.2 x (1 + 25) / 2 / 2, and the two kinds load the instance to 0.1 and 0.5.
TEST_CASE("shortest prompt first gives the waits of Cobham's formula") {
  constexpr double in_service = 1.3;
  const auto [order, short_wait, long_wait] = GENERATE(table<std::string, double, double>(
      {{"fcfs", 1 / 0.4, 1 / 0.4}, {"shortest_prompt", 1 / 0.9, 1 / (0.9 * 0.4)}}));
  Rig rig(ordered(order));
  Random random(1, "arrivals");
  std::array<double, 2> waits{};
  std::array<double, 2> counts{};
  Seconds next = second;
  while (counts[0] + counts[1] < 100'000) {
    if (rig.requests.in_flight() == 0) rig.now = std::max(rig.now, next);
    for (; next <= rig.now; next += -5 * std::log(1 - random.uniform()) * second)
      rig.add({next, random.below(2) == 0 ? 100U : 500U, 1});
    rig.step();
    for (const RequestId id : rig.prefilled) {
      const int kind = rig.requests[id].input == 500 ? 1 : 0;
      waits[kind] += rig.requests[id].prefill_start;
      ++counts[kind];
    }
  }
  CHECK(waits[0] / counts[0] == Approx(in_service * short_wait).epsilon(0.04));
  CHECK(waits[1] / counts[1] == Approx(in_service * long_wait).epsilon(0.04));
}

TEST_CASE("a user's policy sorts as many prompts as it asks for by what it is shown") {
  Rig rig({.batching = {"by_key"}});
  rig.now = 10 * second;
  for (const double arrival : {1, 2, 3, 4}) rig.add({arrival * second, 130, 1, 30, 2});
  ByKey::key = [&](const QueuedPrompt& prompt) {
    CHECK(prompt.arrival + prompt.waited == rig.now);
    CHECK(std::array{prompt.tokens, prompt.cached_tokens, prompt.level, prompt.traffic_class} ==
          std::array{130, 30, 0, 2});
    return prompt.waited.value;
  };
  CHECK(rig.drain() == Ends{{2, 11}, {3, 12}, {1, 13}, {0, 14}});

  ByKey::key = [](const QueuedPrompt& /*prompt*/) { return NAN; };
  rig.add(100, 1);
  rig.add(100, 1);
  CHECK_THROWS_WITH(rig.step(), Catch::Contains("NaN"));
}

}  // namespace epsim::testing
