#include "policy/balancer.hpp"

#include <rapidcheck.h>

#include <algorithm>
#include <catch2/catch.hpp>

#include "policy/balancers/cheapest_target.hpp"
#include "policy/tracking_balancer.hpp"

namespace epsim {
namespace {

const std::vector<Branch> talk = {{1, 1280}};

/// A balancer before idle targets with unbounded caches. A token is a unit of work.
struct Targets {
  Targets(const PolicyChoice& choice, std::size_t count)
      : balancer(make_policy<Balancer>(choice)), caches(count, PrefixCache({})) {
    for (std::uint32_t target = 0; target < count; ++target) {
      caches[target].list_in({&directory, target});
      if (balancer->tracking() != nullptr) balancer->tracking()->started(target, {1e6, 16});
    }
    balancer->observe(std::vector<Work>(count));
  }

  RoutedPrompt prompt_of(const std::vector<Branch>& path) {
    const Prefix prefix = Prefix::of(path);
    return {.request = sent,
            .tokens = prefix.tokens,
            .prefix = prefix,
            .now = now,
            .cached_on =
                [this, prefix](std::size_t target) {
                  const std::uint32_t tokens = caches[target].match(prefix);
                  return CachedTokens{tokens, tokens, tokens};
                },
            .worth = [](std::uint32_t tokens) { return static_cast<float>(tokens); },
            .directory = &directory};
  }
  std::size_t choose(const std::vector<Branch>& path) {
    const RoutedPrompt prompt = prompt_of(path);
    return balancer->choose({.work = {static_cast<float>(prompt.tokens), 0}, .prompt = &prompt});
  }
  /// The target also accepts and caches it.
  std::size_t send(const std::vector<Branch>& path) {
    const std::size_t target = choose(path);
    if (balancer->tracking() != nullptr) balancer->tracking()->sent(target, prompt_of(path));
    caches[target].insert(Prefix::of(path));
    ++sent;
    return target;
  }
  void publish(std::size_t target, const InstanceMetrics& metrics) const {
    balancer->tracking()->published(target, metrics, now);
  }

  std::unique_ptr<Balancer> balancer;
  PrefixDirectory directory;
  std::vector<PrefixCache> caches;
  Seconds now;
  std::uint32_t sent = 0;
};

}  // namespace

TEST_CASE("every balancer passes over closed targets") {
  REQUIRE(policies_of<Balancer>().size() >= 9);
  for (const auto& entry : policies_of<Balancer>()) {
    CAPTURE(entry.first);
    Targets targets({entry.first}, 3);
    targets.caches[0].insert(Prefix::of(talk));
    targets.balancer->observe(std::vector<Work>{closed_target, {0, 0}, {9, 9}});
    targets.balancer->close(1);
    for (int request = 0; request < 4; ++request) CHECK(targets.send(talk) == 2);
  }
}

TEST_CASE("least_loaded sums both parts and counts what it has assigned") {
  const auto balancer = make_policy<Balancer>({"least_loaded"});
  balancer->observe(std::vector<Work>{{1, 9}, {4, 4}, {9, 0}});
  CHECK(balancer->choose({{2, 1}}) == 1);  // 10, 11, 9
  CHECK(balancer->choose({{2, 1}}) == 2);  // 10, 11, 12
  CHECK(balancer->choose({{2, 1}}) == 0);
}

TEST_CASE("round_robin keeps its turn whatever it observes") {
  const auto balancer = make_policy<Balancer>({"round_robin"});
  for (const std::size_t expected : {0, 1, 2, 0}) {
    balancer->observe(std::vector<Work>{{50, 0}, {0, 0}, {9, 0}});
    CHECK(balancer->choose({{1, 1}}) == expected);
  }
}

TEST_CASE("cache_aware follows a cached prefix only while that is worth the extra wait") {
  Targets targets({"cache_aware", "{cache_weight: 2}"}, 2);
  targets.caches[1].insert(Prefix::of(talk).first(500));
  targets.balancer->observe(std::vector<Work>{{100, 0}, {1000, 0}});
  CHECK(targets.choose(talk) == 1);  // which then has 1,000 + 1,280 - 500
  CHECK(targets.choose(talk) == 0);
}

TEST_CASE("a system prompt does not draw every conversation to its first holder") {
  Targets targets({GENERATE("cache_aware", "session")}, 16);
  std::vector<int> served(16);
  for (std::uint64_t conversation = 0; conversation < 320; ++conversation) {
    targets.balancer->observe(std::vector<Work>(16));
    ++served[targets.send({{1, 8000}, {conversation + 2, 8100}})];
  }
  CHECK(std::ranges::min(served) >= 10);
  CHECK(std::ranges::max(served) <= 50);
}

TEST_CASE("random spreads requests evenly, whatever the loads") {
  Targets targets({"random"}, 4);
  targets.balancer->observe(std::vector<Work>{{0, 0}, {9, 9}, {9, 9}, {9, 9}});
  std::vector<int> served(4);
  for (int request = 0; request < 4000; ++request) ++served[targets.choose({})];
  // The standard deviation is 27.
  for (const int count : served) CHECK(count == Approx(1000).margin(110));
}

TEST_CASE("power_of_two goes by its last poll, or else by its requests in flight") {
  Targets polled({"power_of_two"}, 2);
  polled.publish(0, {.tokens = 10});
  polled.publish(1, {.tokens = 20});
  polled.now = 31 * second;
  polled.publish(0, {.tokens = 900});
  polled.now = 59 * second;
  for (int request = 0; request < 5; ++request) CHECK(polled.send(talk) == 0);
  polled.now = 61 * second;
  CHECK(polled.send(talk) == 1);

  Targets counted({"power_of_two", "{poll_interval: none}"}, 2);
  for (int pair = 0; pair < 5; ++pair) CHECK(counted.send(talk) + counted.send(talk) == 1);
}

TEST_CASE("llm_d adds its three scores, and sees a load only once it has scraped it") {
  // The first scores 2 x (1 - kv_used), and 3 x 1/2 for half of the prompt. The other scores 2.
  const float kv_used = GENERATE(0.7F, 0.8F);
  Targets targets({"llm_d", "{exact: true}"}, 2);
  targets.caches[0].insert(Prefix::of(talk).first(640));
  targets.now = second;
  targets.publish(0, {.kv_used = kv_used});
  targets.now += 40 * millisecond;
  CHECK(targets.choose(talk) == 0);
  targets.now += 20 * millisecond;
  CHECK(targets.choose(talk) == (kv_used < 0.75 ? 0 : 1));
  // Any queue that is the longest loses 2.
  targets.publish(0, {.waiting = 1});
  targets.now += second;
  CHECK(targets.choose(talk) == 1);
}

TEST_CASE("a router without events knows only what it has sent") {
  const PolicyChoice choice = GENERATE(PolicyChoice{"llm_d"}, PolicyChoice{"sglang_cache_aware"},
                                       PolicyChoice{"dynamo_kv", "{kv_events: false}"});
  CAPTURE(choice.name);
  Targets targets(choice, 8);
  const std::size_t first = targets.send(talk);
  targets.balancer->tracking()->ended(0);
  targets.caches[first].clear();
  targets.caches[(first + 1) % 8].insert(Prefix::of(talk));
  for (int request = 0; request < 5; ++request) CHECK(targets.choose(talk) == first);
}

TEST_CASE("dynamo_kv weighs a hit against the tokens that it has in flight") {
  const std::uint32_t busy = GENERATE(624, 656, 1264, 1296);
  Targets targets({"dynamo_kv"}, 2);
  const std::size_t holder = targets.send({{9, busy}});
  targets.caches[holder].insert(Prefix::of(talk));
  // The other prompt counts twice until it is computed, against 1,280 tokens saved.
  CHECK((targets.choose(talk) == holder) == (2 * busy < 1280));
  targets.balancer->tracking()->prefilled(0);
  CHECK((targets.choose(talk) == holder) == (busy < 1280));
}

TEST_CASE("sglang_cache_aware follows a long prefix until the loads are uneven") {
  Targets targets({"sglang_cache_aware"}, 2);
  const std::size_t holder = targets.send(talk);
  CHECK(targets.choose({{1, 380}, {5, 1280}}) != holder);  // under 30%
  CHECK(targets.choose({{1, 390}, {5, 1280}}) == holder);
  for (int in_flight = 1; in_flight <= 64; ++in_flight) REQUIRE(targets.send(talk) == holder);
  CHECK(targets.send(talk) != holder);
}

TEST_CASE("the directory leads to the target that asking every one would find") {
  Random random(GENERATE(range(0, 20)), "targets");
  const std::size_t count = 1 + random.below(200);
  const auto any_prompt = [&] {
    const std::uint64_t system = random.below(3);
    const std::uint64_t own = 10 + 100 * system + random.below(40);
    return std::vector<Branch>{{system, 500}, {own, 501 + random.below(1000)}};
  };
  Targets targets({"least_loaded"}, count);
  for (int each = 0; each < 600; ++each)
    targets.caches[random.below(count)].insert(Prefix::of(any_prompt()).first(random.below(1500)));
  MinimumFinder costs;
  costs.assign(count, [&](std::size_t) { return static_cast<float>(random.below(3000)); });
  for (int each = 0; each < 50; ++each) {
    const std::vector<Branch> path = any_prompt();
    const auto gain = [&](std::size_t target) {
      return static_cast<float>(targets.caches[target].match(Prefix::of(path)));
    };
    const auto most = [](std::uint32_t tokens) { return static_cast<float>(tokens); };
    const std::size_t best =
        CheapestTarget(costs, gain, most).among(&targets.directory, Prefix::of(path)).best();
    float least = closed_target.size;
    for (std::size_t target = 0; target < count; ++target)
      least = std::min(least, costs[target] - gain(target));
    REQUIRE(costs[best] - gain(best) == least);
  }
}

TEST_CASE("the minimum finder agrees with a plain search") {
  CHECK(rc::check([] {
    const auto value = rc::gen::inRange(0, 1000);
    auto numbers = *rc::gen::container<std::vector<int>>(*rc::gen::inRange(1, 300), value);
    MinimumFinder finder;
    finder.assign(numbers.size(), [&](std::size_t i) { return static_cast<float>(numbers[i]); });
    for (int round = 0; round < 20; ++round) {
      const std::size_t least = std::min_element(numbers.begin(), numbers.end()) - numbers.begin();
      RC_ASSERT(finder.least() == least);
      finder.set(least, static_cast<float>(numbers[least] = *value));
    }
  }));
}

}  // namespace epsim
