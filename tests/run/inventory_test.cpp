// Pools that share a stock of GPUs.

#include <fmt/format.h>

#include "core/random.hpp"
#include "run/named_pools.hpp"

namespace epsim::testing {
namespace {

constexpr const char* light_traffic = R"(
workload:
  mix:
    - {name: x, model: a, synthetic: {rate: 1, input: 200, output: 10}}
    - {name: y, model: b, synthetic: {rate: 1, input: 200, output: 10}}
)";

/// Up to six pools of up to three models and GPUs, with all that can move a request or a GPU.
class RandomFleet {
 public:
  explicit RandomFleet(int seed) : seed_(seed), random_(seed, "random fleet") {
    for (int model = 0; pools_.size() < 2 || (pools_.size() < 5 && model < 3 && chance(0.7));
         ++model)
      add_model(fmt::format("m{}", model));
  }

  std::string keys() {
    std::vector<std::string> stock;
    for (const auto& [gpu, least] : least_gpus_)
      stock.push_back(fmt::format("{}: {}", gpu,
                                  inventory[gpu] = least + 8 * static_cast<int>(random_.below(3))));
    return fmt::format(
        "seed: {}\nduration: 4min\npools: {{{}}}\nworkload: {{mix: [{}]}}\nclasses: {{m0-0: "
        "{{priority: {}}}}}\n"
        "admission: {{timeout: {}}}\ncache: {{host: {{capacity: {}}}, disk: {{capacity: "
        "{}}}}}\nprices: {{input_miss: 1, "
        "output: 2, fleet: {}}}\n"
        "fleet: {{inventory: {{{}}}}}\nfailures: {{node_mtbf: {}, detection: {}, events: [{{kind: "
        "gpu_loss, pool: p{}, at: +{}s}}]}}",
        seed_, fmt::join(pools_, ", "), fmt::join(mix_, ", "), random_.below(2),
        one_of({"none", "5s"}), one_of({"0", "1GB"}), one_of({"0", "0", "1TB"}),
        one_of({"rented", "owned"}), fmt::join(stock, ", "), one_of({"none", "20min"}),
        one_of({"0s", "5s"}), random_.below(pools_.size()), 10 + random_.below(200));
  }

  std::map<std::string, int> inventory;

 private:
  bool chance(double share) { return random_.uniform() < share; }
  std::string one_of(const std::vector<std::string>& choices) {
    return choices[random_.below(choices.size())];
  }

  void add_model(const std::string& name) {
    const bool is_dense = chance(0.5);
    const std::string model =
        fmt::format("model: {}.yaml, served_name: {}", is_dense ? "a" : "b", name);
    const auto add = [&](const char* role, const std::string& serves) {
      const char* const budget = role == std::string("decode") ? "" : ", tokens_per_gpu: 1024";
      if (pools_.size() < 6)
        add_pool(fmt::format("role: {}, {}, serves: {{{}}}{}", role, model, serves, budget),
                 is_dense);
    };
    const bool is_colocated = chance(0.5);
    add(is_colocated ? "colocated" : "prefill", "");
    if (!is_colocated) add("decode", "");
    while (pools_.size() < 6 && chance(0.55)) {
      const std::string role =
          is_colocated ? "colocated" : one_of({"colocated", "prefill", "decode"});
      add(role.c_str(),
          one_of({"", "", "min_input: 1500", "max_input: 400", fmt::format("class: {}-1", name)}));
    }
    for (int index = 0; index < 2; ++index) {
      mix_.push_back(
          fmt::format("{{name: {0}-{1}, model: {0}, synthetic: {{rate: {2}, input: {{mean: 700, "
                      "cv: 1.5, max: 12000}}, "
                      "output: {{mean: 80, cv: 1, max: 2000}}, {3}}}}}",
                      name, index, 1 + random_.below(8),
                      one_of({"", "conversations: {turn_gap: 5s, max_context: 16000}",
                              "conversations: {think_time: 2s, max_context: 16000}"})));
    }
  }

  void add_pool(const std::string& keys, bool is_dense) {
    const int gpus = is_dense ? 1 << random_.below(4) : 8;
    const std::string gpu = one_of({"small", "small", "fast", "third"});
    const int most = 1 + static_cast<int>(random_.below(3));
    const std::string units =
        one_of({std::to_string(most), "{autoscaler: {max: 6, cool_down: 1min}}",
                fmt::format("{{schedule: [{{from: +0, units: {0}}}, {{from: +{1}s, units: 1}}, "
                            "{{from: +3min, units: {0}}}]}}",
                            most, 20 + random_.below(90))});
    least_gpus_[gpu] += most * gpus;
    pools_.push_back(fmt::format(
        "p{}: {{{}, gpu: {}.yaml, gpus: {}, attention_tp: {}, ep: {}, units: {}, balancer: {}}}",
        pools_.size(), keys, gpu == "small" ? "gpu" : gpu, gpus, is_dense ? gpus : 1,
        is_dense ? 1 : gpus, units,
        one_of({"least_loaded", "round_robin", "cache_aware", "session"})));
  }

  int seed_;
  Random random_;
  std::vector<std::string> pools_;
  std::vector<std::string> mix_;
  std::map<std::string, int> least_gpus_;
};

}  // namespace

TEST_CASE("GPUs that one pool releases serve another once its weights are loaded") {
  const PoolsFolder folder;
  const SmallRun run = folder.run(std::string(light_traffic) + R"(
duration: 20min
fleet: {inventory: {small: 24}}
cache: {disk: {node_bandwidth: 50MB/s}}
pools:
  day: {model: a.yaml, gpus: 4, units: {schedule: [{from: +0, units: 4}, {from: +5min, units: 2}]}}
  night: {model: b.yaml, gpus: 8, units: {schedule: [{from: +0, units: 1}, {from: +5min, units: 2}]}}
)");
  CHECK(run["gpus.peak"] == 24);
  CHECK(run["inventory.small.mean"] == Approx(24));
  CHECK(run["pools.night.units.mean"] == Approx((5 + 2 * 15) / 20.0));
  const double weights_gb =
      epsim_json({"check", folder.dir / "pools.yaml"})["memory"]["pools"]["night"]["weights_gb"];
  const double up_at = 5 + (30 + 8 * weights_gb / 0.05) / 60;
  REQUIRE(up_at > 7);
  const std::vector<double>& serving = run.minutes.at("pools.night.units_serving");
  CHECK(serving.at(static_cast<std::size_t>(up_at)) == 1);
  CHECK(serving.at(static_cast<std::size_t>(up_at) + 1) == 2);
  CHECK(run["requests.completed"] == run["requests.arrived"]);
}

TEST_CASE("an autoscaler leaves the other pools their minimum and their schedule") {
  const PoolsFolder folder;
  const SmallRun run = folder.run(std::string(light_traffic) + R"(
duration: 12min
fleet: {inventory: {small: 32}}
pools:
  hungry: {model: a.yaml, gpus: 2, units: {autoscaler: {utilisation: 0.01}}}
  timed: {model: b.yaml, gpus: 8, units: {schedule: [{from: +0, units: 1}, {from: +6min, units: 3}]}}
)",
                                  {"workload.mix.0.scale=40"});
  CHECK(run["pools.hungry.units.peak"] == (32 - 8) / 2.0);
  CHECK(run.minutes.at("pools.timed.nodes").at(6) == 3);
  CHECK(run.minutes.at("pools.hungry.nodes").at(6) == 1);
  CHECK(run["gpus.peak"] == 32);
  CHECK(run.warns("the hungry autoscaler wanted more nodes"));
}

TEST_CASE("an inventory that cannot hold the minimum is refused with what is needed") {
  const PoolsFolder folder;
  const Path file = folder.scenario(std::string(light_traffic) + R"(
pools:
  x: {model: a.yaml, gpus: 2, units: {autoscaler: {min: 3}}}
  y: {model: b.yaml, gpus: 8, units: {schedule: [{from: +0, units: 1}, {from: +1h, units: 2}]}}
)");
  const auto check_with = [&](const std::string& inventory) {
    return run_epsim({"check", file, "--set", "fleet.inventory=" + inventory});
  };
  CHECK(check_with("{small: 22}").status == 0);
  CHECK_THAT(check_with("{small: 21}").err,
             Catch::Contains("it has 21 small GPUs, and at 01:00 the pools need at least 22 (3 x 2 "
                             "for x, 2 x 8 for y)"));
  CHECK_THAT(check_with("{h100: 64}").err, Catch::Contains("it has 0 small GPUs"));
  CHECK_THAT(check_with("{Small: 24, h100: 8}").err,
             Catch::Contains("fleet.inventory has 'h100', which no pool uses"));
}

TEST_CASE("the shipped inventory serves two daily cycles on fewer GPUs than fixed fleets need") {
  skip_if_sanitized("it simulates two days");
  const Json shared = epsim_json({"run", "shared-inventory"});
  CHECK(shared["slo"]["met"] == true);
  const Json fixed =
      epsim_json({"run", "shared-inventory", "--no-advice", "--set", "fleet.inventory=none",
                  "--set", "pools.assistant.units=7", "--set", "pools.summaries.units=12"});
  CHECK(fixed["gpus"]["peak"] > shared["inventory"]["h200"]["gpus"]);
  for (const Json& model : fixed["models"]) CHECK(model["slo"]["met"] == false);
}

// The program itself checks that requests, tokens, KV memory, GPU time and money add up.
TEST_CASE("advice asks for no more inventory than its instances need") {
  const PoolsFolder folder;
  const Path file = folder.scenario(R"(
pools: {busy: {model: a.yaml, gpus: 2}, calm: {model: b.yaml, ep: 8}}
fleet: {inventory: {small: 10}}
workload:
  mix:
    - {name: x, model: a, synthetic: {rate: 120, input: 900, output: 80}}
    - {name: y, model: b, synthetic: {rate: 1, input: 200, output: 10}})");
  const std::string tight = run_epsim({"run", file}).out;
  const std::size_t units = tight.find("pools.busy.units=");
  REQUIRE(units != std::string::npos);
  const int count = std::stoi(tight.substr(tight.find('=', units) + 1));
  CHECK_THAT(tight, Catch::Contains(fmt::format("fleet.inventory.small={}", 8 + 2 * count)));
  CHECK_THAT(run_epsim({"run", file, "--set", "fleet.inventory.small=200"}).out,
             Catch::Contains("pools.busy.units=") && !Catch::Contains("fleet.inventory"));
}

TEST_CASE("an owned fleet pays for a type of GPU that no pool uses") {
  const PoolsFolder folder;
  const std::string keys = R"(
pools: {only: {model: a.yaml, gpus: 2}}
fleet: {inventory: {small: 8, spare: 4}}
prices: {fleet: owned, gpu_hour: 3}
workload: {synthetic: {rate: 1, input: 200, output: 10}})";
  const SmallRun run = folder.run(keys);
  CHECK(run["money.cost"] == Approx((8 + 4) * 3 * 2 / 60.0));
  CHECK(run["inventory.spare.peak"] == 0);
  CHECK(folder.run(keys, {"prices.fleet=rented"})["money.cost"] == Approx(2 * 3 * 2 / 60.0));
}

TEST_CASE("random fleets of up to six pools keep every invariant") {
  const int seed = GENERATE(range(0, 24));
  RandomFleet fleet(seed);
  const std::string keys = fleet.keys();
  CAPTURE(keys);
  const PoolsFolder folder(/*small_memory=*/seed % 2 == 1);
  const SmallRun run = folder.run(keys);
  CHECK(run["requests.completed"] > 100);
  CHECK(run["requests.unfinished"] == 0);
  check_parts_add_up(run);
  for (const auto& [gpu, stock] : fleet.inventory)
    CHECK(run["inventory." + gpu + ".peak"] <= stock);
  if (seed % 6 == 0) CHECK(folder.run(keys).request_log == run.request_log);
}

}  // namespace epsim::testing
