// The limits of an instance: its attention cap, its ranks' memory and its all-to-all library.

#include "config/yaml.hpp"
#include "instance/instance.hpp"
#include "run/small_fleet.hpp"
#include "scenario/deployment.hpp"

namespace epsim::testing {
namespace {

SmallRun run_rows(const std::string& rows) {
  const TempDir dir;
  const Path trace = dir.write("rows.csv", "arrival_s,input_tokens,output_tokens\n" + rows);
  return run_small({"workload.trace=" + trace.string()});
}

Deployment deploy(const std::string& yaml) {
  return Deployment(read_scenario(parse_yaml("workload: {synthetic: chat}\n" + yaml, "s.yaml")));
}

class InstantTransfers final : public Backend {
  Seconds step(EngineClient& /*instance*/, const StepLoad& /*load*/, Seconds start) override {
    return start;
  }
  void pass(EngineClient& /*instance*/, const StepLoad& /*load*/, Seconds /*start*/,
            const Passage* /*ahead*/, Passage& /*passage*/) override {
    FAIL("it has no pipeline");
  }
  Seconds transfer(KvPlace /*from*/, KvPlace /*to*/, Bytes /*bytes*/, Seconds start,
                   EngineClient& /*receiver*/, std::uint32_t /*ticket*/) override {
    return start;
  }
};

/// A decode instance that is handed KV caches and never steps.
struct Receiver {
  Deployment fleet = deploy("decode: {ep: 32}");
  const PoolDesign& design = fleet.designs.back();
  Slo slo;
  Prices prices;
  Recorder recorder{slo, prices, fleet.workload.classes, {}};
  Arrivals arrivals{fleet.workload};
  RequestTable requests{recorder, arrivals, {}, {}, {}};
  InstantTransfers backend;
  Agenda agenda{false};
  Instance instance{{Role::decode, 0, {0, 32}, &design},
                    agenda,
                    requests,
                    {{"round_robin"}, design.software.rules.batching}};

  /// The rank that takes it, or -1.
  int offer(double tokens) {
    const RequestId id =
        requests.enter({.input_tokens = static_cast<std::uint32_t>(tokens), .output_tokens = 2});
    return instance.accept(id, {}, backend, {}) ? requests[id].rank : -1;
  }
};

}  // namespace

TEST_CASE("the attention cap cuts a prompt only when another request could be stalled") {
  const double full_steps = std::ceil(60'000 / 4096.0);
  CHECK(run_rows("0,60000,2\n")["prefill.steps"] == full_steps);
  CHECK(run_rows("0,60000,2\n0,60000,2\n")["prefill.steps"] > 2 * full_steps);
  CHECK(run_rows("0,100,2\n60,60000,2\n")["prefill.steps"] == 1 + full_steps);
  // Short prompts come too often for a long step to pass between two of them.
  std::string busy = "0,60000,2\n";
  for (int tenth = 1; tenth < 600; tenth += 9) busy += std::to_string(tenth / 10.0) + ",10,2\n";
  const std::vector<double> waits = run_rows(busy).requests()["queue_ms"];
  const double alone = run_rows("0,60000,2\n")["prefill.mean_step_ms"];
  CHECK(*std::max_element(waits.begin(), waits.end()) < alone);
}

TEST_CASE("round robin passes from a full rank to the next with room") {
  Receiver decode;
  const double capacity = decode.design.memory.kv_tokens_per_rank;
  REQUIRE(decode.offer(0.9 * capacity) == 0);
  REQUIRE(decode.offer(0.3 * capacity) == 1);
  for (int rank = 2; rank < 32; ++rank) REQUIRE(decode.offer(0.1 * capacity) == rank);
  CHECK(decode.offer(0.5 * capacity) == 1);
  CHECK(decode.offer(0.5 * capacity) == 2);
  CHECK(decode.offer(0.9 * capacity) == -1);
}

TEST_CASE("the low-latency buffer takes room from the KV cache in a step") {
  const Json step = epsim_json(
      {"step", "deepseek-day", "--phase", "decode", "--batch", "700", "--context", "1000"});
  const Json& memory = step["memory"];
  // With one draft, each of the two microbatches has 700 tokens.
  const double buffer = 4.0 * 288 * 700 * 14'352 / 1e9;
  CHECK(memory["all_to_all_gb"].get<double>() == Approx(buffer));
  CHECK(memory["kv_gb"] < memory["kv_capacity_gb"]);
  const double each = (memory["kv_gb"].get<double>() + buffer) / 700;
  CHECK(memory["max_batch"] == std::floor(memory["kv_capacity_gb"].get<double>() / each));
  CHECK_THAT(step["warnings"].dump(), Catch::Contains("does not fit"));
}

TEST_CASE("the low-latency buffer limits the requests that an instance takes") {
  Receiver decode;
  int taken = 0;
  while (decode.offer(1000) >= 0) ++taken;
  // Without drafts a microbatch has a token for every second request.
  const double each = 1000 * 70'272 + 4 * 288 * 14'352 / 2.0;
  CHECK(taken == 32 * std::floor(0.95 * decode.design.memory.kv_capacity.value / each));
}

TEST_CASE("prefill's utilisation counts an instance for as long as it takes prompts") {
  const SmallRun run =
      run_small({"workload.synthetic={concurrency: 256, input: 4000, output: 1}",
                 "prefill.units={schedule: [{from: +0, units: 4}, {from: +65s, units: 1}]}"});
  for (const int minute : {0, 1}) {
    CHECK(run.minutes.at("prefill_utilisation").at(minute) > 0.8);
    CHECK(run.minutes.at("prefill_utilisation").at(minute) <= 1);
  }
}

TEST_CASE("an autoscaled run and the replay of its generated trace are the same") {
  const TempDir dir;
  const std::string fleet =
      "duration: 2min\nwarm_up: 0s\nseed: 3\ndecode: {ep: 16}\n"
      "prefill: {ep: 16, units: {autoscaler: {max: 9, policy: forecast}}}\n";
  const Path made = dir.write(
      "made.yaml",
      fleet + "workload: {synthetic: {rate: 2, input: {mean: 20000, max: 100000}, output: 10}}");
  epsim_json({"trace", "generate", made, "--out", dir / "t.csv"});
  const Json original = epsim_json({"run", made});
  const Json replay =
      epsim_json({"run", dir.write("replay.yaml", fleet + "workload: {trace: t.csv}")});
  CHECK(original["nodes"] == replay["nodes"]);
  CHECK(original["ttft_ms"]["mean"].get<double>() ==
        Approx(replay["ttft_ms"]["mean"].get<double>()));
}

TEST_CASE("what the all-to-all library cannot run gets a warning") {
  const std::string unsupported = "prefill: {ep: 40}\ndecode: {ep: 40, combine: fp8}\n";
  const std::vector<std::string> notes = deploy(unsupported).notes;
  REQUIRE(notes.size() == 2);
  CHECK_THAT(notes[0], Catch::StartsWith("prefill.ep is 40") && Catch::Contains("32, 64"));
  CHECK_THAT(notes[1], Catch::StartsWith("decode.combine is fp8") && Catch::Contains("only bf16"));
  CHECK(deploy(unsupported + "software: sglang").notes.empty());

  const TempDir dir;
  dir.write("own.yaml", "{base: sglang, all_to_all_supports: {normal_ep: [8], dispatch: [BF16]}}");
  const Path file = dir.write("s.yaml", "software: own.yaml\nprefill: {ep: 16}");
  CHECK_THAT(
      epsim_json({"step", file, "--phase", "prefill", "--batch", "64", "--context", "64"}).dump(),
      Catch::Contains("prefill.ep is 16") && Catch::Contains("prefill.dispatch is fp8"));
  const Path typo = dir.write("typo.yaml", "{base: ideal, all_to_all_supports: {combine: [bf17]}}");
  CHECK_THAT(refusal([&] { load_software(typo); }), Catch::Contains("bf17"));
}

}  // namespace epsim::testing
