// Sessions in a fleet, and the prefix cache in GPU memory.

#include <fmt/core.h>

#include "core/random.hpp"
#include "run/small_fleet.hpp"

namespace epsim::testing {
namespace {

constexpr const char* no_host = "cache.host.capacity=0";
constexpr const char* no_disk = "cache.disk.capacity=0";

std::vector<std::string> agents(int clients, std::vector<std::string> more) {
  more.insert(
      more.begin(),
      {"workload.synthetic={input: 1500, output: 70, conversations: {turns: 12, think_time: "
       "2s, max_context: 30000}}",
       fmt::format("workload.concurrency={}", clients), "duration=1min", no_disk});
  return more;
}

/// A JSON row whose prompt is the 1,000-token blocks from `first` on, and 10 tokens more.
std::string prompt_row(double time, int first, int blocks, int output) {
  std::string ids;
  for (int id = first; id < first + blocks; ++id)
    ids += fmt::format("{}{}", ids.empty() ? "" : ",", id);
  return fmt::format(R"({{"time_s":{},"isl":{},"osl":{},"hash_ids":[{}]}})", time,
                     1000 * blocks + 10, output, ids) +
         "\n";
}

std::vector<std::string> prompts(const TempDir& dir, const std::string& rows,
                                 std::vector<std::string> more) {
  more.insert(more.begin(), {"workload.trace=" + dir.write("t.jsonl", rows).string(),
                             "workload.block_tokens=1000", no_host, no_disk});
  return more;
}

}  // namespace

TEST_CASE("a session takes the sum of its answers and think times") {
  const TempDir dir;
  const std::string trace =
      "workload.trace=" +
      dir.write("t.csv",
                "time_s,session,think_time,isl,osl\n0,a,,900,50\n1,a,3,900,50\n2,a,4,900,50\n")
          .string();
  for (const char* speed : {"slowdown=1", "slowdown=10"}) {
    const SmallRun run = run_small({trace, speed});
    const double answers = 3 * run["e2e_ms.mean"];
    CHECK(run["sessions.time_ms.mean"] == Approx(answers + 7000));
    CHECK(run["sessions.waiting_share"] == Approx(answers / (answers + 7000)));
  }
  CHECK(run_small({trace, "duration=2s"})["sessions.cut_short"] == 1);
}

TEST_CASE("a session goes on after a rejected turn and counts as failed") {
  const TempDir dir;
  const SmallRun run = run_small(
      {"workload.trace=" +
       dir.write("t.csv", "time_s,session,think_time,isl,osl\n0,a,,99000,5\n1,a,3,900,5\n")
           .string()});
  CHECK(run["requests.completed"] == 1);
  CHECK(run["sessions.failed"] == 1);
  CHECK(run["sessions.completed"] == 0);
}

TEST_CASE("GPU hits reach the ideal and fall with memory and a host tier recovers them") {
  const SmallRun ample = run_colocated(agents(40, {no_host}));
  CHECK(ample["cache.gpu_hit_rate"] == ample["cache.ideal_hit_rate"]);
  CHECK(ample["stages_ms.cache_load"] == 0);
  // Every later turn computes its new input and under a block of what came before.
  const double computed = ample["tokens.input"] - ample["tokens.cache_hit"];
  CHECK(computed / ample["requests.completed"] == Approx(1500 + 32).margin(32));

  const SmallRun tight =
      run_colocated(agents(40, {no_host, "colocated.memory_fraction=0.7"}), true);
  CHECK(tight["cache.hit_rate"] < tight["cache.ideal_hit_rate"] - 0.15);
  const SmallRun backed = run_colocated(agents(40, {"colocated.memory_fraction=0.7"}), true);
  CHECK(backed["cache.host_hit_rate"] > 0.15);
  CHECK(backed["cache.hit_rate"] == Approx(backed["cache.ideal_hit_rate"]).margin(0.005));
  CHECK(backed["tokens.cache_hit"] / backed["tokens.input"] ==
        Approx(backed["cache.hit_rate"]).margin(0.005));
}

TEST_CASE("running requests hold a shared prefix once") {
  const TempDir dir;
  std::string rows = prompt_row(0, 0, 50, 2);
  for (int i = 0; i < 20; ++i) rows += prompt_row(10, 0, 50, 100);
  const SmallRun shared = run_colocated(prompts(dir, rows, {}), true);
  const SmallRun apart =
      run_colocated(prompts(dir, rows, {"cache.gpu=false", "cache.host.capacity=1TB"}), true);
  CHECK(shared["tokens.cache_hit"] == apart["tokens.cache_hit"]);
  // All twenty decode together only if they do not each need 50,000 tokens of memory.
  CHECK(shared["colocated.steps"] < 130);
  CHECK(apart["colocated.steps"] > 200);
}

TEST_CASE("a prefix that is evicted while its request waits is loaded or computed again") {
  const TempDir dir;
  std::string rows = prompt_row(0, 0, 30, 2);
  for (int i = 1; i <= 12; ++i) rows += prompt_row(10, 100 * i, 60, 2);
  rows += prompt_row(10, 0, 30, 2);
  const SmallRun lost = run_colocated(prompts(dir, rows, {}), true);
  CHECK(lost["tokens.cache_hit"] == 0);
  CHECK(lost["cache.hit_rate"] == 0);
  const SmallRun loaded = run_colocated(prompts(dir, rows, {"cache.host.capacity=1TB"}), true);
  CHECK(loaded["tokens.cache_hit"] == 30'000);
  CHECK(loaded["cache.gpu_hit_rate"] == 0);
  CHECK(loaded["stages_ms.cache_load"] > 0);
}

TEST_CASE("routing by session or by prefix finds the cache in every kind of pool") {
  const std::string balancer = GENERATE("session", "cache_aware");
  CAPTURE(balancer);
  const auto colocated = [](const std::string& name) {
    return run_colocated(agents(12, {no_host, "colocated.units=2", "colocated.attention_tp=2",
                                     "colocated.balancer=" + name}));
  };
  const SmallRun directed = colocated(balancer);
  CHECK(directed["cache.hit_rate"] >
        directed["cache.ideal_hit_rate"] - (balancer == "session" ? 0.001 : 0.1));
  CHECK(colocated("round_robin")["cache.hit_rate"] < directed["cache.hit_rate"] - 0.2);

  const auto apart = [](const std::string& name) {
    return run_small(agents(12, {no_host, "prefill.units=2", "decode.units=2",
                                 "prefill.balancer=" + name, "decode.balancer=" + name}));
  };
  const SmallRun near = apart(balancer);
  const SmallRun far = apart("round_robin");
  CHECK(near["cache.hit_rate"] > far["cache.hit_rate"] + 0.2);
  CHECK(near["stages_ms.transfer"] < far["stages_ms.transfer"] / 2);  // decode has the prefix too
}

TEST_CASE("a window starts with the cache that earlier traffic left") {
  const TempDir dir;
  const std::string rows =
      prompt_row(0, 0, 5, 2) + prompt_row(1, 10, 5, 2) + prompt_row(50, 0, 5, 2);
  const auto hits = [&](std::vector<std::string> keys) {
    keys.emplace_back("workload.window=+40s..+60s");
    return run_colocated(prompts(dir, rows, keys))["tokens.cache_hit"];
  };
  CHECK(hits({}) == 5000);
  CHECK(hits({"workload.scale=3", "workload.scale_by=copies"}) == 15'000);
  // 4,608 bytes a token, so the smaller disk holds 5,208, of which the second request has 5,011.
  CHECK(hits({"cache.gpu=false", "cache.disk.capacity=47MB"}) == 5000);
  CHECK(hits({"cache.gpu=false", "cache.disk.capacity=24MB"}) == 5208 - 5011);
}

// The run itself checks that requests, tokens and memory add up.
TEST_CASE("sessions with priorities and failures keep every invariant") {
  skip_if_sanitized("too long");
  for (int seed = 0; seed < 12; ++seed) {
    Random random(seed, "agents");
    const auto pick = [&](std::initializer_list<const char*> words) {
      return words.begin()[random() % words.size()];
    };
    const std::string talk =
        "synthetic: {rate: 12, input: {mean: 3000}, output: {mean: 300}, conversations: {turns: 6, "
        "think_time: 1s, system_prompt: 2000, max_context: 40000}}";
    const std::string pool = seed % 2 == 0 ? "colocated" : "decode";
    const std::vector<std::string> keys = {
        fmt::format("seed={}", seed),
        "duration=30s",
        "fleet.startup=2s",
        seed % 2 == 0 ? "colocated.token_budget=2048" : "prefill.tokens_per_gpu=2048",
        "classes.a.priority=1",
        fmt::format("workload.mix=[{{name: a, {0}}}, {{name: b, {0}}}, {{name: c, synthetic: "
                    "{{rate: 5}}}}]",
                    talk),
        pool + ".units={schedule: [{from: +0, units: 2}, {from: +20s, units: 1}]}",
        pool + ".balancer=" + pick({"session", "cache_aware", "least_loaded"}),
        pool + ".attention_tp=" + pick({"4", "8"}),
        pick({no_host, no_disk}),
        pick({"admission.max_queued=10", "admission.timeout=3s", "admission.max_wait=1s"}),
        pick({"failures.detection=0s", "failures.detection=3s"}),
        fmt::format("failures.events=[{{kind: gpu_loss, pool: {}, at: +9s}}]",
                    seed % 4 == 1 ? "prefill" : pool)};
    CAPTURE(keys);
    const SmallRun run = seed % 2 == 0 ? run_colocated(keys, true) : run_small(keys, true);
    CHECK(run["requests.unfinished"] == 0);
    CHECK(run["cache.gpu_hit_rate"] > 0);
    CHECK(run["cache.hit_rate"] <= run["cache.ideal_hit_rate"] + 0.01);
  }
}

}  // namespace epsim::testing
