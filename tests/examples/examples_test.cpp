#include <catch2/catch.hpp>
#include <nlohmann/json.hpp>

#include "support/support.hpp"

namespace epsim::testing {
namespace {

namespace fs = std::filesystem;

std::vector<Path> yaml_files(const std::string& folder) {
  std::vector<Path> files;
  for (const auto& entry : fs::directory_iterator(source_path(folder))) {
    if (entry.path().extension() == ".yaml") files.push_back(entry.path());
  }
  std::sort(files.begin(), files.end());
  REQUIRE(!files.empty());
  return files;
}

TEST_CASE("every shipped scenario runs") {
  skip_if_sanitized("too long");
  for (const Path& file : yaml_files("scenarios")) {
    INFO(file);
    if (!epsim_json({"check", file})["scenario"]["training"].is_string()) {
      CHECK(epsim_json({"train", file})["step_s"] > 0);
      if (file.stem() == "deepseek-training") continue;  // it has no traffic
    }
    const Json requests =
        epsim_json({"run", file, "--set", "duration=5s", "--set", "warm_up=0s"})["requests"];
    CHECK(requests["completed"] > 0);
    CHECK(requests["completed"] == requests["arrived"]);
  }
}

TEST_CASE("the production day gives the same result from its platform file") {
  skip_if_sanitized("too long");
  const auto peak_minute = [](const char* scenario) {
    Json result = epsim_json({"run", scenario, "--set", "workload.window=22:00..22:01"});
    result.erase("name");
    return result;
  };
  CHECK(peak_minute("deepseek-day-from-file") == peak_minute("deepseek-day"));
}

}  // namespace
}  // namespace epsim::testing
