#include <fmt/format.h>

#include <catch2/catch.hpp>
#include <nlohmann/json.hpp>

#include "analysis/runs/engine_parameters.hpp"
#include "analysis/runs/measured_run.hpp"
#include "config/yaml.hpp"
#include "scenario/scenario.hpp"
#include "support/support.hpp"

namespace epsim {
namespace {

using Catch::Contains;
using testing::epsim_json;
using testing::refusal;
using testing::TempDir;

const std::string columns = "model,weights,gpu,engine,gpus,input,output,concurrency";
const std::string llama = "llama-3.3-70b,fp8,h200,vllm,";

Json validated(const Path& file, std::vector<std::string> more = {}) {
  more.insert(more.begin(), {"validate", "--runs", file.string()});
  return epsim_json(more);
}

}  // namespace

TEST_CASE("runs come back in order, each with its errors or its reason") {
  const TempDir dir;
  const Json alone = validated(dir.write("a.csv", columns + "\n" + llama + "2,200,20,2\n"));
  const double tpot = alone["runs"][0]["simulated"]["tpot_mean_ms"];
  CHECK(alone["errors"]["overall"]["tpot"]["median"].is_null());

  const Json answer = validated(dir.write(
      "b.csv",
      fmt::format("{0},tpot_mean_ms\n{1}2,200,20,2,{2}\ndeepseek-v3,,h100,sglang,1,200,20,2,5\n"
                  "{1}2,200,20,2,{3}\n",
                  columns, llama, tpot / 1.1, tpot * 2)));
  CHECK(answer["runs"][0]["status"] == "ok");
  CHECK_THAT(answer["runs"][1]["status"].get<std::string>(), Contains("do not fit"));
  CHECK(answer["errors"]["overall"]["simulated"] == 2);
  CHECK(answer["errors"]["gpu"]["h200"]["tpot"]["mean"] == Approx((0.1 + 0.5) / 2));
  CHECK(answer["errors"]["engine"]["vllm"]["tpot"]["bias"] == Approx((0.1 - 0.5) / 2));
}

TEST_CASE("a run with states has no prefix cache unless it says so, and states that fit") {
  const TempDir dir;
  const std::string qwen = "qwen3.5-397b,fp8,b200,sglang,4,100,10,2,0.8,3,";
  const std::vector<MeasuredRun> runs = read_runs(
      dir.write("a.csv", fmt::format("{0},memory_fraction,drafts,max_batch,options\n{1}16,\n"
                                     "{1}16,prefix_cache\n{1}256,\n",
                                     columns, qwen)),
      {});
  CHECK_FALSE(read_scenario(runs[0].scenario).cache.enabled);
  CHECK(read_scenario(runs[1].scenario).cache.enabled);
  // Five FP32 states of 48 MB for each of 256 requests would be over the 50 GB that are free.
  CHECK_FALSE(read_scenario(runs[0].scenario).state_cache);
  CHECK(read_scenario(runs[2].scenario).state_cache == StateFormat::bf16);
}

TEST_CASE("a row written as a scenario runs to the same figures") {
  const TempDir dir;
  const Path file = dir.write(
      "runs.csv",
      "Our runs\n\nModel;GPU;Engine;GPUs;Input;Output;Concurrency;Range ratio;Prefill workers;"
      "Prefill GPUs;Drafts;Tokens per step\ngpt-oss-120b;B200;trtllm;2;300;40;4;0,8;1;1;2;2,19\n");
  const std::string scenario = (dir / "row.yaml").string();
  const Json row =
      validated(file, {"--line", "4", "--write-scenario", scenario})["runs"][0]["simulated"];
  const Json run = epsim_json({"run", scenario, "--out", (dir / "out").string()});
  CHECK(run["requests"]["completed"] == 40);
  CHECK(run["tpot_ms"]["mean"] == Approx(row["tpot_mean_ms"].get<double>()));
  CHECK(run["throughput"]["tokens_per_s_per_gpu"] ==
        Approx(row["tokens_per_s_per_gpu"].get<double>()));
  // 1 + 0.7 + 0.7 x 0.7 tokens a step.
  CHECK(load_scenario(scenario).pool(Role::decode).mtp.acceptance == Approx(0.7));
  CHECK(run["accuracy"]["nearest_group"]["runs"] > 0);
  CHECK(run["accuracy"]["unmeasured"].dump().find("open-loop") == std::string::npos);
}

TEST_CASE("neither a written scenario nor the shipped runs have settings without effect") {
  const TempDir dir;
  const std::string model = GENERATE("llama-3.3-70b", "qwen3-235b");
  const std::string scenario = (dir / "row.yaml").string();
  validated(dir.write("runs.csv", columns + "\n" + model + ",fp8,h200,vllm,4,200,20,2\n"),
            {"--line", "2", "--write-scenario", scenario});
  CHECK_THAT(epsim_json({"run", scenario})["warnings"].dump(), !Contains("no effect"));
  const Path shipped = testing::source_path("workloads/samples/measured-runs.csv");
  CHECK(testing::run_epsim({"validate", "--runs", shipped.string(), "--line", "4"}).err.empty());
}

TEST_CASE("a run gets its engine's profile of its date") {
  const TempDir dir;
  const auto profile = [&](const std::string& date, const std::vector<std::string>& changes = {}) {
    const Path file = dir.write("runs.csv", columns + ",date\n" + llama + "2,200,20,2," + date);
    return read_runs(file, changes).at(0).scenario.find("software")->text;
  };
  CHECK(profile("2025-12-31") == "vllm-2025-12");
  CHECK(profile("31.10.2025") == "vllm-2025-12");
  CHECK(profile("2026-01-01") == "vllm-2026-06");
  CHECK(profile("2031-01-01") == "vllm");
  CHECK(profile("") == "vllm");
  CHECK(profile("2025-12-31", {"software=ideal"}) == "ideal");
  CHECK_THAT(refusal([&] { profile("3/4/2026"); }), Contains("runs.csv:2") && Contains("month"));
}

TEST_CASE("each measured statistic is compared with the same one of the simulation") {
  const TempDir dir;
  const std::string row = llama + "2,900,20,8";
  const std::string scenario = (dir / "row.yaml").string();
  validated(dir.write("a.csv", columns + "\n" + row),
            {"--line", "2", "--write-scenario", scenario});
  const Json run = epsim_json({"run", scenario, "--out", (dir / "out").string()});
  const Json errors = validated(dir.write(
      "b.csv", fmt::format("{},ttft_p90_ms,ttft_p99_ms,tpot_p99_ms,e2e_median_ms\n{},{},{},{},{}",
                           columns, row, run["ttft_ms"]["p90"].get<double>() / 1.2,
                           run["ttft_ms"]["p99"].get<double>() * 2, run["tpot_ms"]["p99"].dump(),
                           run["e2e_ms"]["p50"].get<double>() / 1.1)))["errors"];
  CHECK(errors["overall"]["ttft"]["bias"] == Approx(0.2));
  CHECK(errors["measure"]["ttft_p99_ms"]["bias"] == Approx(-0.5));
  CHECK(errors["overall"]["tpot"]["bias"] == Approx(0).margin(1e-6));
  CHECK(errors["overall"]["e2e"]["bias"] == Approx(0.1));
}

TEST_CASE("no profile is written for figures in another unit, or that no fit comes near") {
  const TempDir dir;
  const auto [figures, cause] = GENERATE(table<std::string, std::string>({
      {"0.011,0.04", "runs.csv:2: tpot_mean_ms is 0.011"},
      {"11,0.04", "is its unit seconds?"},
      {"11000,40000", "is its unit microseconds?"},
      {"0.5,40", "no profile fits"},
  }));
  const Path runs = dir.write(
      "runs.csv", columns + ",tpot_mean_ms,ttft_mean_ms\n" + llama + "2,200,20,1," + figures);
  const ProcessResult fit = testing::run_epsim(
      {"calibrate", "--runs", runs.string(), "--out", (dir / "p.yaml").string()});
  CHECK(fit.status == 2);
  CHECK_THAT(fit.err, Contains(cause) && Contains("unit"));
  CHECK_FALSE(exists(dir / "p.yaml"));
}

TEST_CASE("faults in a runs file have their lines") {
  const TempDir dir;
  const auto fault = [&](const std::string& text) {
    return refusal([&] { read_runs(dir.write("runs.csv", text), {}); });
  };
  CHECK_THAT(fault("model,gpu,engine\na,b,c\n"), Contains("runs.csv:1") && Contains("input"));
  CHECK_THAT(fault(columns + "\n" + llama + "2,200,,2\n"), Contains("runs.csv:2: output is empty"));
  CHECK_THAT(fault(columns + "\n" + llama + "2.5,200,20,2\n"),
             Contains("runs.csv:2") && Contains("whole"));
  CHECK_THAT(fault(columns + ",max_btch\n"), Contains("did you mean"));
  CHECK_THAT(fault(columns + ",prefill_gpus\n" + llama + "2,200,20,2,4\n"),
             Contains("prefill_workers"));
  CHECK_THAT(fault(columns + "\n"), Contains("no runs"));
  for (const char* tiny : {"0", "1e-307"}) {
    CHECK_THAT(fault(fmt::format("{},ttft_mean_ms\n{}2,200,20,2,{}", columns, llama, tiny)),
               Contains(std::string("runs.csv:2: ttft_mean_ms is ") + tiny));
  }
}

TEST_CASE("a number too small for std::stod is read like any other") {
  const TempDir dir;
  const Path file = dir.write("runs.csv", columns + ",range_ratio\n" + llama + "2,200,20,2,1e-320");
  CHECK(read_runs(file, {}).at(0).scenario.find("workload.synthetic.input.between.0")->text == "1");
}

TEST_CASE("a row's engine acts alike by name and as a file, and --set wins over its cells") {
  const TempDir dir;
  dir.write("ours.yaml", "base: trtllm\n");
  const auto pool = [&](const std::string& engine, const std::vector<std::string>& changes = {}) {
    const Path file =
        dir.write("runs.csv",
                  columns + ",ep,dp_attention,stream_interval,rate,prefill_workers,prefill_gpus\n" +
                      "gpt-oss-120b,,b200," + engine + ",4,200,20,8,4,1,10,inf,0,0\n");
    return to_json(*read_runs(file, changes).at(0).scenario.find("colocated"));
  };
  CHECK(pool("ours.yaml") == pool("trtllm"));
  CHECK(pool("vllm") != pool("trtllm"));
  CHECK(pool("vllm")["software"]["front_end"]["stream_interval"] == "10");
  CHECK_FALSE(pool("vllm", {"software.front_end.stream_interval=3"}).contains("software"));
}

TEST_CASE("cells and flags that have no effect get a warning") {
  const TempDir dir;
  const std::string row = llama + "2,200,20,2,1.8,two_batch_overlap\n";
  const Path file = dir.write("runs.csv", columns + ",tokens_per_step,options\n" + row + row);
  const std::string warnings =
      testing::run_epsim({"validate", "--runs", file.string(), "--set", "software.host.step=2ms",
                          "--set", "software=sglang"})
          .err;
  CHECK_THAT(warnings, Contains("runs.csv:2: tokens_per_step has no effect") &&
                           Contains("runs.csv:2: two_batch_overlap") && !Contains("runs.csv:3") &&
                           Contains("--set software.host.step is undone"));
}

TEST_CASE("a fit to a few runs predicts another, and says what they leave open") {
  testing::skip_if_sanitized("it simulates a few hundred runs");
  CHECK(engine_parameters().size() <= 20);
  const TempDir dir;
  const std::vector<std::string> shapes{"1,100,20,1", "8,100,20,2", "2,3000,20,8", "4,500,30,4"};
  std::string rows = columns + "\n";
  for (const std::string& shape : shapes) rows += llama + shape + "\n";
  const Path unmeasured = dir.write("all.csv", rows);
  const Json truth = validated(unmeasured, {"--set", "software.in_service.bandwidth=0.7"})["runs"];
  rows = columns + ",tpot_mean_ms,ttft_mean_ms\n";
  for (std::size_t run = 0; run < 3; ++run) {
    rows += fmt::format("{}{},{},{}\n", llama, shapes[run],
                        truth[run]["simulated"]["tpot_mean_ms"].dump(),
                        truth[run]["simulated"]["ttft_mean_ms"].dump());
  }
  const std::string profile = (dir / "ours.yaml").string();
  const Json fit =
      epsim_json({"calibrate", "--runs", dir.write("few.csv", rows).string(), "--out", profile});
  CHECK_THAT(read_file(profile), Contains("base: vllm-20"));
  CHECK(fit["errors_before"]["tpot"]["mean"] > 0.08);
  CHECK(fit["parameters"]["in_service.bandwidth"]["left_open"] == false);
  CHECK(fit["parameters"]["handoff.latency"]["left_open"] == true);
  const Json predicted = validated(unmeasured, {"--set", "software=" + profile})["runs"][3];
  CHECK(predicted["simulated"]["tpot_mean_ms"] ==
        Approx(truth[3]["simulated"]["tpot_mean_ms"].get<double>()).epsilon(0.05));

  // Its ranges are for runs like the three, and no others.
  const std::string scenario = (dir / "row.yaml").string();
  validated(unmeasured, {"--line", "5", "--write-scenario", scenario});
  const auto accuracy = [&](const std::string& gpu) {
    return epsim_json(
        {"run", scenario, "--set", "software=" + profile, "--set", "platform=" + gpu})["accuracy"];
  };
  CHECK(accuracy("h200")["nearest_group"]["runs"] == 3);
  CHECK(accuracy("b200")["nearest_group"].is_null());
  CHECK(accuracy("h200")["ttft_range"][1] < accuracy("b200")["ttft_range"][1]);
}

TEST_CASE("profiles that are fitted together each follow their own runs, and share the rest") {
  testing::skip_if_sanitized("it simulates a few hundred runs");
  const TempDir dir;
  const std::string header = columns + ",date";
  const std::vector<std::string> rows{llama + "2,100,10,1,2025-12-01",
                                      llama + "2,100,10,1,2026-06-01",
                                      "llama-3.3-70b,fp8,h100,vllm,2,100,10,1,2026-06-01"};
  const Path unmeasured =
      dir.write("all.csv", fmt::format("{}\n{}", header, fmt::join(rows, "\n")));
  const Json shipped = validated(unmeasured)["runs"];
  const auto tpot = [](const Json& run) { return run["simulated"]["tpot_mean_ms"].get<double>(); };
  // The newer engine is made the slower, which neither the shipped profiles nor the prior have.
  REQUIRE(tpot(shipped[1]) < tpot(shipped[0]));
  const std::array made_up{tpot(shipped[1]), 1.2 * tpot(shipped[1]), tpot(shipped[2])};
  std::string measured = header + ",tpot_mean_ms\n";
  for (const std::size_t run : {0, 1, 2, 0, 1, 0, 1, 0, 1})
    measured += fmt::format("{},{}\n", rows[run], made_up.at(run));
  std::vector<std::string> command{"calibrate", "--runs", dir.write("runs.csv", measured), "--out",
                                   dir / "out"};
  CHECK_THAT(testing::run_epsim(command).err, Contains("runs.csv:3") && Contains("--all-profiles"));

  command.insert(command.end(), {"--all-profiles", "--leave-out"});
  const Json fit = epsim_json(command);
  const auto ratio = [&](const Json& runs) { return tpot(runs[1]) / tpot(runs[0]); };
  // Without the H200's runs, nothing parts the profiles. Four runs fix each one's log TPOT with a
  // precision of 4 x 0.4 / 0.035^2 = 1,300, of which the loss leaves 0.8 at a usual miss. The
  // bandwidth alone, which is 0.6 of TPOT, gives the prior at most 1 / (0.5 x 0.15 x 0.6)^2 = 490.
  // So they part by 0.68 of the way or more, less up to a fifth for the H100's run, which
  // disagrees.
  const double alike = ratio(fit["each_left_out"]["gpu"]["runs"]);
  CHECK(std::log(ratio(fit["runs"]) / alike) / std::log(1.2 / alike) == Approx(0.77).margin(0.23));
  const Json older = validated(
      unmeasured, {"--set", "software=" + (dir / "out/vllm-2025-12.yaml").string()})["runs"];
  CHECK(tpot(older[0]) == Approx(tpot(fit["runs"][0])));
  // No run is disaggregated, so this goes from the shipped values to the common prior.
  for (const char* profile : {"vllm-2025-12", "vllm-2026-06"})
    CHECK(fit["profiles"][profile]["handoff.latency"]["fitted"] == "80ms");
}

TEST_CASE("a run with no weight is judged, and does not move the fit") {
  testing::skip_if_sanitized("it simulates some dozens of runs");
  const TempDir dir;
  const auto fitted = [&](const std::string& weight) {
    const std::string rows = columns + ",tpot_mean_ms,fit_weight\n" + llama + "2,100,10,1,25,\n" +
                             llama + "2,100,10,1," + weight;
    return epsim_json(
        {"calibrate", "--runs", dir.write("runs.csv", rows), "--out", dir / "ours.yaml"});
  };
  const Json fit = fitted("30,0");
  CHECK(fit["parameters"] == fitted("40,0")["parameters"]);
  CHECK(fit["parameters"] != fitted("30,1")["parameters"]);
  CHECK(fit["errors"]["overall"]["tpot"]["runs"] == 2);
}

TEST_CASE("a built-in profile is written whole on top of its part that is not fitted") {
  testing::skip_if_sanitized("it simulates some dozens of runs");
  const TempDir dir;
  std::filesystem::copy(testing::source_path(software_folder), dir / "software",
                        std::filesystem::copy_options::recursive);
  const Path runs = dir.write("runs.csv", columns + ",date,tpot_mean_ms,ttft_mean_ms\n" + llama +
                                              "2,100,10,1,2025-12-01,18,50");
  epsim_json({"calibrate", "--runs", runs, "--all-profiles", "--out", dir / "software"});
  const Path file = dir / "software/vllm-2025-12.yaml";
  const Node written = load_yaml(file);
  CHECK(written.find("base")->text == "parts/vllm-2025-12.yaml");
  for (const EngineParameter& parameter : engine_parameters())
    CHECK(written.find(parameter.key) != nullptr);
  const Software remade = load_software(file);
  CHECK_FALSE(remade.rules.overlaps_scheduling);
  CHECK(remade.accuracy.of(RunKind::closed_loop).value_or(KindErrors{}).runs == 1);
}

TEST_CASE("the cited runs are predicted within the errors that the manual states") {
  testing::skip_if_sanitized("it simulates some dozens of runs");
  const Json errors =
      validated(testing::source_path("workloads/samples/measured-runs.csv"))["errors"]["overall"];
  CHECK(errors["simulated"] == errors["runs"]);
  CHECK(errors["tpot"]["median"] < 0.12);
  CHECK(errors["ttft"]["median"] < 0.3);
}

}  // namespace epsim
