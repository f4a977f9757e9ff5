#include <sched.h>

#include <catch2/catch.hpp>
#include <nlohmann/json.hpp>

#include "results/audit_report.hpp"
#include "support/support.hpp"

namespace epsim::testing {
namespace {

using Catch::Contains;

// Few GPUs, since under the sanitizers each actor is a thread.
const std::string two_pools = R"(
model: gpt-oss-20b
platform: h200
workload: {synthetic: {rate: 30, duration: 5min, input: {mean: 2000, cv: 1}, output: 200}}
prefill: {gpus: 2, attention_tp: 2, ep: 1, units: 2}
decode: {gpus: 2, attention_tp: 2, ep: 1, units: 2}
audit: 2min
)";

Json audited_run(const TempDir& dir, const std::string& scenario,
                 std::vector<std::string> more = {}) {
  more.insert(more.begin(), {"run", dir.write("fleet.yaml", scenario), "--no-advice"});
  return epsim_json(more);
}

std::vector<Json> steps_with(const Json& run, const char* field, const Json& value) {
  std::vector<Json> steps;
  for (const Json& step : run["audit"]["steps"]) {
    if (step[field] == value) steps.push_back(step);
  }
  return steps;
}

}  // namespace

TEST_CASE("an audit has a step of each pool in each interval, and changes nothing else") {
  const TempDir dir;
  Json run = audited_run(dir, two_pools);
  for (const char* pool : {"prefill", "decode"}) {
    const std::vector<Json> steps = steps_with(run, "pool", pool);
    REQUIRE(steps.size() == 3);
    for (int round = 0; round < 3; ++round) {
      const Json& step = steps[round];
      CHECK(step["at_s"].get<double>() == Approx(120 * round + 1).margin(1));
      CHECK(step["kind"] == pool);
      CHECK(step["fast_ms"].get<double>() ==
            Approx(step["messages_ms"].get<double>()).epsilon(0.05));
      CHECK_THAT(step["busiest_link"].get<std::string>(), Contains("NVLink"));
    }
  }
  run.erase("audit");
  CHECK(run == audited_run(dir, two_pools, {"--set", "audit=none"}));
}

TEST_CASE("an audit gives the same bytes on one core") {
  const TempDir dir;
  const Path file = dir.write("fleet.yaml", two_pools);
  REQUIRE(run_epsim({"run", file, "--out", dir / "all"}).status == 0);
  REQUIRE(run_program({"taskset", "-c", std::to_string(sched_getcpu()), program_path(), "run", file,
                       "--out", dir / "one"})
              .status == 0);
  for (const char* name :
       {"summary.json", "report.html", "audit-prefill.json.gz", "audit-decode.json.gz"})
    CHECK(read_file(dir / "all" / name) == read_file(dir / "one" / name));
}

TEST_CASE("an audit follows a slow NIC from before it to after it, and names it") {
  skip_if_sanitized("it has hundreds of actors");
  const TempDir dir;
  const Json run = audited_run(dir, R"(
workload: {synthetic: {rate: 40, duration: 10min, input: 1000, output: 300}}
prefill: {ep: 16}
decode: {ep: 16, units: 2, overlap: false}
failures: {events: [{kind: slow_nic, pool: decode, node: 3, gpu: 2, speed: 0.05, at: +2min, until: +7min}]}
audit: 2min
)",
                               {"--out", dir / "out"});
  std::vector<double> times;
  for (const Json& step : steps_with(run, "reason", "failure")) {
    times.push_back(std::floor(step["at_s"].get<double>() + 0.5));
    const bool is_slow = times.back() >= 120 && times.back() < 420;
    CHECK(step["slow_parts"] == (is_slow ? Json("the NIC of GPU 10 at 5%") : Json()));
    if (!is_slow) continue;
    CHECK(step["instance"] == "decode-1");
    CHECK_THAT(step["busiest_link"].get<std::string>(), Contains("NIC of GPU 10"));
  }
  CHECK(times == std::vector<double>{110, 120, 240, 360, 410, 420});
  REQUIRE(run["audit"]["slow_periods"].size() == 1);
  CHECK_THAT(run["audit"]["slow_periods"][0]["text"].get<std::string>(),
             Contains("from 00:02 to 00:07, decode-1 had the NIC of GPU 10"));
  const std::vector<Json> saved = steps_with(run, "trace", "audit-decode.json.gz");
  REQUIRE(saved.size() == 1);
  for (const Json& step : steps_with(run, "pool", "decode"))
    CHECK(step["messages_ms"] <= saved[0]["messages_ms"]);
  CHECK_THAT(read_file(dir / "out" / "audit-decode.json.gz", 1 << 26), Contains("decode-1 GPU 10"));
  // 40 prompts a second leave a prefill instance, whose steps last a good part of a second.
  CHECK(steps_with(run, "pool", "prefill").back()["kv_transfers"] > 0);
}

TEST_CASE("an audit has steps after a loss and of the worst period") {
  const TempDir dir;
  const Json run = audited_run(dir, two_pools + R"(
failures: {events: [{kind: gpu_loss, pool: decode, at: +150s}], retries: 0}
slo: {attainment: 1}
)");
  const std::vector<Json> near = steps_with(run, "reason", "failure");
  REQUIRE(near.size() == 2);
  CHECK(near[0]["at_s"].get<double>() == Approx(140).margin(1));
  CHECK(near[1]["at_s"].get<double>() == Approx(160).margin(1));
  CHECK(near[1]["instance"] == "decode-1");
  REQUIRE(run["worst_periods"].size() == 1);
  const std::vector<Json> worst = steps_with(run, "reason", "worst_period");
  REQUIRE(worst.size() == 2);
  for (const Json& step : worst) CHECK(step["at_s"].get<double>() == Approx(180).margin(2));
}

TEST_CASE("an audit takes pipelines, single GPUs and runs of a few steps") {
  const TempDir dir;
  for (const std::string pool : {"{gpus: 1}", "{gpus: 4, pp: 2}"}) {
    const Json run = audited_run(
        dir, "model: qwen3-8b\nplatform: h100\naudit: 1h\ncolocated: " + pool +
                 "\nworkload: {concurrency: 1, synthetic: {requests: 1, input: 500, output: 1}}");
    REQUIRE(run["audit"]["steps"].size() == 1);
    const Json& step = run["audit"]["steps"][0];
    CHECK(step["gap"].get<double>() == Approx(0).margin(0.05));
    CHECK(step["busiest_link"].is_null() == (pool == "{gpus: 1}"));
  }
}

TEST_CASE("a large gap is a warning that names the link and the GPU") {
  RunResult result;
  result.designs.emplace_back().name = "decode";
  AuditedStep step{.at = hour,
                   .slot = 3,
                   .fast = 95 * millisecond,
                   .messages = 100 * millisecond,
                   .busiest_link = "NIC of GPU 5, in",
                   .link_use = 0.9,
                   .busiest_gpu = 7};
  Audit audit{hour, {step}};
  CHECK(audit_warnings(result, audit).empty());
  step.fast = 80 * millisecond;
  audit.steps.push_back(step);
  CHECK_THAT(audit_warnings(result, audit).at(0),
             Contains("1 of 2 audited steps") && Contains("at 01:00 one of decode-3") &&
                 Contains("NIC of GPU 5, in") && Contains("GPU (7)"));
  CHECK(audit_json(result, audit)["mean_gap"].get<double>() == Approx(-0.125));
}

TEST_CASE("an audit that would take many hours is refused, and replaces no file of the user's") {
  const TempDir dir;
  const ProcessResult long_one = run_epsim({"run", "deepseek-day", "--set", "audit=1s"});
  CHECK(long_one.status == 2);
  CHECK_THAT(long_one.err, Contains("172800 steps"));
  const Path own = dir.write("audit-decode.json.gz", "mine");
  CHECK(run_epsim({"run", dir.write("fleet.yaml", two_pools), "--out", dir.path()}).status == 2);
  CHECK(read_file(own) == "mine");
}

}  // namespace epsim::testing
