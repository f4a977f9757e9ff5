#include <rapidcheck.h>

#include <catch2/catch.hpp>
#include <map>
#include <numeric>

#include "engine/messages/collective_run.hpp"
#include "engine/messages/trace_totals.hpp"
#include "results/messages_step.hpp"
#include "step/flat_fabric.hpp"
#include "support/support.hpp"

using namespace epsim;

namespace {

Scenario scenario_with(const std::vector<std::string>& overrides) {
  const testing::TempDir folder;
  return load_scenario(folder.write("unit.yaml", "version: 1\n"), overrides);
}

/// The bytes of a whole step on the links whose names start and end so.
double carried(const StepTrace& trace, const char* kind, const char* direction) {
  Bytes total;
  for (const LinkUse& use : trace.links) {
    if (use.name.starts_with(kind) && use.name.ends_with(direction)) total += use.bytes;
  }
  return total.value;
}

StepTrace trace_of(const std::vector<std::string>& overrides, const StepQuery& query,
                   FlowMode flows) {
  const LoneInstance unit(scenario_with(overrides), role_for(query.phase));
  StepResult result = time_step(unit, query);
  return retime_on_messages(unit, result, {flows, 2}, 1).trace.slowest();
}

/// 64 requests on each of 16 GPUs, 8 copies of each, of which one in 16 stays on its GPU.
void check_decode_bytes(const std::string& load, FlowMode flows, double tolerance) {
  const StepTrace trace =
      trace_of({"decode.ep=16", "experts.load=" + load}, {Phase::decode, 64, 1000}, flows);
  const double sent = carried(trace, "N", "out");
  CHECK(sent == Approx(58 * 16 * 64 * 8 * (15.0 / 16) * (7408 + 14336)).epsilon(tolerance));
  CHECK(carried(trace, "NIC", "in") == Approx(carried(trace, "NIC", "out")));
  CHECK(carried(trace, "NVLink", "in") == Approx(carried(trace, "NVLink", "out")));
  for (std::size_t stage = 0; stage < trace.stages().size(); ++stage) {
    if (trace.stages()[stage].kind != StageKind::experts) continue;
    double rows = 0;
    for (const GpuTrace& gpu : trace.gpus) rows += gpu.stages[stage].experts.rows;
    CHECK(rows == Approx(16 * 32 * 8));
  }
}

/// When GPU 0's 15 MB, a megabyte for each other GPU, have arrived, while a transfer of the same
/// route latency also leaves its NIC.
Seconds exchange_beside_a_transfer(FlowMode mode) {
  const LoneInstance unit(scenario_with({"decode.ep=16"}), Role::decode);
  prepare_flows();
  const InstancePorts ports(unit.platform, unit.gpus);
  const Wiring wiring(ports, unit.fabric);
  std::vector<Alarm> alarms(16);
  const Packing packing(unit.fabric, wiring, mode,
                        {.nvlink_within_node = false, .group = 16, .copy_size = megabyte}, {0, 16});
  std::vector<double> copies(16UL * 16);
  std::fill_n(copies.begin(), 16, 1);
  CollectiveRun exchange(packing, alarms, copies, 0);
  Seconds end;
  run_actors([&] {
    start_flows({{&way_by_nics(ports.gpus[0], ports.gpus[1]), gigabyte, [] {}}});
    for (int gpu = 0; gpu < 16; ++gpu) {
      start_actor("gpu", [&, gpu] {
        const Seconds own = exchange.take_part(gpu).end;
        end = std::max(end, own);
      });
    }
    sleep_until(second);
  });
  return end;
}

}  // namespace

TEST_CASE("pairwise decode carries one copy per expert") {
  check_decode_bytes("uniform", FlowMode::pairwise, 1e-9);
}

TEST_CASE("bundled decode carries one copy per expert") {
  check_decode_bytes("uniform", FlowMode::bundled, 1e-9);
}

TEST_CASE("sampled decode tokens are all delivered") {
  check_decode_bytes("typical", FlowMode::bundled, 0.01);
}

TEST_CASE("prefill sends one copy per node") {
  const StepTrace trace = trace_of({"prefill.ep=16", "prefill.redundant_experts=0",
                                    "experts.eplb=false", "experts.load=uniform"},
                                   {Phase::prefill, 1024, 1024}, FlowMode::pairwise);
  // A node holds four of the eight groups, and is missed only by a token that picks the other four.
  const double reached = 1 - 1.0 / 70;
  CHECK(carried(trace, "NIC", "out") == Approx(58 * 16 * 1024 * reached * (7392 + 14336)));
  CHECK(carried(trace, "NIC", "in") == Approx(carried(trace, "NIC", "out")));
  CHECK(carried(trace, "NVLink", "in") == Approx(carried(trace, "NVLink", "out")));
  CHECK(carried(trace, "NVLink", "in") > carried(trace, "NIC", "in"));
}

TEST_CASE("combine returns what dispatch sent and prefill keeps to its rails") {
  const Scenario scenario = scenario_with({"prefill.ep=16", "decode.ep=16"});
  for (const Role role : {Role::prefill, Role::decode}) {
    const InstanceDesign design = design_pool(scenario, role);
    const TokenMovement movement =
        role == Role::prefill ? TokenMovement::normal : TokenMovement::low_latency;
    const InstanceFabric fabric = flat_fabric(design.gpu, 16);
    TokenRouter router(std::make_shared<ExpertRouting>(
                           route_experts(design.model, design.layout, scenario.experts, 1)),
                       design.layout, design.gpu.tile_rows);
    CHECK(rc::check([&](std::uint64_t seed) {
      Random random(seed, "test");
      std::vector<double> tokens(16);
      for (double& count : tokens) count = random.below(4);
      const RoutedTokens routed = router.route(0, movement, tokens, random);
      const auto copies = [&](StageKind kind) {
        const Collective collective = collective_of(design, movement, kind);
        std::map<std::pair<int, int>, long> between;
        const MessageList list(fabric, collective, {0, 16});
        const std::vector<Bytes> sizes = list.sizes(routed.copies);
        for (auto size = sizes.begin(); const Message& message : list.messages()) {
          RC_ASSERT(role == Role::decode || message.from / 8 == message.to / 8 ||
                    message.from % 8 == message.to % 8);
          const bool out = kind == StageKind::dispatch;
          between[{out ? message.from : message.to, out ? message.to : message.from}] =
              std::lround(*size++ / collective.copy_size);
        }
        return between;
      };
      RC_ASSERT(copies(StageKind::dispatch) == copies(StageKind::combine));
    }));
  }
}

// A token has a copy for a GPU or it has none, so the count over n tokens is binomial.
TEST_CASE("a large batch has the mean and the variance of drawing every token") {
  const Scenario scenario = scenario_with({"prefill.ep=16"});
  const InstanceDesign design = design_pool(scenario, Role::prefill);
  const auto routing = std::make_shared<ExpertRouting>(
      route_experts(design.model, design.layout, scenario.experts, 1));
  TokenRouter router(routing, design.layout, design.gpu.tile_rows);
  Random random(1, "test");
  const auto counts_of = [&](double tokens) {
    std::vector<double> counts;
    for (int round = 0; round < 150; ++round) {
      const RoutedTokens routed =
          router.route(0, TokenMovement::normal, std::vector(16, tokens), random);
      double rows = 0;
      for (const ExpertWork& work : routed.experts) rows += work.rows;
      REQUIRE(rows == 16 * tokens * 8);
      for (int gpu = 0; gpu < 16; ++gpu)
        counts.push_back(routed.copies[1UL * gpu * routed.targets]);
    }
    return counts;
  };
  const auto mean_of = [](const std::vector<double>& values) {
    return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
  };
  const double all_drawn = most_drawn_tokens(16);
  const double chance = mean_of(counts_of(all_drawn)) / all_drawn;
  std::vector<double> counts = counts_of(8192);
  const double mean = mean_of(counts);
  CHECK(mean == Approx(8192 * chance).epsilon(0.04));
  for (double& count : counts) count = (count - mean) * (count - mean);
  CHECK(mean_of(counts) == Approx(8192 * chance * (1 - chance)).epsilon(0.1));
}

TEST_CASE("a KV transfer beside a step slows it for as long as it is on a busy NIC") {
  const LoneInstance unit(scenario_with({"prefill.ep=16", "experts.load=uniform"}), Role::prefill);
  const InstancePorts ports(unit.platform, unit.gpus);
  const StepInput input{std::vector(16, prefill_batch({}, 4096, 4096)),
                        execution_for(unit.design.layout, true, false, Overlap::none),
                        std::make_shared<InstanceFabric>(unit.fabric), unit.routing};
  const auto step_beside = [&](Seconds start) {
    const SideTransfer transfer{&way_by_nics(ports.gpus[0], ports.gpus[8]), 1000 * gigabyte, start};
    return run_step_alone(unit.design, ports, input, {FlowMode::pairwise}, 1, {&transfer, 1})
        .slowest();
  };
  const StepTrace alone = step_beside(hour);
  // It halves the rate of the one message of each exchange that crosses that NIC.
  CHECK((step_beside({}).step - alone.step) / busiest_links(alone).front().busy ==
        Approx(1).epsilon(0.02));
}

TEST_CASE("a prefill GPU stays in dispatch until its own copies have left") {
  const LoneInstance unit(scenario_with({"prefill.ep=16", "experts.load=uniform"}), Role::prefill);
  StepInput input{std::vector<RankBatch>(16),
                  execution_for(unit.design.layout, true, false, Overlap::none),
                  std::make_shared<InstanceFabric>(unit.fabric), unit.routing};
  input.ranks[0] = prefill_batch({}, 4096, 4096);
  const StepTrace trace = run_step_alone(unit.design, InstancePorts(unit.platform, unit.gpus),
                                         input, {FlowMode::pairwise, 2}, 1)
                              .slowest();
  const auto dispatch = std::find_if(trace.stages().begin(), trace.stages().end(),
                                     [](const Stage& stage) { return stage.is_exchange(); });
  const StageRun& run = trace.gpus[0].stages.at(dispatch - trace.stages().begin());
  CHECK(run.received == Bytes{});
  // Over nine tokens in ten have an expert on the other node.
  CHECK(run.end - run.flowing > 0.9 * 4096 * Bytes{7392} / (50 * gigabyte_per_s));
}

// The transfer is one of 16 flows on the NIC, so the 15 MB take about as long as 16 would alone.
TEST_CASE("a KV transfer takes one flow's share of a NIC from pairwise messages") {
  CHECK(exchange_beside_a_transfer(FlowMode::pairwise) / microsecond ==
        Approx(3.7 + 320).epsilon(0.01));
}

TEST_CASE("a KV transfer takes the same share from a bundle") {
  CHECK(exchange_beside_a_transfer(FlowMode::bundled) / microsecond ==
        Approx(3.7 + 320).epsilon(0.01));
}
