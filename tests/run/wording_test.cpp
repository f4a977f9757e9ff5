// What a run says to a newcomer.

#include "results/wording.hpp"

#include "run/small_fleet.hpp"

namespace epsim::testing {
namespace {

TEST_CASE("amounts keep their fractions, and only 1 is singular") {
  CHECK(counted(0.5, "node-hour") == "0.5 node-hours");
  CHECK(counted(1.0001, "node-hour") == "1 node-hour");
  CHECK(counted(-1e-15, "node-hour") == "0 node-hours");
  CHECK(amount_text(8 / 3.0) == "2.67");
  CHECK(amount_text(99.99) == "100");
  CHECK(amount_text(1230.4) == "1,230");
}

TEST_CASE("one-node meets its SLO, and the advice for a tighter one can be launched") {
  CHECK(epsim_json({"run", "one-node"})["slo"]["met"] == true);
  CHECK_THAT(run_epsim({"run", "one-node", "--set", "slo.tpot=75ms", "--no-advice"}).out,
             Catch::Contains("SLO MISSED") && Catch::Contains("its one minute with the most") &&
                 Catch::Contains("tokens/step/GPU") && !Catch::Contains("admission"));
  const Json advice = epsim_json({"run", "one-node", "--set", "slo.tpot=75ms"})["limit"]["advice"];
  std::vector<std::string> command = {"export", "one-node", "--for", "sglang"};
  for (const Json& each : advice["set"])
    command.insert(command.end(), {"--set", each.get<std::string>()});
  CHECK_THAT(run_epsim(command).out,
             Catch::Contains("--enable-mixed-chunk") && !Catch::Contains("batching"));
}

TEST_CASE("a queue behind the memory that SGLang holds back is blamed on memory") {
  const SmallRun run = run_with_files("one-node", {"workload.scale=4", "workload.scale_by=copies"});
  REQUIRE(run.minutes.at("kv_use").front() < 0.85);
  CHECK(run.limit() == "decode_memory");
}

}  // namespace
}  // namespace epsim::testing
