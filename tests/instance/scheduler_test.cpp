#include <catch2/catch.hpp>

#include "config/yaml.hpp"
#include "instance/rig.hpp"

namespace epsim::testing {

TEST_CASE("a scheduler cuts a prompt to its budget and then decodes it") {
  Rig rig(Shape{});
  rig.add(250, 3);
  for (const double tokens : {100, 100, 50}) {
    CHECK(rig.step().peak.prefill.tokens == tokens);
    CHECK(rig.used() == 251);
  }
  rig.add(500, 1);
  const StepLoad mixed = rig.step();
  CHECK(mixed.peak.decode.kv_tokens == 251);
  CHECK(mixed.peak.prefill.tokens == 99);
  CHECK(rig.step().peak.decode.kv_tokens == 252);
  CHECK(rig.used() == 501);
  CHECK(rig.scheduler.produced() == 3);
}

TEST_CASE("a cap on one prompt's tokens lets others past it") {
  Rig rig({.batching = {"running_first", "{long_prefill_threshold: 30}"}});
  const RequestId whale = rig.add(400, 1);
  CHECK(rig.step().peak.prefill.tokens == 100);  // alone, it has the whole budget
  const RequestId behind = rig.add(50, 1);
  CHECK(rig.step().peak.prefill.tokens == 30 + 30);
  CHECK(rig.step().peak.prefill.tokens == 30 + 20);
  CHECK(rig.prefilled == std::vector{behind});
  CHECK(rig.drain().at(whale) == 3 + 3);  // its last 240 tokens
}

TEST_CASE("a decode interval puts decode steps between a prompt's chunks") {
  Rig rig({.batching = {"prefill_first", "{decode_interval: 2, output_reserve: 0}"}});
  rig.add(10, 100);
  for (int step = 0; step < 3; ++step) rig.step();
  rig.add(250, 1);
  std::vector<double> tokens(8);
  for (double& in_step : tokens) in_step = rig.step().peak.prefill.tokens;
  CHECK(tokens == std::vector<double>{100, 0, 0, 100, 0, 0, 50, 0});
}

TEST_CASE("dynamic chunks shrink towards an even time within their bounds") {
  const auto policy = make_policy<BatchPolicy>({"prefill_first", "{dynamic_chunks: 0.75}"});
  const auto chunk = [&](int even) {
    return policy->allow({.token_budget = 8192, .kv_block = 256, .even_chunk = even}).tokens;
  };
  CHECK(chunk(0) == 8192);
  CHECK(chunk(4096) == 8192 - 3072);
  CHECK(chunk(4000) == 4864);  // 5,048 in whole blocks
  CHECK(chunk(1) == 8192 / 4);
}

TEST_CASE("a scheduler knows only the prompts that it has seen") {
  Rig rig(Shape{});
  rig.add({{}, 10, 1}, 0, 5 * second);
  CHECK_FALSE(rig.scheduler.schedule(9 * second, 4 * second).has_prompts());
  CHECK(rig.scheduler.schedule(9 * second, 5 * second).has_prompts());
}

TEST_CASE("held prompts wait until even the fullest rank would get one") {
  Shape shape{.ranks = 2};
  batching_value().read(parse_yaml("{policy: running_first, hold_steps: 60}", ""), "batching",
                        shape.batching);
  Rig rig(shape);
  std::array<std::vector<RequestId>, 2> on_rank;
  // By their tokens alone, one rank would take the first of these and the other all the rest.
  std::vector<RequestId> ids{rig.add(70, 100)};
  for (int more = 0; more < 5; ++more) ids.push_back(rig.add(10, 100));
  rig.step();
  for (const RequestId id : ids) on_rank.at(rig.requests[id].rank).push_back(id);
  REQUIRE(on_rank[0].size() == 3);

  const auto replace = [&](RequestId id) {
    REQUIRE(rig.abort(id));
    rig.add(10, 100);
    return rig.step().mean.prefill.chunks * 2;
  };
  CHECK(replace(on_rank[0][0]) == 0);
  CHECK(replace(on_rank[0][1]) == 0);  // two prompts for two ranks, but both are the first one's
  CHECK(replace(on_rank[1][0]) == 3);
  CHECK(rig.scheduler.batch().count() == std::vector<float>{3, 3});
}

TEST_CASE("a prefill pool's prompt holds its memory until it is released") {
  Rig rig({.role = Role::prefill, .token_budget = 1000});
  rig.add(600, 2);
  rig.add(600, 2);
  CHECK(rig.step().peak.prefill.tokens == 600);
  CHECK_FALSE(rig.step().has_prompts());
  CHECK_FALSE(rig.scheduler.abort(0));
  rig.scheduler.release(0, 600);
  CHECK(rig.step().peak.prefill.tokens == 600);
}

TEST_CASE("the youngest request loses its memory and keeps its tokens") {
  Rig rig({.token_budget = 1000});
  rig.add(400, 300);
  rig.step();
  const RequestId young = rig.add(400, 300);
  while (rig.preempted.empty() && rig.now < hour) rig.step();
  // After step n the two hold 400 + n and 399 + n tokens, which is over 1,000 from 101 on.
  CHECK(rig.now == 101 * second);
  CHECK(rig.preempted == std::vector{young});
  CHECK(rig.requests[young].generated == 99);
  CHECK(rig.drain().at(young) == 301);
  CHECK(rig.scheduler.produced() == 600);
}

TEST_CASE("a request is aborted wherever it is") {
  Rig rig(Shape{});
  const RequestId decoding = rig.add(50, 100);
  const RequestId half_done = rig.add(400, 100);
  const RequestId waiting = rig.add(300, 100);
  const RequestId loading = rig.add({{}, 200, 100}, 0, minute);
  const RequestId incoming = rig.add_kv(70, 100, minute).value();
  const RequestId elsewhere = rig.enter({{}, 10, 10});
  rig.requests[elsewhere].rank = 9;
  rig.step();
  rig.step();
  REQUIRE(rig.used() == 52 + 401 + 70);

  CHECK_FALSE(rig.abort(elsewhere));
  CHECK((rig.abort(waiting) && rig.abort(loading)));
  CHECK(rig.scheduler.queue().size() == 0);
  CHECK(rig.used() == 52 + 401 + 70);
  CHECK(rig.abort(incoming));
  CHECK(rig.used() == 52 + 401);
  CHECK_FALSE(rig.scheduler.inbox().arrives(0, rig.now));
  CHECK(rig.backlog() > 1e-3);
  CHECK(rig.abort(half_done));
  CHECK(rig.used() == 52);
  CHECK(rig.backlog() == Approx(0).margin(1e-7));
  CHECK(rig.step().peak.tokens() == 1);
  CHECK(rig.abort(decoding));
  CHECK(rig.used() == 0);
  CHECK(rig.requests.delivered() == 3);
  CHECK(rig.scheduler.produced() == 3);
  for (const RequestId id : {decoding, half_done, waiting, loading, incoming})
    CHECK_FALSE(rig.scheduler.abort(id));
  CHECK(rig.step().peak.tokens() == 0);
}

TEST_CASE("memory always adds up") {
  const std::vector<PolicyChoice> policies = {{"running_first"},
                                              {"running_first", "{preempts: false}"},
                                              {"running_first", "{order: shortest_prompt}"},
                                              {"running_first", "{long_prefill_threshold: 30}"},
                                              {"prefill_first", "{decode_interval: 2}"},
                                              {"prefill_first", "{output_reserve: 0}"},
                                              {"prefill_first", "{order: longest_prefix}"}};
  std::size_t preemptions = 0;
  std::size_t aborts = 0;
  for (int seed = 0; seed < 100; ++seed) {
    CAPTURE(seed);
    Random random(seed, "scheduler");
    const auto either = [&](int one, int other) { return random.below(2) == 0 ? one : other; };
    const Shape shape{.batching = policies[seed % policies.size()],
                      .ranks = either(1, 4),
                      .capacity = 1024,
                      .max_batch = either(3, 100),
                      .block = either(1, 16),
                      .state = either(0, 32),
                      .drafts = either(0, 2),
                      .caches = either(0, 1) == 1,
                      .has_priorities = true};
    Rig rig(shape);
    const Scheduler& scheduler = rig.scheduler;
    const auto in_blocks = [&](double tokens) {
      return shape.state + shape.block * std::ceil(tokens / shape.block - 1e-4);
    };
    constexpr RequestId most_ids = 40;
    RequestId ids = 0;
    for (int turn = 0; turn < 300; ++turn) {
      const std::uint32_t input = 1 + random.below(300);
      const std::uint32_t output = 2 + random.below(200);
      const bool adds = rig.requests.in_flight() < most_ids && random.below(3) == 0;
      std::optional<RequestId> incoming;
      if (adds && random.below(4) == 0) {
        incoming = rig.add_kv(input, output, second);
        ids = std::max(ids, incoming.value_or(0) + 1);
      } else if (adds) {
        const auto level = static_cast<std::uint16_t>(random.below(2));
        const Request request{.input_tokens = input,
                              .output_tokens = output,
                              .traffic_class = level,
                              .max_tokens = 250};
        ids = std::max(ids, rig.add(request, 1 + random.below(3), second * random.below(2)) + 1);
      }
      rig.step();
      preemptions += rig.preempted.size();
      if (const RequestId id = random.below(4 * most_ids); id < ids && rig.abort(id)) {
        ++aborts;
        if (id == incoming) incoming.reset();
      }

      std::vector<double> held(shape.ranks);
      const auto hold = [&](RequestId id, double tokens) {
        held[rig.requests[id].rank] += in_blocks(tokens);
      };
      scheduler.batch().for_each({},
                                 [&](RequestId id) { hold(id, scheduler.batch().tokens_of(id)); });
      for (int rank = 0; rank < shape.ranks; ++rank) {
        for (const RequestId id : scheduler.prompts().half_done(rank))
          hold(id, rig.requests[id].context() + 1);
      }
      if (incoming) hold(*incoming, input);
      const double sum = std::accumulate(held.begin(), held.end(), 0.0);
      REQUIRE(scheduler.queue().size() + scheduler.prompts().half_done() +
                  scheduler.inbox().size() +
                  static_cast<std::size_t>(scheduler.batch().running()) ==
              rig.requests.in_flight());
      REQUIRE(rig.used() <= std::min<double>(sum, shape.ranks * shape.capacity) + 1e-3);
      if (shape.caches) continue;  // what requests share is in memory once
      // With drafts and no blocks, memory is counted in fractions of a token.
      const double slack = shape.drafts > 0 && shape.block == 1 ? scheduler.batch().running() : 0;
      REQUIRE(rig.used() >= sum - slack);
      REQUIRE(*std::max_element(held.begin(), held.end()) <= shape.capacity + slack);
    }
    for (RequestId id = 0; id < ids; ++id) rig.abort(id);
    REQUIRE(rig.requests.in_flight() == 0);
    REQUIRE(rig.used() == 0);
    REQUIRE(rig.backlog() == Approx(0).margin(1e-5));
    REQUIRE(scheduler.backlog_below(1).value == Approx(0).margin(1e-5));
    REQUIRE(scheduler.prompts().unaccounted_tokens() == 0);
    REQUIRE(scheduler.produced() == Approx(rig.requests.delivered()).margin(0.01));
  }
  CHECK(preemptions > 100);
  CHECK(aborts > 100);
}

}  // namespace epsim::testing
