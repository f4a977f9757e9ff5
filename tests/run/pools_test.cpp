// Fleets of named pools: who serves what, and that the parts of a result add up.

#include <fmt/format.h>

#include <numeric>

#include "config/yaml.hpp"
#include "core/text.hpp"
#include "run/named_pools.hpp"
#include "scenario/deployment.hpp"

namespace epsim::testing {
namespace {

constexpr const char* two_models = R"(
pools:
  first: {model: a.yaml, gpus: 2, units: 2}
  fill: {role: prefill, model: b.yaml, gpu: fast.yaml, ep: 8, units: 2}
  drain: {role: decode, model: b.yaml, gpu: fast.yaml, ep: 8}
warm_up: 1min
prices: {input_miss: 1, output: 3}
)";
constexpr const char* traffic_of_a =
    "{name: x, model: a, synthetic: {rate: 6, input: {mean: 900, cv: 1, max: 9000}, output: {mean: "
    "80, cv: 1}}}";
constexpr const char* traffic_of_b =
    "{name: y, model: b, synthetic: {rate: 9, input: {mean: 500, cv: 1, max: 9000}, output: {mean: "
    "80, cv: 1}, conversations: {turn_gap: 5s, max_context: 16000}}}";

}  // namespace

TEST_CASE("two models in one run give what their separate runs give") {
  const PoolsFolder folder;
  const auto run_of = [&](const std::string& mix, const std::vector<std::string>& overrides) {
    return folder.run(fmt::format("{}workload: {{mix: [{}]}}", two_models, mix), overrides);
  };
  const SmallRun both = run_of(fmt::format("{}, {}", traffic_of_a, traffic_of_b), {});
  const SmallRun only_a = run_of(traffic_of_a, {"pools.fill=none", "pools.drain=none"});
  const SmallRun only_b = run_of(traffic_of_b, {"pools.first=none"});
  for (const auto& [model, alone] : {std::pair{"a", &only_a}, {"b", &only_b}}) {
    for (const char* field :
         {"requests.completed", "tokens.input", "tokens.cache_hit", "tokens.output", "ttft_ms.mean",
          "ttft_ms.p99", "tpot_ms.mean", "tpot_ms.p99", "itl_ms.p99", "slo.attainment", "gpus.peak",
          "money.cost", "money.revenue", "cache.hit_rate", "money.prefill_part_per_million_input",
          "throughput.tokens_per_s_per_gpu"}) {
      CAPTURE(model, field);
      CHECK(both[fmt::format("models.{}.{}", model, field)] ==
            Approx((*alone)[field]).epsilon(1e-3));
    }
  }
  CHECK(only_b["cache.hit_rate"] > 0.1);
  for (const char* field : {"requests.arrived", "money.cost", "money.revenue"})
    CHECK(both[field] == Approx(only_a[field] + only_b[field]));
  check_parts_add_up(both);
}

TEST_CASE("a model does not pay for the backlog of another") {
  const PoolsFolder folder;
  const std::string keys =
      fmt::format("{}workload: {{mix: [{}, {}]}}", two_models, traffic_of_a, traffic_of_b);
  const SmallRun run = folder.run(keys, {"workload.mix.0.scale=60"});
  const SmallRun calm = folder.run(keys);
  CHECK(run["models.a.duration_s"] > 1.5 * 120);
  CHECK(run["duration_s"] == run["models.a.duration_s"]);
  CHECK(run["models.b.duration_s"] == 120);
  for (const char* field : {"models.b.money.cost", "models.b.money.revenue", "pools.drain.cost",
                            "models.b.throughput.tokens_per_s_per_gpu"})
    CHECK(run[field] == Approx(calm[field]));
  check_parts_add_up(run);
}

TEST_CASE("a named pool gives what the same pool gives in its short form") {
  const PoolsFolder folder;
  const std::string rest =
      "model: b.yaml\nworkload: {synthetic: {rate: 5, input: 700, output: 60}}\n";
  const SmallRun named =
      folder.run(rest + "pools: {d: {role: decode, ep: 8}, p: {role: prefill, ep: 8}}");
  const SmallRun brief = folder.run(rest + "prefill: {ep: 8}\ndecode: {ep: 8}");
  for (const char* field : {"ttft_ms", "tpot_ms", "money", "throughput"})
    CHECK(named.summary[field] == brief.summary[field]);
  CHECK(named.summary["pools"]["d"] == brief.summary["pools"]["decode"]);
  CHECK(named["pools.p.steps"] == brief["prefill.steps"]);
}

TEST_CASE("a request goes to the pools whose serves it matches or else to those with none") {
  const PoolsFolder folder;
  folder.dir.write("log.csv", R"(arrival_s,input_tokens,output_tokens,class,Model
0,100,5,free,a
1,1999,5,free,A
2,2000,5,free,org/A
3,3000,5,free,a
4,3001,5,free,a
5,100,5,paid,a
6,100,5,free,big
7,5000,5,free,big
8,100,1,free,big
)");
  const SmallRun run = folder.run(R"(
workload: {trace: log.csv}
pools:
  rest: {model: a.yaml, gpus: 1}
  long: {model: a.yaml, gpus: 2, serves: {min_input: 2000, max_input: 3000}}
  gold: {model: a.yaml, gpus: 1, serves: {class: paid}}
  p: {role: prefill, model: b.yaml, served_name: big, ep: 8}
  d: {role: decode, model: b.yaml, served_name: big, ep: 8}
  wide: {role: decode, model: b.yaml, served_name: big, ep: 8, serves: {min_input: 4000}}
)");
  CHECK(ways_taken(run) == std::vector<std::string>{"a,rest,rest", "a,rest,rest", "a,long,long",
                                                    "a,long,long", "a,rest,rest", "a,gold,gold",
                                                    "big,p,d", "big,p,wide", "big,p,"});
  CHECK(run["pools.p.requests.completed"] == 3);
  CHECK(run["pools.wide.tokens.input"] == 5000);
  CHECK(run["models.a.requests.completed"] == 6);
}

TEST_CASE("two pools of one model share its requests by their size") {
  const PoolsFolder folder;
  const std::string rest =
      "model: a.yaml\nworkload: {synthetic: {rate: 24, input: {mean: 900, cv: 1, max: 9000}, "
      "output: 80}}\n";
  const SmallRun split =
      folder.run(rest + "pools: {few: {gpus: 2, units: 2}, many: {gpus: 2, units: 6}}");
  const SmallRun joint = folder.run(rest + "colocated: {gpus: 2, units: 8}");
  CHECK(split["pools.many.requests.arrived"] / split["requests.arrived"] ==
        Approx(0.75).margin(0.03));
  CHECK(split["e2e_ms.mean"] == Approx(joint["e2e_ms.mean"]).epsilon(0.02));
}

TEST_CASE("a request goes to a pool that can hold it and a session stays with its pool") {
  const PoolsFolder folder;
  const SmallRun lengths = folder.run(
      "model: a.yaml\npools: {narrow: {gpus: 2, max_model_len: 1000}, broad: {gpus: 1, "
      "max_model_len: 3000}}",
      {trace_of(folder.dir, "0,100,5\n10,2000,5\n20,4000,5\n")});
  CHECK(ways_taken(lengths) ==
        std::vector<std::string>{"a,narrow,narrow", "a,broad,broad", "a,narrow,narrow"});
  CHECK(lengths["incidents.too_long"] == 1);

  const SmallRun agents = folder.run(R"(
model: a.yaml
pools: {left: {gpus: 2}, right: {gpus: 2}}
workload: {synthetic: {rate: 4, input: 300, output: 40, conversations: {think_time: 2s, max_context: 16000}}}
)");
  CHECK(agents["pools.right.requests.arrived"] > 0.2 * agents["requests.arrived"]);
  CHECK(agents["cache.hit_rate"] == Approx(agents["cache.ideal_hit_rate"]).epsilon(0.02));
}

TEST_CASE("when a pool is lost its requests go to another of the model") {
  const PoolsFolder folder;
  const std::string rest = R"(
model: b.yaml
workload: {synthetic: {rate: 4, input: 700, output: 60}}
failures: {spares: 0, events: [{kind: node_loss, pool: lost, at: +30s}]}
)";
  for (const std::string pools :
       {"{lost: {gpus: 8}, kept: {gpus: 8}}",
        "{lost: {role: prefill, ep: 8}, kept: {role: prefill, ep: 8}, d: {role: decode, ep: 8}}",
        "{p: {role: prefill, ep: 8}, lost: {role: decode, ep: 8}, kept: {role: decode, ep: 8}}"}) {
    CAPTURE(pools);
    const SmallRun run = folder.run(fmt::format("{}pools: {}", rest, pools));
    CHECK(run["pools.lost.incidents.unit_losses"] == 1);
    CHECK(run["pools.kept.incidents.unit_losses"] == 0);
    CHECK(run["requests.completed"] == run["requests.arrived"]);
    CHECK(run.minutes.at("pools.lost.completed").at(1) == 0);
  }
}

TEST_CASE("each pool loses nodes at its own rate") {
  const PoolsFolder folder;
  const SmallRun run = folder.run(R"(
model: a.yaml
workload: {synthetic: {rate: 0.01, input: 100, output: 2}}
failures: {node_mtbf: 8h}
pools: {frail: {gpus: 8, units: 4, node_mtbf: 2h}, usual: {gpus: 8, units: 4}}
)",
                                  {"duration=200h"});
  // Poisson counts of 400 and 100, within three standard deviations.
  CHECK(run["pools.frail.incidents.unit_losses"] == Approx(400).margin(60));
  CHECK(run["pools.usual.incidents.unit_losses"] == Approx(100).margin(30));
}

TEST_CASE("a small model that misses or is overloaded is not hidden by a large one") {
  const PoolsFolder folder;
  const Path file = folder.scenario(R"(
pools: {large: {model: a.yaml, gpus: 2, units: 8}, small: {model: b.yaml, gpus: 1}}
slo: {ttft: 3s, tpot: 1s, attainment: 0.9}
workload:
  mix:
    - {name: x, model: a, synthetic: {rate: 90, input: 100, output: 5}}
    - {name: y, model: b, synthetic: {rate: 5, input: 6000, output: 5}}
)");
  const Json run = epsim_json({"run", file});
  CHECK(run["slo"]["attainment"] > 0.9);
  CHECK(run["slo"]["met"] == false);
  CHECK(run["models"]["a"]["slo"]["met"] == true);
  CHECK(run["pools"]["large"]["overloaded"] == false);
  CHECK(run["pools"]["small"]["overloaded"] == true);
  CHECK_THAT(run["models"]["b"]["limit"]["explanation"], Catch::StartsWith("in small, "));

  std::vector<std::string> again = {"run", file};
  for (const std::string assignment : run["limit"].at("advice")["set"]) {
    CHECK_THAT(assignment, Catch::StartsWith("pools.small."));
    again.insert(again.end(), {"--set", assignment});
  }
  CHECK(epsim_json(again)["slo"]["met"] == true);
}

TEST_CASE("a pool for long prompts keeps the p99 TTFT of the others") {
  skip_if_sanitized("it simulates three fleets for half an hour");
  const auto chat_p99 = [](const std::vector<std::string>& overrides) {
    return run_with_files("long-prompt-pool", overrides)["classes.chat.ttft_ms.p99"];
  };
  const double undisturbed = chat_p99({"workload.mix.1.scale=1e-6"});
  CHECK(chat_p99({}) < 1.05 * undisturbed);
  // The same GPUs in one pool.
  CHECK(chat_p99({"pools.long=none", "pools.short.units=4"}) > 2 * undisturbed);
}

TEST_CASE("named pools run alike on both engines and on a platform file of three GPUs") {
  const PoolsFolder folder;
  const std::string keys = R"(
model: b.yaml
pools:
  one: {model: a.yaml, gpu: third.yaml, gpus: 2}
  fill: {role: prefill, gpu: fast.yaml, ep: 8}
  drain: {role: decode, gpu: gpu.yaml, ep: 8}
workload:
  mix:
    - {name: x, model: a, synthetic: {requests: 6, rate: 1, input: 500, output: 4}}
    - {name: y, synthetic: {requests: 6, rate: 1, input: 500, output: 4}}
)";
  const SmallRun built = folder.run(keys);
  const std::string site = folder.dir / "site.xml";
  epsim_json({"platform", "--gpu",
              fmt::format("{0}/gpu.yaml,{0}/third.yaml,{0}/fast.yaml", (folder.dir / "").string()),
              "--nodes", "1,2,1", "--out", site});
  const SmallRun on_file = folder.run(keys, {"platform=" + site});
  const SmallRun on_messages =
      run_with_files(folder.scenario(keys), {"platform=" + site}, {"--engine", "messages"});
  for (const char* field : {"models.a.e2e_ms.mean", "models.b.e2e_ms.mean"}) {
    CHECK(on_file[field] == Approx(built[field]).epsilon(0.001));
    CHECK(on_messages[field] == Approx(built[field]).epsilon(0.05));
  }
  CHECK(on_file.summary["pools"]["one"]["gpu"] == "third");
  CHECK_THAT(run_epsim({"check", folder.scenario(keys), "--set", "platform=" + site, "--set",
                        "pools.one.gpu=h200"})
                 .err,
             Catch::Contains("the platform file has no h200"));
}

TEST_CASE("a result's scenario and a generated trace give the same run again") {
  const PoolsFolder folder;
  const Path file = folder.scenario(
      fmt::format("{}workload: {{mix: [{}, {}]}}", two_models, traffic_of_a, traffic_of_b));
  const Json first = epsim_json({"run", file, "--set", "warm_up=0s", "--out", folder.dir / "out"});
  CHECK(epsim_json({"run", folder.dir / "out/scenario.yaml"}) == first);
  const std::string trace = folder.dir / GENERATE("made.csv", "made.jsonl");
  epsim_json({"trace", "generate", file, "--out", trace});
  const Json replayed =
      epsim_json({"run", file, "--set", "warm_up=0s", "--set", "workload={trace: " + trace + "}"});
  for (const char* model : {"a", "b"})
    CHECK(replayed["models"][model]["ttft_ms"] == first["models"][model]["ttft_ms"]);
}

TEST_CASE("a pool that is full or busy with prompts is passed over") {
  const PoolsFolder folder;
  const std::string keys = R"(
model: a.yaml
pools: {large: {gpus: 2, units: 3}}
workload: {synthetic: {rate: 12, input: 1500, output: 300}})";
  const double alone = folder.run(keys)["ttft_ms.p99"];
  // More GPUs must not make the first token later, but for the time to move the KV.
  CHECK(folder.run(keys, {"pools.tight={gpus: 2, max_batch: 2}"})["ttft_ms.p99"] < 1.1 * alone);
  const SmallRun mixed =
      folder.run(keys, {"pools.p={role: prefill, gpus: 2}", "pools.d={role: decode, gpus: 2}"});
  CHECK(mixed["stages_ms.queue"] < folder.run(keys)["stages_ms.queue"]);
  CHECK(mixed["pools.p.requests.arrived"] > 0.1 * mixed["requests.arrived"]);
}

TEST_CASE("prompts with and without hash ids share a cache in GPU memory") {
  const PoolsFolder folder;
  const SmallRun run =
      folder.run(fmt::format("{}workload: {{mix: [{}, {}]}}",
                             "pools: {x: {model: a.yaml, gpus: 2}, y: {model: b.yaml, ep: 8}}\n",
                             traffic_of_a, traffic_of_b),
                 {"cache={host: {capacity: 0}, disk: {capacity: 0}}"});
  CHECK(run["models.a.cache.hit_rate"] == 0);
  CHECK(run["models.b.cache.hit_rate"] > 0.1);
}

TEST_CASE("a step is of the pool that is named") {
  const PoolsFolder folder;
  const std::vector<std::string> step = {
      "step",      folder.scenario("model: a.yaml\npools: {x: {gpus: 1}, y: {gpus: 4}}"),
      "--phase",   "decode",
      "--batch",   "1",
      "--context", "100"};
  CHECK_THAT(run_epsim(step).err, Catch::Contains("--pool"));
  std::vector<std::string> named = step;
  named.insert(named.end(), {"--pool", "y"});
  std::vector<std::string> alone = step;
  alone.insert(alone.end(), {"--set", "pools.x=none"});
  CHECK(epsim_json(named) == epsim_json(alone));
}

}  // namespace epsim::testing
