#include <catch2/catch.hpp>
#include <nlohmann/json.hpp>
#include <set>

#include "support/support.hpp"

namespace epsim::testing {
namespace {

std::vector<std::string> eplb_of(const Path& load, const std::string& slots) {
  return {"eplb", load, "--groups", "1", "--nodes", "1", "--gpus", "2", "--slots", slots};
}

}  // namespace

TEST_CASE("eplb reads SGLang's CSV as the matrix that it stands for") {
  const TempDir dir;
  const Path table =
      dir.write("a.csv", "layer_id,expert_id,count\n1,3,10\n1,0,30\n2,1,7\n1,1,40\n1,0,60\n");
  const Path matrix = dir.write("a.json", "[[0, 0, 0, 0], [90, 40, 0, 10], [0, 7, 0, 0]]");
  CHECK(epsim_json(eplb_of(table, "6")) == epsim_json(eplb_of(matrix, "6")));
  CHECK_THAT(run_epsim(eplb_of(dir.write("b.csv", "layer_id,expert_id,count\n0,-1,5\n"), "6")).err,
             Catch::Contains("b.csv:2: expert_id cannot be '-1'"));
}

TEST_CASE("eplb says how to convert a PyTorch dump") {
  const TempDir dir;
  const ProcessResult result = run_epsim(eplb_of(dir.write("a.pt", "PK\3\4archive"), "6"));
  CHECK(result.status == 2);
  CHECK_THAT(result.err, Catch::Contains("python3 -c") && Catch::Contains("torch.load"));
}

TEST_CASE("eplb gives a model's dense layers their rows") {
  const TempDir dir;
  std::vector<std::vector<int>> load(58, std::vector<int>(256, 1));
  load[0][7] = 1000;
  std::vector<std::string> command = eplb_of(dir.write("a.json", Json(load).dump()), "258");
  CHECK_THAT(run_epsim(command).err, Catch::Contains("add --model deepseek-v3"));
  command.insert(command.end(), {"--model", "deepseek-v3"});
  const Json map = epsim_json(command)["physical_to_logical_map"];
  REQUIRE(map.size() == 3 + 58);
  CHECK(std::count(map[3].begin(), map[3].end(), 7) == 1 + 2);
  CHECK(std::set<int>(map[0].begin(), map[0].end()).size() == 256);
  command.back() = "qwen3-235b";
  CHECK(run_epsim(command).status == 2);

  command = eplb_of(dir.write("b.json", Json(std::vector(24, std::vector(128, 1))).dump()), "128");
  command.insert(command.end(), {"--model", "llama-4-maverick"});
  CHECK_THAT(run_epsim(command).err, Catch::Contains("a row for every layer"));
}

}  // namespace epsim::testing
