#include <algorithm>
#include <catch2/catch.hpp>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>
#include <set>

#include "core/text.hpp"
#include "experts/eplb.hpp"
#include "experts/gate.hpp"
#include "experts/peak.hpp"
#include "model/sizes.hpp"
#include "support/support.hpp"

namespace epsim {
namespace {

Model v3() { return load_model(find_builtin_or_file(model_folder, "deepseek-v3")); }

ExpertRouting routed(int ep, const ExpertSettings& settings = {}, Seconds fitted_at = {},
                     Seconds now = {}) {
  return route_experts(v3(), lay_out(v3(), {ep, 1, ep}, true, {}, {}, 8), settings,
                       expert_popularity(v3(), settings, 1, fitted_at),
                       expert_popularity(v3(), settings, 1, now));
}

}  // namespace

TEST_CASE("EPLB replicates the hottest and packs the heaviest first") {
  // Expert 0 becomes three replicas of 30; with 40, 20 and 10 both GPUs get 80.
  const std::vector<double> load{90, 40, 20, 10};
  CHECK(place_experts(load, {.slots = 6, .gpus = 2}) == std::vector{1, 0, 3, 0, 0, 2});
}

TEST_CASE("EPLB agrees with DeepSeek's own") {
  int cases = 0;
  for (const std::string& line :
       split(read_file(testing::public_data("experts/eplb_cases.jsonl")), '\n')) {
    if (trimmed(line).empty()) continue;
    const Json given = Json::parse(line);
    const EplbShape shape{given["slots"], given["groups"], given["nodes"], given["gpus"]};
    for (std::size_t layer = 0; layer < given["logical_count"].size(); ++layer, ++cases) {
      const std::vector<double> load = given["logical_count"][layer];
      const std::vector<int> placement = place_experts(load, shape);
      std::vector<int> replicas(load.size());
      for (const int expert : placement) ++replicas[expert];
      std::vector<double> gpus(shape.gpus);
      for (int slot = 0; slot < shape.slots; ++slot)
        gpus[slot * shape.gpus / shape.slots] += load[placement[slot]] / replicas[placement[slot]];
      std::sort(gpus.begin(), gpus.end());
      std::vector<double> expected = given.at("sorted_gpu_loads").at(layer);
      std::sort(expected.begin(), expected.end());
      CHECK(replicas == given.at("replicas").at(layer).get<std::vector<int>>());
      CHECK_THAT(gpus, Catch::Approx(expected).epsilon(1e-4));
    }
  }
  CHECK(cases > 0);
}

TEST_CASE("a recorded load gives the published imbalance") {
  const ExpertSettings recorded{ExpertSettings::Load::recorded,
                                testing::public_data("experts/decode_in2000out100.json")};
  CHECK(routed(32, recorded).imbalance() == Approx(1.25).margin(0.01));
  CHECK(routed(72, recorded).imbalance() == Approx(1.03).margin(0.01));
  CHECK(routed(144, recorded).imbalance() == Approx(1.17).margin(0.01));
}

TEST_CASE("a load file may have rows for the dense layers") {
  const testing::TempDir dir;
  const auto load = [&](int zero_rows, int rows) {
    LoadMatrix counts(zero_rows, std::vector<double>(256));
    for (int row = 0; row < rows; ++row) counts.emplace_back(256, 1)[row] = 50;
    return expert_popularity(v3(),
                             {ExpertSettings::Load::recorded,
                              dir.write("l.json", Json{{"logical_count", counts}}.dump())},
                             1, {});
  };
  CHECK((load(3, 58) == load(0, 58)));
  LoadMatrix alternating;
  for (int layer = 0; layer < 48; ++layer) alternating.emplace_back(128, layer % 2);
  CHECK((expert_popularity(
             load_model(find_builtin_or_file(model_folder, "llama-4-maverick")),
             {ExpertSettings::Load::recorded, dir.write("m.json", Json(alternating).dump())}, 1,
             {}) == LoadMatrix(24, std::vector<double>(128, 1.0 / 128))));
  LoadMatrix dense_last(58, std::vector<double>(256, 1));
  dense_last.resize(61, std::vector<double>(256));
  const Path misplaced = dir.write("d.json", Json(dense_last).dump());
  CHECK_THAT(testing::refusal([&] {
               expert_popularity(v3(), {ExpertSettings::Load::recorded, misplaced}, 1, {});
             }),
             Catch::Contains("that layer is dense"));
  CHECK_THAT(testing::refusal([&] { load(0, 40); }), Catch::Contains("40 rows"));
  CHECK_THAT(testing::refusal([&] { load(4, 57); }), Catch::Contains("all zero"));
  for (const char* text : {"{}", "[[1, -2]]", "[[1], [1, 2]]", "[[[]]]", "7"}) {
    CHECK_THAT(testing::refusal([&] { read_logical_count(dir.write("l.json", text)); }),
               Catch::Contains("logical_count"));
  }
}

TEST_CASE("a load has as many rows as the checkpoint has layers") {
  const auto check = [](const char* name, int rows) {
    check_load_shape(LoadMatrix(rows, std::vector<double>(128, 1)),
                     load_model(find_builtin_or_file(model_folder, name)), "l.json");
  };
  CHECK_NOTHROW(check("nemotron-3-nano", 52));  // its num_hidden_layers
  CHECK_THROWS_AS(check("nemotron-3-nano", 53), InputError);
  CHECK_THROWS_AS(check("llama-4-maverick", 61), InputError);
}

TEST_CASE("a generated load has its skew at any time and goes stale") {
  const ExpertSettings drifting{.drift = hour};
  for (const Seconds now : {Seconds{}, 0.5 * hour, 20 * hour}) {
    const Skew skew = measure_skew(expert_popularity(v3(), drifting, 1, now), 8);
    CHECK(skew.experts == Approx(drifting.skew.experts).epsilon(0.12));
    CHECK(skew.groups == Approx(drifting.skew.groups).epsilon(0.2));
  }
  const ExpertRouting fresh = routed(144, drifting);
  const ExpertRouting stale = routed(144, drifting, {}, 10 * minute);
  CHECK(fresh.imbalance() < stale.imbalance());
  CHECK(stale.imbalance() < routed(144, drifting, {}, 3 * hour).imbalance());
  CHECK(moved_weights(v3(), fresh, stale) == Bytes{});
  const double moved =
      moved_weights(v3(), fresh, routed(144, drifting, day, day)) / expert_weights(v3());
  CHECK(moved == Approx(2 * 58).margin(1));  // nearly every slot of some GPU
}

TEST_CASE("sampled tokens obey the gate and give each GPU and node its share") {
  const ExpertRouting routing = routed(32, {.skew = {0.6, 0.42}});
  const TokenSampler sampler(routing, 0);
  constexpr int tokens = 20'000;
  Random random(1, "test");
  std::vector<double> copies(32);
  std::vector<double> reached(4);
  std::vector<int> slots(8);
  int lawful = 0;
  for (int token = 0; token < tokens; ++token) {
    sampler.sample(random, slots);
    std::set<int> experts;
    std::set<int> groups;
    std::set<int> nodes;
    for (const int slot : slots) {
      copies[slot / 9] += 1.0 / (8 * tokens);
      experts.insert(routing.layers[0].slot_experts[slot]);
      groups.insert(routing.layers[0].slot_experts[slot] / 32);
      nodes.insert(slot / 72);
    }
    for (const int node : nodes) reached[node] += 1.0 / tokens;
    lawful += experts.size() == 8 && groups.size() <= 4 ? 1 : 0;
  }
  CHECK(lawful == tokens);
  CHECK_THAT(copies, Catch::Approx(routing.gpu_shares(0)).epsilon(0.06));
  CHECK_THAT(reached, Catch::Approx(Gate(routing, 0).reach(72)).margin(0.015));
}

TEST_CASE("the expected peak matches order statistics") {
  // The largest of 128 normal draws lies 2.59 deviations above their mean.
  CHECK(PeakProfile(std::vector<double>(128, 1)).noise_factor(10'000) ==
        Approx(1.0259).margin(0.001));
  CHECK(PeakProfile({1, 0.1, 0.1}).noise_factor(100) == Approx(1).margin(0.005));
  // Of two Poisson counts of mean 1: 1 + (I0(2) + I1(2)) / e^2.
  CHECK(PeakProfile({1, 1}).noise_factor(1) == Approx(1.5238).margin(0.001));
  CHECK(PeakProfile({1, 1}).interpolated_noise_factor(1) == Approx(1.5238).margin(0.001));
  const PeakProfile many(std::vector<double>(128, 1));
  for (const double count : {0.3, 7.0, 23.0, 100.0, 5000.0})
    CHECK(many.interpolated_noise_factor(count) == Approx(many.noise_factor(count)).epsilon(0.005));
}

}  // namespace epsim
