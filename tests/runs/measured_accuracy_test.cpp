// Guards the errors that docs/accuracy.md gives for the shipped profiles. Each limit is that page's
// figure and about a tenth more.

#include <catch2/catch.hpp>
#include <nlohmann/json.hpp>

#include "core/files.hpp"
#include "support/support.hpp"

namespace epsim {
namespace {

double mean_over_sets(const Json& sets, const char* measure) {
  double sum = 0;
  int count = 0;
  for (const auto& [name, set] : sets.items()) {
    if (name == "all" || !set.contains(measure)) continue;
    sum += set[measure]["median"].get<double>();
    ++count;
  }
  return sum / count;
}

/// The share of the runs whose mean `latency` lies within the range that epsim gave for them.
double share_in_range(const Json& runs, const std::string& latency) {
  const std::string mean = latency + "_mean_ms";
  double judged = 0;
  double within = 0;
  for (const Json& run : runs) {
    const std::string measured = run.value(mean, "");
    if (measured.empty()) continue;
    const double factor = std::stod(measured) / run["simulated"][mean].get<double>();
    const Json& range = run["accuracy"][latency + "_range"];
    judged += 1;
    within += range[0] <= factor && factor <= range[1] ? 1 : 0;
  }
  return within / judged;
}

}  // namespace

TEST_CASE("closed-loop benchmarks are predicted within the manual's errors") {
  testing::skip_if_sanitized("it simulates 1,473 runs");
  const Json errors = testing::epsim_json(
      {"validate", "--runs", testing::public_data("serving/runs.csv")})["errors"]["overall"];
  CHECK(errors["simulated"] == 1473);
  CHECK(errors["tpot"]["median"] < 0.06);
  CHECK(errors["tpot"]["mean"] < 0.13);
  CHECK(errors["ttft"]["median"] < 0.15);
  CHECK(errors["ttft"]["mean"] < 0.24);
  CHECK(errors["throughput"]["median"] < 0.075);
}

TEST_CASE("other traffic is predicted within the manual's errors, and mostly within its ranges") {
  testing::skip_if_sanitized("it simulates 545 runs");
  const testing::TempDir dir;
  const ProcessResult replayed =
      run_program({"python3", testing::public_data("../tools/measured-traffic"), "--epsim",
                   testing::program_path(), "--out", dir.path()});
  INFO(replayed.out << replayed.err);
  REQUIRE(replayed.status == 0);
  const Json results = Json::parse(read_file(dir / "results.json", 64 << 20));
  const Json& sets = results["sets"];
  CHECK(sets["all"]["simulated"] == 545);
  CHECK(mean_over_sets(sets, "tpot") < 0.125);
  CHECK(mean_over_sets(sets, "ttft") < 0.23);
  CHECK(mean_over_sets(sets, "ttft_tail") < 0.275);
  CHECK(mean_over_sets(sets, "capacity") < 0.093);
  CHECK(sets["blis"]["e2e"]["median"] < 0.04);
  CHECK(sets["blis"]["ttft"]["median"] < 0.17);
  CHECK(sets["kubecon"]["tpot"]["median"] < 0.055);
  for (const char* latency : {"tpot", "ttft"}) {
    CAPTURE(latency);
    CHECK(share_in_range(results["runs"], latency) == Approx(0.825).margin(0.075));
  }
}

}  // namespace epsim
