#include <catch2/catch.hpp>
#include <nlohmann/json.hpp>

#include "support/support.hpp"

namespace epsim {

TEST_CASE("step counts accepted drafts and still times a batch that does not fit") {
  const Json step = testing::epsim_json(
      {"step", "deepseek-day", "--phase", "decode", "--batch", "400", "--context", "5000"});
  CHECK(step["tokens_per_s_per_gpu"].get<double>() ==
        Approx(400 * 1.85e3 / step["step_ms"].get<double>()));
  CHECK(step["memory"]["kv_gb"].get<double>() == Approx(400 * 5000 * 62 * 1152.0 / 1e9));
  CHECK(step["memory"]["max_batch"].get<int>() < 400);
  CHECK_THAT(step["warnings"].at(0).get<std::string>(), Catch::Contains("does not fit"));
}

TEST_CASE("eplb prints only what SGLang loads") {
  const testing::TempDir dir;
  const std::string load = dir.write("load.json", R"({"logical_count": [[90, 40, 20, 10]]})");
  std::vector<std::string> command{"eplb", load,     "--groups", "1",       "--nodes",
                                   "1",    "--gpus", "2",        "--slots", "6"};
  CHECK(testing::epsim_json(command).dump() == R"({"physical_to_logical_map":[[1,0,3,0,0,2]]})");
  command.back() = "5";
  CHECK(testing::run_epsim(command).status == 2);
}

TEST_CASE("step names the CPU's time, a rank's batch and the drafter in plain words") {
  using Catch::Contains;
  const auto step = [](std::vector<std::string> more) {
    more.insert(more.begin(),
                {"step", "one-node", "--batch", "32", "--per-rank", "--context", "2000"});
    return testing::run_epsim(more).out;
  };
  CHECK_THAT(step({"--phase", "mixed", "--chunk", "2048", "--set", "software.host.launch=1ms"}),
             Contains("limited by  CPU scheduling and kernel launches") && Contains(" a rank (") &&
                 !Contains("scheduler"));
  CHECK(Json::parse(step({"--phase", "decode", "--json"}))["parts_ms"].contains("scheduler"));
  CHECK_THAT(step({"--phase", "decode", "--set", "colocated.mtp={draft_tokens: 2}"}),
             Contains("MTP gives"));
  CHECK_THAT(step({"--phase", "decode", "--set", "colocated.mtp={draft_tokens: 2, eagle: {}}"}),
             Contains("EAGLE gives"));
}

}  // namespace epsim
