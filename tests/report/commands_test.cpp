#include <catch2/catch.hpp>
#include <nlohmann/json.hpp>

#include "analysis/report/schema.hpp"
#include "analysis/report/starter.hpp"
#include "support/support.hpp"

namespace epsim::testing {
namespace {

using Catch::Contains;

void check_refused(const std::vector<std::string>& arguments, const std::string& cause) {
  const ProcessResult result = run_epsim(arguments);
  CHECK(result.status == 2);
  CHECK_THAT(result.err, Contains(cause));
}

TEST_CASE("compare gives the settings that differ and the change in each figure") {
  const TempDir folder;
  const Path scenario = folder.write(
      "s.yaml", "workload: {synthetic: {rate: 2, duration: 9s, output: 20}}\ndecode: {ep: 32}");
  epsim_json({"run", scenario, "--out", folder / "a"});
  epsim_json({"run", scenario, "--out", folder / "b", "--set", "prices.gpu_hour=3"});

  const Json comparison = epsim_json({"compare", folder / "a", folder / "b"});
  CHECK(comparison["settings"] == Json::parse(R"({"prices.gpu_hour": {"a": "auto", "b": "3"}})"));
  CHECK(comparison["results"]["money.cost"]["a"].get<double>() == Approx(64 * 2 * 9 / 3600.0));
  CHECK_THAT(run_epsim({"compare", folder / "a", folder / "b"}).out,
             Contains("prices.gpu_hour") && Contains("$0.48") && Contains("+50.0%"));
  CHECK_THAT(run_epsim({"compare", folder / "a", folder / "a"}).out,
             Contains("The settings are the same"));

  check_refused({"compare", folder / "a", folder.path()}, "no summary.json");
  folder.write("b/summary.json", "[1]");
  check_refused({"compare", folder / "a", folder / "b"}, "not the summary of a run");
}

TEST_CASE("compare goes by model and by pool and opens a result from before there were any") {
  const TempDir folder;
  const Path scenario = folder.write("s.yaml", R"(
platform: h200
prices: {gpu_hour: 6}
pools:
  chat: {model: llama-3.3-70b, gpus: 4}
  code: {model: gpt-oss-120b, gpus: 1}
duration: 1min
workload:
  mix:
    - {name: a, model: llama-3.3-70b, synthetic: {rate: 1, input: 500, output: 20}}
    - {name: b, model: gpt-oss-120b, synthetic: {rate: 1, input: 500, output: 20}})");
  epsim_json({"run", scenario, "--out", folder / "a"});
  epsim_json({"run", scenario, "--out", folder / "b", "--set",
              "pools.more={model: llama-3.3-70b, gpus: 2}"});
  const Json comparison = epsim_json({"compare", folder / "a", folder / "b"});
  CHECK(comparison["a"]["models"]["llama-3.3-70b"]["slo_met"] == true);
  CHECK(comparison["results"]["pools.more.cost"]["a"].is_null());
  CHECK(comparison["results"]["pools.more.cost"]["b"].get<double>() == Approx(2 * 6 / 60.0));
  const std::string text = run_epsim({"compare", folder / "a", folder / "b"}).out;
  const auto rows_of = [&](const std::string& heading) {
    const std::size_t start = text.find("\n" + heading + "\n");
    REQUIRE(start != std::string::npos);
    return text.substr(start, text.find("\n\n", start) - start);
  };
  CHECK_THAT(rows_of("Model llama-3.3-70b"), Contains("$0.40") && Contains("$0.60"));
  CHECK_THAT(rows_of("Model gpt-oss-120b"), Contains("$0.10") && !Contains("+"));
  CHECK_THAT(rows_of("Pool more"), Contains("$0.20"));

  epsim_json({"run", "one-node", "--set", "duration=5s", "--out", folder / "c"});
  CHECK_THAT(run_epsim({"compare", folder / "c", folder / "c"}).out,
             !Contains("Pool") && !Contains("Model"));
  Json old = read_json(folder / "c/summary.json");
  old.erase("pools");
  old.erase("models");
  folder.write("c/summary.json", old.dump());
  CHECK_THAT(run_epsim({"compare", folder / "c", folder / "a"}).out, Contains("Pool chat"));
}

TEST_CASE("the starter scenario runs and never replaces a file") {
  const TempDir folder;
  const Path file = folder / "my.yaml";
  const ProcessResult init = run_epsim({"init", "--out", file});
  CHECK(init.out == read_file(file));
  CHECK_THAT(init.out, Contains(std::string("$schema=") + schema_file_name));
  CHECK(read_json(folder / schema_file_name) == epsim_json({"schema"}));
  CHECK(epsim_json({"run", file, "--set", "duration=5s"})["requests"]["completed"] > 0);

  folder.write("my.yaml", "seed: 7");
  check_refused({"init", "--out", file}, "exists already");
  CHECK(read_file(file) == "seed: 7");
}

TEST_CASE("init starts from two pools or with --colocated from one node") {
  const TempDir folder;
  epsim_json({"init", "--colocated", "--out", folder / "one.yaml"});
  const Json one = epsim_json({"run", folder / "one.yaml", "--set", "duration=1min"});
  CHECK(one["colocated"]["layout"] == "TP8");
  CHECK(one["nodes"]["peak"] == 1);
  CHECK(one["slo"]["met"] == true);
  CHECK_THAT(run_epsim({"init", "--out", folder / "two.yaml"}).out,
             Contains("\nprefill:") && Contains("\ndecode:") && Contains("overlap: auto"));
}

TEST_CASE("init states no price, so a GPU costs its rent and another model has no revenue") {
  const TempDir folder;
  run_epsim({"init", "--launch", "vllm serve meta-llama/Llama-3.3-70B-Instruct -tp 8", "--gpu",
             "b200", "--out", folder / "my.yaml"});
  const Json run = epsim_json({"run", folder / "my.yaml", "--set", "duration=1min"});
  CHECK(run["colocated"]["gpu_hour"] == 2.60);
  CHECK(run["money"]["revenue"].is_null());
}

TEST_CASE("init names a trace so that the two files can move together") {
  const TempDir folder;
  const Path trace = folder.write("a/it's: #1.csv", "x,y,z\n0,100,5\n2,300,7\n");
  check_refused({"init", "--trace", trace, "--out", folder / "a/my.yaml"}, "columns");
  CHECK(!exists(folder / "a/my.yaml"));
  epsim_json({"init", "--trace", trace, "--out", folder / "a/my.yaml", "--set",
              "columns={time: x, input: y, output: z}", "--set", "workload.time_unit=s"});
  std::filesystem::rename(folder / "a", folder / "b");
  CHECK(epsim_json({"run", folder / "b/my.yaml"})["tokens"]["input"] == 400);
}

TEST_CASE("init gives arrival times to a trace of lengths") {
  const TempDir folder;
  const Path trace = folder.write("lengths.csv", "input_tokens,output_tokens\n10,2\n20,3\n");
  epsim_json({"init", "--trace", trace, "--out", folder / "other/my.yaml"});
  CHECK(epsim_json({"run", folder / "other/my.yaml"})["tokens"]["output"] == 5);
}

TEST_CASE("the schema has each key's forms and limits") {
  const Json schema = json_schema(describe_scenario_files());
  CHECK(schema["additionalProperties"] == false);
  CHECK(schema["properties"]["sweep"]["properties"].contains("vary"));
  CHECK(schema["properties"]["decode"]["anyOf"][0]["enum"] == Json{"none"});
  const Json& decode = schema["properties"]["decode"]["anyOf"][1]["properties"];
  CHECK(decode["ep"]["anyOf"][1]["type"] == "integer");
  CHECK(decode["ep"]["anyOf"][1]["minimum"] == 1);
  CHECK(decode["ep"]["default"] == 144);
  CHECK(decode["redundant_experts"]["anyOf"][0]["enum"] == Json{"auto"});
  CHECK(decode["units"]["anyOf"][1]["properties"]["schedule"]["items"]["required"] ==
        Json{"from", "units"});
}

TEST_CASE("the scenario reference is up to date") {
  INFO("Regenerate it with: build/epsim schema --markdown > docs/scenario.md");
  const bool is_current =
      read_file(source_path("docs/scenario.md")) == reference_markdown(describe_scenario_files());
  CHECK(is_current);
}

}  // namespace
}  // namespace epsim::testing
