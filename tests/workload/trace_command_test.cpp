#include <catch2/catch.hpp>
#include <nlohmann/json.hpp>

#include "support/support.hpp"

namespace epsim::testing {

TEST_CASE("trace stats gives totals and percentiles and the rate over time") {
  const TempDir dir;
  std::string text = "at,in,out\n";
  const bool in_order = GENERATE(true, false);
  for (int row = 0; row < 100; ++row) {
    const int i = in_order ? row + 1 : 100 - row;
    text += std::to_string(i <= 90 ? i - 1 : 600) + "," + std::to_string(i) + ",2\n";
  }
  const std::string path = dir.write("t.csv", text + "600,5,0\n");
  const Json stats = epsim_json({"trace", "stats", path, "--set", "workload.time_unit=s", "--set",
                                 "columns={time: at, input: in, output: out}"});
  CHECK(stats["requests"] == 100);
  CHECK(stats["skipped"] == 1);
  CHECK(stats["input_tokens"] == 5050);
  CHECK(stats["span_s"] == 600);
  CHECK(stats["input_length"] ==
        Json{{"mean", 50.5}, {"p50", 50}, {"p90", 90}, {"p99", 99}, {"max", 100}});
  CHECK(stats["requests_per_s"]["busiest_minute"] == 1);
  CHECK(stats["requests_per_s"]["over_time"][1]["rate"] == 0.5);
  CHECK(stats["requests_per_s"]["over_time"][9]["requests"] == 10);
  CHECK_FALSE(stats.contains("ideal_hit_rate"));

  const ProcessResult unmapped = run_epsim({"trace", "stats", path});
  CHECK(unmapped.status == 2);
  CHECK_THAT(unmapped.err, Catch::Contains("t.csv:1:"));
}

TEST_CASE("trace stats counts the requests of each model if their column is named") {
  const TempDir dir;
  const std::string path = dir.write(
      "t.csv", "arrival_s,input_tokens,output_tokens,asked\n2,9,2,glm-4.5\n0,9,2,b\n1,9,2,b\n");
  CHECK(epsim_json({"trace", "stats", path, "--set", "columns.model=asked"})["models"] ==
        Json{{"glm-4.5", 1}, {"b", 2}});
  CHECK_FALSE(epsim_json({"trace", "stats", path}).contains("models"));
}

TEST_CASE("trace stats agrees with every field of the public traces' totals") {
  const Json expected = read_json(public_data("traces/expected.json"));
  for (const auto& file : expected.items()) {
    const Json stats = epsim_json({"trace", "stats", public_data("traces/" + file.key())});
    for (const auto& field : file.value().items()) {
      INFO(file.key() << " " << field.key());
      if (field.key() == "ideal_hit_rate") {
        CHECK(stats.at(field.key()).get<double>() ==
              Approx(field.value().get<double>()).epsilon(0).margin(1e-6));
      } else {
        CHECK(stats.at(field.key()) == field.value());
      }
    }
  }
}

TEST_CASE("init writes a scenario that plays a folder of agent sessions") {
  const TempDir dir;
  std::filesystem::create_directory(dir / "agents");
  for (const char* name : {"agents/a.json", "agents/b.json"}) {
    dir.write(name, R"({"requests": [{"t": 0, "in": 100, "out": 5},
                                     {"t": 3, "in": 300, "out": 7, "think_time": 1}]})");
  }
  const ProcessResult init =
      run_epsim({"init", "--colocated", "--trace", dir / "agents", "--out", dir / "s.yaml"});
  CHECK_THAT(init.out, Catch::Contains("4 requests in 2 sessions, with 200 tokens in and 6 out"));
  const Json run = epsim_json({"run", dir / "s.yaml", "--out", dir / "out"});
  CHECK(run["sessions"]["completed"] == 2);
  CHECK(run["tokens"]["input"] == 800);
}

TEST_CASE("a generated trace runs to the same result as its scenario") {
  const TempDir dir;
  const std::string scenario = dir.write("s.yaml", R"(
workload:
  mix:
    - {name: chat, synthetic: {base: chat, duration: 20s, rate: 10, conversations: {turn_gap: 4s}}}
    - {name: api, synthetic: {base: deepseek-day, duration: 20s, rate: 5}}
decode: {ep: 32}
)");
  const std::string replay = dir.write("r.yaml", "workload: {trace: t.csv}\ndecode: {ep: 32}\n");
  const Json written = epsim_json({"trace", "generate", scenario, "--out", dir / "t.csv"});
  // Each is warmed up by traffic of its own, which changes no request.
  for (const std::string& file : {scenario, replay}) {
    const Json warm = epsim_json({"run", file});
    CHECK(warm["requests"]["arrived"] == written["requests"]);
    CHECK(warm["tokens"]["input"] == written["input_tokens"]);
    CHECK(warm["duration_s"] == 20);
  }
  const Json want = epsim_json({"run", scenario, "--set", "warm_up=0s"});
  const Json got = epsim_json({"run", replay, "--set", "warm_up=0s"});
  CHECK(want["requests"]["arrived"] == written["requests"]);
  for (const char* key :
       {"requests", "tokens", "ttft_ms", "tpot_ms", "money", "cache", "classes"}) {
    CHECK(got.at(key) == want.at(key));
  }
  CHECK(run_epsim({"trace", "generate", replay, "--out", dir / "t.csv"}).status == 2);
}

}  // namespace epsim::testing
