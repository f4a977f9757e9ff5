#include "analysis/plan/options.hpp"

#include <catch2/catch.hpp>
#include <set>

#include "analysis/plan/variants.hpp"
#include "config/yaml.hpp"

using namespace epsim;

namespace {

Scenario with_traffic(const std::string& keys) {
  return read_scenario(parse_yaml(
      "workload: {synthetic: {rate: 20, duration: 10s, input: 3000, output: 200}}\n" + keys,
      "s.yaml"));
}

std::set<std::string> layouts_of(const std::string& keys, Role role, int gpus) {
  std::vector<std::string> warnings;
  const Scenario scenario = with_traffic(keys);
  const Demand demand = measure_demand(scenario);
  const PoolMenu menu(scenario, role, {}, demand, warnings);
  std::set<std::string> names;
  for (const std::vector<InstanceOption>& size : menu.layouts()) {
    for (const InstanceOption& option : size) {
      if (option.gpus == gpus) names.insert(parallelism_text(option));
    }
  }
  return names;
}

/// The options of the smallest size.
std::vector<InstanceOption> options_of(const std::string& keys, Role role) {
  std::vector<std::string> warnings;
  const Scenario scenario = with_traffic(keys);
  return PoolMenu(scenario, role, {}, measure_demand(scenario), warnings).survey(0).options;
}

template <class T>
std::set<T> values_of(const std::vector<InstanceOption>& options, T InstanceOption::*setting) {
  std::set<T> values;
  for (const InstanceOption& option : options) values.insert(option.*setting);
  return values;
}

using Names = std::set<std::string>;

}  // namespace

TEST_CASE("a plan avoids EP sizes that the all-to-all lacks unless they are asked for") {
  const Scenario scenario = with_traffic("prefill: {ep: 40}");
  std::vector<std::string> warnings;
  const auto sizes = [&](Role pool, const OptionLimits& limits) {
    std::set<int> found;
    const Demand demand;
    const PoolMenu menu(scenario, pool, limits, demand, warnings);
    for (const std::vector<InstanceOption>& size : menu.layouts()) found.insert(size.front().ep);
    return found;
  };
  CHECK(sizes(Role::prefill, {}) == std::set{16, 24, 32, 64, 128, 144});
  CHECK(sizes(Role::decode, {}).contains(40));
  CHECK(warnings.empty());
  CHECK(sizes(Role::prefill, {.ep = {40}}) == std::set{40});
  REQUIRE(warnings.size() == 1);
  CHECK_THAT(warnings[0], Catch::StartsWith("prefill.ep is 40"));
}

TEST_CASE("the layouts searched are those that the scenario leaves open and the engine runs") {
  const std::string on_b200 = "platform: b200\nmodel: deepseek-r1\n";
  CHECK(layouts_of(on_b200 + "software: trtllm\ncolocated: {}", Role::colocated, 8) ==
        Names{"TP8", "TP8 EP8", "DP8", "EP8"});
  CHECK(layouts_of(on_b200 + "software: sglang\ncolocated: {}", Role::colocated, 8)
            .contains("TP2 DP4 EP8"));
  CHECK(layouts_of(on_b200 + "colocated: {attention_tp: 8}", Role::colocated, 8) ==
        Names{"TP8", "TP8 EP8"});
  CHECK(layouts_of(on_b200 + "colocated: {attention_tp: 8, ep: 1}", Role::colocated, 8) ==
        Names{"TP8"});
  CHECK(layouts_of(on_b200 + "colocated: {gpus: 16}", Role::colocated, 8).empty());
  CHECK(layouts_of(on_b200 + "decode: {ep: 32, attention_tp: 1}", Role::decode, 8) == Names{"EP8"});
  CHECK(layouts_of("model: llama-3.3-70b", Role::decode, 4) == Names{"TP4"});

  // Its experts are 1,536 wide, which makes three FP8 blocks for each of 4 GPUs and 1.5 for 8.
  const std::string narrow = "platform: h200\nmodel: minimax-m2.5\ncolocated: {}";
  CHECK(layouts_of(narrow, Role::colocated, 4).contains("TP4"));
  CHECK_FALSE(layouts_of(narrow, Role::colocated, 8).contains("TP8"));
}

TEST_CASE("the size that an instance has by default does not narrow the search") {
  // 66 GB of weights need two GPUs of 48 GB.
  const std::string small = "platform: l40s\nmodel: qwen3-32b\n";
  for (const Role role : all_roles) {
    const std::string keys = small + role_name(role) + ": {}";
    CHECK(layouts_of(keys, role, 1).empty());
    for (const int gpus : {2, 4, 8})
      CHECK(layouts_of(keys, role, gpus).contains("TP" + std::to_string(gpus)));
  }
  CHECK(layouts_of(small + "colocated: {gpus: 4}", Role::colocated, 2).empty());
}

TEST_CASE("a stated setting is kept and speculation is deepened only where it is on") {
  const std::vector<InstanceOption> open =
      options_of("decode: {mtp: {draft_tokens: 1}}", Role::decode);
  CHECK(values_of(open, &InstanceOption::draft_tokens) == std::set{1, 2, 3});
  CHECK(values_of(open, &InstanceOption::overlap).contains(Overlap::fastest));
  const std::vector<InstanceOption> stated =
      options_of("platform: h200\ndecode: {overlap: false, redundant_experts: 20, max_batch: 9}",
                 Role::decode);
  CHECK(values_of(stated, &InstanceOption::draft_tokens) == std::set{0});
  CHECK(values_of(stated, &InstanceOption::overlap) == std::set{Overlap::none});
  CHECK(values_of(stated, &InstanceOption::max_batch) == std::set{0});
  for (const InstanceOption& option : stated)
    CHECK(option.redundant_experts == (option.ep == 8 ? 24 : 0));
}

TEST_CASE("token budgets hold a batch and where prompts are not cut a whole prompt") {
  const std::string keys = "model: llama-3.3-70b\nplatform: b200\ncolocated: {}\nsoftware: ";
  const std::vector<InstanceOption> cutting = options_of(keys + "vllm", Role::colocated);
  CHECK(values_of(cutting, &InstanceOption::token_budget).contains(512));
  for (const InstanceOption& option : cutting)
    CHECK(option.limits.max_batch <= option.limits.token_budget);
  for (const InstanceOption& option : options_of(keys + "trtllm", Role::colocated))
    CHECK((option.mixes_chunks || option.limits.token_budget >= 3000));
}

TEST_CASE("the other mode keeps speculation and the balancer and failures") {
  const Scenario colocated = in_mode(with_traffic(R"(
prefill: {balancer: cache_aware}
decode: {mtp: {draft_tokens: 2, acceptance: 0.5}}
failures: {events: [{kind: node_loss, pool: prefill, at: +1s}]})"),
                                     Mode::colocated);
  REQUIRE(colocated.is_colocated());
  CHECK(colocated.failures.events[0].pool == "colocated");
  const Scenario again = in_mode(colocated, Mode::disaggregated);
  CHECK(again.pools[0].balancer == PolicyChoice{"cache_aware"});
  CHECK(again.pools[0].mtp.draft_tokens == 0);
  CHECK(again.pools[1].mtp.tokens_per_step() == 1.75);
}

TEST_CASE("a depth of speculation that the model lacks is not dropped in silence") {
  const auto warnings_of = [](const std::string& model) {
    std::vector<std::string> warnings;
    const Demand demand;
    const PoolMenu menu(with_traffic("platform: h200\ncolocated: {gpus: 8}\nmodel: " + model),
                        Role::colocated, {.draft_tokens = {0, 2}}, demand, warnings);
    return warnings;
  };
  CHECK(warnings_of("deepseek-v3").empty());
  CHECK_THAT(warnings_of("llama-3.3-70b").at(0), Catch::Contains("has no MTP layer"));
}

TEST_CASE("a plan says what it does not keep of the scenario's pools") {
  const Scenario scenario = with_traffic(R"(
prefill: {ep: 16, gpu: h100, balancer: round_robin, units: 2}
decode: {overlap: auto, gpu: h200, units: {schedule: [{from: +0, units: 1}, {from: +5s, units: 2}]}})");
  CHECK(left_behind(scenario, {}).size() == 1);
  const std::vector<std::string> notes = left_behind(scenario, {Mode::colocated});
  REQUIRE(notes.size() == 2);
  CHECK_THAT(notes[0], Catch::StartsWith("decode.units varies"));
  CHECK_THAT(notes[1], Catch::EndsWith("inherit prefill.ep, prefill.gpu, decode.overlap"));
}

TEST_CASE("a point of the frontier has a batch limit that allows it") {
  std::vector<std::string> warnings;
  const Scenario scenario = read_scenario(parse_yaml(R"(
model: gpt-oss-120b
platform: b200
software: vllm
workload: {synthetic: {rate: 20, duration: 10s, input: 50, output: 200}}
colocated: {gpus: 1})",
                                                     "s.yaml"));
  const SizeSurvey survey =
      PoolMenu(scenario, Role::colocated, {}, measure_demand(scenario), warnings).survey(0);
  REQUIRE(survey.points.back().batch > survey.points.front().option.limits.max_batch);
  for (const OperatingPoint& point : survey.points)
    CHECK(point.batch <= point.option.limits.max_batch);
}
