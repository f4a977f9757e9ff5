#include "analysis/sweep/figures.hpp"
#include "analysis/sweep/results.hpp"
#include "sweep/sweep_support.hpp"

namespace epsim::testing {
namespace {

using Catch::Contains;

constexpr const char* two_models = R"(
platform: h200
software: ideal
prices: {gpu_hour: 6}
pools:
  chat: {model: llama-3.3-70b, gpus: 4}
  reads: {role: prefill, model: gpt-oss-120b, gpus: 2, attention_tp: 2, ep: 1}
  writes: {role: decode, model: gpt-oss-120b, gpus: 2, attention_tp: 2, ep: 1}
duration: 1min
workload:
  mix:
    - {name: a, model: llama-3.3-70b, synthetic: {rate: 1, input: 500, output: 20}}
    - {name: b, model: gpt-oss-120b, synthetic: {rate: 1, input: 500, output: 20}}
)";

TEST_CASE("a sweep varies a pool's size and the inventory that must hold it") {
  const TempDir dir;
  const Json sweep =
      epsim_json({"sweep", dir.write("s.yaml", two_models), "--vary", "pools.chat.units=1,2",
                  "--vary", "fleet.inventory.h200=8,12", "--out", dir / "out"});
  const Json& rows = sweep["points"];
  CHECK(rows[2]["status"] == "impossible");
  CHECK(rows[3]["inventory.h200.peak"] == 12);
  CHECK(figure_of(rows[0], "models.llama-3.3-70b.money.cost") == Approx(4 * 6 / 60.0));
  CHECK(figure_of(rows[3], "models.llama-3.3-70b.money.cost") == Approx(8 * 6 / 60.0));
  CHECK(sweep["frontier"][0]["mode"] == "mixed");
  CHECK(sweep["frontier"][0]["gpu"] == "h200");
}

TEST_CASE("a sweep of a pool's GPU has a curve for each and minds their prices") {
  const TempDir dir;
  const Arguments command = {"sweep",  dir.write("s.yaml", two_models),
                             "--vary", "pools.chat.gpu=h200,b200",
                             "--out",  dir / "out"};
  const Json sweep = epsim_json(command);
  REQUIRE(sweep["frontier"].size() == 2);
  CHECK(sweep["frontier"][1]["gpu"] == "b200+h200");
  CHECK_THAT(sweep["warnings"].dump(), Contains("these GPUs all cost $6.00"));
  const Json priced =
      epsim_json(command + Arguments{"--set", "prices.gpus=[{gpu: b200, gpu_hour: 9}]"});
  CHECK_THAT(priced["warnings"].dump(), !Contains("all cost") && !Contains("has a price for"));
}

TEST_CASE("a sweep's table names the model that misses the SLO") {
  const TempDir dir;
  const ProcessResult sweep =
      run_epsim({"sweep", dir.write("s.yaml", two_models), "--set", "classes.a.slo.tpot=1us",
                 "--vary", "pools.chat.units=1", "--out", dir / "out"});
  CHECK_THAT(sweep.out, Contains("(llama-3.3-70b 0.00%)") && Contains("ITL p99"));
}

TEST_CASE("a sweep's steps are those of the pool that it names or varies") {
  const TempDir dir;
  const std::string file = dir.write("s.yaml", two_models);
  const Arguments steps = {"sweep", file,     "--phase",   "decode", "--context",
                           "900",   "--vary", "batch=2,4", "--out",  dir / "out"};
  const Json varied = epsim_json(steps + Arguments{"--vary", "pool=chat,writes"})["points"];
  for (const auto& [index, pool] : {std::pair{0, "chat"}, {1, "writes"}}) {
    const Json single = epsim_json(
        {"step", file, "--phase", "decode", "--context", "900", "--batch", "4", "--pool", pool});
    CHECK(epsim_json(steps + Arguments{"--pool", pool})["points"][1]["step_ms"] ==
          single["step_ms"]);
    CHECK(varied[2 + index]["step_ms"] == single["step_ms"]);
  }
  CHECK(varied[2]["step_ms"] != varied[3]["step_ms"]);
}

TEST_CASE("a sweep refuses a pool that is missing or mistyped before it starts") {
  const TempDir dir;
  const Arguments start = {"sweep", dir.write("s.yaml", two_models), "--out", dir / "out"};
  const Arguments steps = {"--phase", "decode", "--context", "900", "--vary", "batch=2,4"};
  for (const auto& [more, cause] : std::vector<std::pair<Arguments, std::string>>{
           {{"--vary", "pools.caht.units=1,2"}, "no pool 'caht'; did you mean 'chat'"},
           {steps, "--pool"},
           {steps + Arguments{"--pool", "caht"}, "did you mean 'chat'"},
           {steps + Arguments{"--pool", "reads"}, "takes no such step"},
           {{"--vary", "seed=1,2", "--pool", "chat"}, "pool belongs to a single step"}}) {
    const ProcessResult result = run_epsim(start + more);
    CHECK(result.status == 2);
    CHECK_THAT(result.err, Contains(cause));
  }
  CHECK(kept_points(dir / "out").empty());
}

TEST_CASE("a model meets the SLO in a row only if it does with every seed") {
  const auto seed = [](double a, double b) {
    return Json{{cost_field, 1},
                {"slo.met", false},
                {"slo.attainment", 0.95},
                {"models.a.1.slo.met", a == 1},
                {"models.a.1.slo.attainment", a},
                {"models.b.slo.met", b == 1},
                {"models.b.slo.attainment", b}};
  };
  const Json row = combine_seeds({seed(0.5, 1), seed(1, 0.8)});
  CHECK(models_that_miss(row) == "a.1 75.00%, b 90.00%");
  CHECK(least_attainment(row) == 0.75);
}

}  // namespace
}  // namespace epsim::testing
