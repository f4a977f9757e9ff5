#include <algorithm>
#include <catch2/catch.hpp>

#include "instances.hpp"
#include "step/calibrated_range.hpp"
#include "support/support.hpp"

namespace epsim {
namespace {

using testing::TestInstance;

/// Every stage of every layer, one after another, for a load that is the same on all GPUs.
double whole_graph_ms(const TestInstance& unit, int batch, int context) {
  const InstanceDesign& design = unit.design;
  const StepLoad load = unit.load(batch, context);
  const Execution execution = unit.model().execution(load);
  const StageCosts costs(design, execution);
  const ImbalanceBands bands(design, execution.movement, unit.fabric, unit.routing);
  const auto duration = [&](const Stage& stage) {
    const double tokens = costs.routed_tokens(stage, load.peak);
    if (!stage.is_collective()) return costs.time(stage, load.peak, bands.mean_gpu(tokens));
    if (stage.is_exchange()) {
      const CollectiveRates& rates = bands.rates(stage.kind);
      return rates.latency + tokens * rates.added_latency.per_token +
             bands.busiest_link(0, stage.kind, tokens);
    }
    const Collective collective = collective_of(design, execution.movement, stage.kind);
    const CollectiveRates rates =
        LinkLoads(unit.fabric, collective)
            .rates(unit.fabric, std::vector<double>(collective.targets(unit.fabric), 1), 1);
    return rates.latency + tokens * (rates.added_latency.per_token + rates.busiest);
  };
  const StageGraph graph = build_stage_graph(design.model, design.layout, execution);
  std::vector<Seconds> finish;
  for (const Stage& stage : graph.stages) {
    Seconds start;
    for (const int earlier : stage.after) {
      if (earlier != step_start) start = std::max(start, finish.at(earlier));
    }
    finish.push_back(start + duration(stage));
  }
  return finish.back() / millisecond;
}

}  // namespace

TEST_CASE("two layers and their period give the whole graph's time") {
  for (const std::string overlap : {"true", "false", "shared_expert"}) {
    const TestInstance prefill(Role::prefill, "overlap: " + overlap);
    const TestInstance decode(
        Role::decode,
        "{ep: 32, attention_tp: 2, mtp: {draft_tokens: 3}, overlap: " + overlap + "}");
    for (const int batch : {4, 256}) {
      CHECK(prefill.step_ms(64 * batch, 512) ==
            Approx(whole_graph_ms(prefill, 64 * batch, 512)).epsilon(0.003));
      CHECK(decode.step_ms(batch, 3000) ==
            Approx(whole_graph_ms(decode, batch, 3000)).epsilon(0.003));
    }
  }
}

TEST_CASE("a low-latency exchange takes its bytes over the NIC's rate") {
  const TestInstance unit(Role::decode, "{ep: 32, overlap: false}");
  const ExchangeFit fit =
      unit.design.software.fits.kernels.exchange(ExchangeKind::low_latency, true);
  const double transfer_us = 128 * 8 * 7408 * (31.0 / 32) / (50e3 * fit.nic);
  CHECK(unit.explain(128, 100).layer_dispatch / microsecond ==
        Approx(fit.latency / microsecond + 3.7 + transfer_us).epsilon(1e-3));
}

TEST_CASE("a prefill token goes once to each node of its groups") {
  const TestInstance unit(Role::prefill, "redundant_experts: 0");
  // A node has 2 of the 8 groups, and 15 of the 70 sets of four groups miss both.
  CHECK(copies_per_token(unit.routing, 0, true, 8).back() == Approx(55.0 / 70).epsilon(1e-3));
}

TEST_CASE("EPLB and overlap each make a busy step faster") {
  for (const Role role : {Role::prefill, Role::decode}) {
    const int batch = role == Role::prefill ? 16384 : 128;
    const double usual = TestInstance(role, "ep: 64", "load: typical").step_ms(batch, 4096);
    CHECK(TestInstance(role, "ep: 64").step_ms(batch, 4096) < usual);
    CHECK(TestInstance(role, "ep: 64", "eplb: false").step_ms(batch, 4096) > 1.05 * usual);
    CHECK(TestInstance(role, "{ep: 64, overlap: false}", "load: typical").step_ms(batch, 4096) >
          1.05 * usual);
  }
}

TEST_CASE("auto takes the fastest schedule") {
  const TestInstance automatic(Role::decode, "{ep: 32, overlap: auto}");
  const TestInstance split_batch(Role::decode, "ep: 32");
  const TestInstance shared(Role::decode, "{ep: 32, overlap: shared_expert}");
  CHECK(automatic.step_ms(8, 2000) == shared.step_ms(8, 2000));
  CHECK(shared.step_ms(8, 2000) < split_batch.step_ms(8, 2000));
  CHECK(automatic.step_ms(256, 2000) == split_batch.step_ms(256, 2000));
}

TEST_CASE("one slow part slows the whole unit") {
  TestInstance unit(Role::decode, "{ep: 32, overlap: false}");
  const StepBreakdown healthy = unit.explain(128, 4096);
  TestInstance slow_nic = unit;
  slow_nic.fabric.links[2 * 32].bandwidth = 5 * gigabyte_per_s;
  CHECK(slow_nic.explain(128, 4096).layer_dispatch > 7 * healthy.layer_dispatch);
  CHECK_THAT(slow_nic.explain(128, 4096).limit, Catch::Contains("NIC bandwidth"));
  TestInstance slow_gpu = unit;
  slow_gpu.fabric.gpu_speed[5] = 0.5;
  CHECK(slow_gpu.explain(128, 4096).layer_time(Category::attention) /
            healthy.layer_time(Category::attention) ==
        Approx(2).epsilon(1e-4));
  unit.design.software.slowdown = 1.1;
  CHECK(unit.explain(128, 4096).step / healthy.step == Approx(1.1).epsilon(1e-4));
}

TEST_CASE("the busiest rank sets the pace of an uneven step") {
  const TestInstance unit(Role::prefill, "{}", "load: typical");
  StepModel model = unit.model();
  const StepLoad full = unit.load(16384, 16384);
  const RankBatch& one = full.peak;
  const StepLoad lone{one, one.over(32)};
  CHECK(model.time(lone) < model.time(full));
  CHECK(model.time(lone) > 61 * one.prefill.pairs * marginal_rates(unit.design).per_pair);
}

TEST_CASE("times grow with the batch and add up whatever was asked before") {
  const std::string name = GENERATE("deepseek-v3", "kimi-k2", "qwen3-235b");
  const TestInstance unit(Role::decode, "ep: 48", "load: typical", "sglang-2025-05", "h20", name);
  StepModel model = unit.model();
  Seconds previous;
  for (const int batch : {2, 7, 33, 100, 333, 2000}) {
    const StepBreakdown step = model.explain(unit.load(batch, 3000));
    Seconds total;
    for (const StepPart& part : step.parts) total += part.time;
    CHECK(total / step.step == Approx(1).epsilon(1e-4));
    CHECK(step.step > previous);
    previous = step.step;
  }
  CHECK(unit.explain(2000, 3000).step == previous);
}

TEST_CASE("weights that do not fit name an EP size that does") {
  CHECK_THAT(testing::refusal([] { TestInstance(Role::decode, "ep: 8"); }),
             Catch::Contains("do not fit") && Catch::Contains("raise ep to 16"));
}

TEST_CASE("only use far outside the measurements is warned of") {
  const TestInstance unit(Role::decode, "ep: 32");
  CHECK(calibration_warnings(unit.design, unit.load(128, 5000)).empty());
  CHECK(calibration_warnings(unit.design, unit.load(5000, 100)).size() == 1);
}

}  // namespace epsim
