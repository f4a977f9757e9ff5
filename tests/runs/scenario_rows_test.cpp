// Rows of a runs file that name a scenario.

#include <fmt/format.h>

#include <catch2/catch.hpp>
#include <nlohmann/json.hpp>

#include "analysis/runs/measured_run.hpp"
#include "support/support.hpp"

namespace epsim {
namespace {

using Catch::Contains;
using testing::epsim_json;
using testing::refusal;
using testing::TempDir;

const std::string server = "model: qwen3-8b\nplatform: h100\nsoftware: vllm\nwarm_up: 0s\n";

/// An open loop with a class of short prompts and one of long prompts.
Path two_classes(const TempDir& dir, const std::string& more = "") {
  std::string trace = "arrival_s,input_tokens,output_tokens,class\n";
  for (int second = 0; second < 20; ++second)
    trace += fmt::format("{0},100,50,short\n{0}.5,8000,200,long\n", second);
  dir.write("trace.csv", trace);
  return dir.write("s.yaml", server + "workload: {trace: trace.csv}\n" + more);
}

Json validated(const TempDir& dir, const std::string& rows) {
  return epsim_json({"validate", "--runs", dir.write("runs.csv", rows)});
}

}  // namespace

TEST_CASE("a row with a scenario gets the figures that run gives for its class") {
  const TempDir dir;
  const Json run = epsim_json({"run", two_classes(dir), "--no-advice"});
  const double tail = run["classes"]["long"]["ttft_ms"]["p99"];
  const Json answer = validated(
      dir, fmt::format("scenario,class,ttft_p99_ms,model,gpu,engine,gpus,input,output,concurrency\n"
                       "s.yaml,long,{},,,,,,,\n,,,qwen3-8b,h100,vllm,1,100,10,2\n"
                       "s.yaml,short,,,,,,,,\ns.yaml,,,,,,,,,\ns.yaml,shrot,,,,,,,,\n",
                       tail / 1.25));
  const Json& runs = answer["runs"];
  CHECK(answer["errors"]["measure"]["ttft_p99_ms"]["bias"] == Approx(0.25));
  CHECK(runs[1]["status"] == "ok");
  CHECK(runs[2]["simulated"]["ttft_mean_ms"] ==
        Approx(run["classes"]["short"]["ttft_ms"]["mean"].get<double>()));
  CHECK(runs[3]["simulated"]["e2e_mean_ms"] == Approx(run["e2e_ms"]["mean"].get<double>()));
  CHECK_THAT(runs[4]["status"].get<std::string>(), Contains("no class") && Contains("short"));
  CHECK(answer["errors"]["model"]["qwen3-8b"]["runs"] == 5);
}

TEST_CASE("requests that a scenario's end cuts off are counted, and rejected ones void the run") {
  const TempDir dir;
  // The last long answer begins half a second before the end, and takes over a second.
  two_classes(dir, "duration: 20s\nfleet: {run_out: 0s}");
  const std::string rows = "scenario,class\ns.yaml,long\ns.yaml,short\n";
  CHECK(validated(dir, rows)["runs"][0]["unfinished"] >= 1);
  CHECK_THAT(testing::run_epsim({"validate", "--runs", dir / "runs.csv"}).out,
             Contains("Unfinished when the scenario ended"));
  two_classes(dir, "colocated: {max_model_len: 4096}");
  const Json runs = validated(dir, rows)["runs"];
  CHECK_THAT(runs[0]["status"].get<std::string>(), Contains("20 of 20 requests were not served"));
  CHECK(runs[1]["status"] == "ok");
}

TEST_CASE("a row that mixes a scenario with what cannot go with it is refused at its line") {
  const TempDir dir;
  two_classes(dir);
  const auto [rows, cause] = GENERATE(table<std::string, std::string>(
      {{"scenario,gpus\ns.yaml,2", "cannot also give gpus"},
       {"scenario,class,itl_mean_ms\ns.yaml,long,9", "not of one class"},
       {"scenario,class,tokens_per_s_per_gpu\ns.yaml,long,9", "not of one class"},
       {"scenario,ttft_mean_ms\nother.yaml,9", "there is no file"},
       {"scenario,ttft_mean_ms\n,9", "model is empty"},
       {"class,model,gpu,engine,gpus,input,output,concurrency\na,qwen3-8b,h100,vllm,1,9,9,1",
        "has no classes"}}));
  const Path file = dir.write("runs.csv", rows);
  CHECK_THAT(refusal([&] { read_runs(file, {}); }), Contains("runs.csv:2") && Contains(cause));
}

TEST_CASE("copies of one model under several names are one group") {
  const TempDir dir;
  const std::string shapes = read_file(builtin_path("workloads/models/qwen3-8b.yaml"));
  std::string copy = shapes;
  dir.write("m.yaml", copy.replace(copy.find("name: qwen3-8b"), 14, "name: ours"));
  two_classes(dir);
  dir.write("copy.yaml", "base: s.yaml\nmodel: m.yaml");
  dir.write("other.yaml", "base: s.yaml\nmodel: llama-3.1-8b");
  const std::vector<MeasuredRun> runs =
      read_runs(dir.write("runs.csv", "scenario,note\ns.yaml,\ncopy.yaml,\nother.yaml,"), {});
  CHECK(runs[1].groups.front() == "qwen3-8b");
  CHECK(runs[2].groups.front() == "llama-3-8b");  // the first built-in one of its shapes
}

TEST_CASE("a fit to a ladder of Poisson rates finds a front end's added latency") {
  const TempDir dir;
  std::string rows = "scenario,ttft_mean_ms,tpot_mean_ms\n";
  for (const int rate : {1, 2, 4, 8}) {
    const Path file = dir.write(
        fmt::format("{}.yaml", rate),
        fmt::format(
            "{}workload: {{synthetic: {{rate: {}, duration: 60s, input: 500, output: 50}}}}",
            server, rate));
    const Json slow =
        epsim_json({"run", file, "--no-advice", "--set", "software.front_end.latency=60ms"});
    rows += fmt::format("{}.yaml,{},{}\n", rate, slow["ttft_ms"]["mean"].get<double>(),
                        slow["tpot_ms"]["mean"].get<double>());
  }
  const Json fit =
      epsim_json({"calibrate", "--runs", dir.write("runs.csv", rows), "--out", dir / "ours.yaml"});
  CHECK(fit["errors_before"]["ttft"]["mean"] > 0.4);
  CHECK(fit["errors"]["overall"]["ttft"]["mean"] < 0.1);
}

TEST_CASE("an open loop that saturates only in the simulation is not taken for a wrong unit") {
  const TempDir dir;
  for (const int rate : {1, 2, 100}) {
    dir.write(fmt::format("{}.yaml", rate),
              fmt::format(
                  "{}workload: {{synthetic: {{rate: {}, duration: 20s, input: 2000, output: 9}}}}",
                  server, rate));
  }
  const auto warnings = [&](const std::string& ttft) {
    const Path file =
        dir.write("runs.csv",
                  fmt::format("scenario,ttft_mean_ms\n1.yaml,{0}\n2.yaml,{0}\n100.yaml,{0}", ttft));
    return testing::run_epsim({"validate", "--runs", file}).err;
  };
  CHECK_THAT(warnings("70"), !Contains("unit"));
  CHECK_THAT(warnings("0.07"), Contains("is its unit seconds"));
}

}  // namespace epsim
