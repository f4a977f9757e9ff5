#include <catch2/catch.hpp>

#include "analysis/report/report.hpp"
#include "report/browser.hpp"

namespace epsim::testing {
namespace {

using Cells = std::vector<std::vector<std::string>>;

std::vector<std::string> column_of(const Json& table, std::size_t column) {
  std::vector<std::string> cells;
  for (std::size_t row = 1; row < table.size(); ++row) cells.push_back(table[row].at(column));
  return cells;
}

TEST_CASE("a sweep's report has its front and heat map and sorts its table") {
  const TempDir folder;
  folder.write("sweep.json", R"({
    "name": "<u>grid</u>", "kind": "run", "varied": ["gpu", "ep"], "seeds": 2,
    "cost_label": "$ per million output tokens", "warnings": ["<s>idle</s>"],
    "points": [
      {"set.gpu": "<b>", "set.ep": "32", "status": "ok", "pareto": true, "slo.met": true,
       "cost_per_million_output_tokens": 2, "speed_per_user": 20, "speed_per_user.ci95": 0.5},
      {"set.gpu": "<b>", "set.ep": "144", "status": "ok", "pareto": true, "slo.met": true,
       "cost_per_million_output_tokens": 10, "speed_per_user": 100},
      {"set.gpu": "h20", "set.ep": "32", "status": "does_not_fit", "reason": "<i>too large",
       "pareto": false, "cost_per_million_output_tokens": 0.5, "speed_per_user": 200},
      {"set.gpu": "h20", "set.ep": "144", "status": "ok", "pareto": false, "slo.met": false,
       "cost_per_million_output_tokens": 1, "speed_per_user": 9}]})");
  write_sweep_report(folder.path());
  const OpenedPage page = open_report(folder.path(), R"(
    const speed = document.querySelectorAll('.sortable button')[3];
    speed.click();
    speed.click();)",
                                      500);
  CHECK_THAT(page.text(), Catch::Contains("Cheapest within the SLO: gpu <b>, ep 32") &&
                              Catch::Contains("<u>grid</u>") && Catch::Contains("<s>idle</s>"));
  const Json& front = page.points("Cost against speed", "Pareto front");
  REQUIRE(front.size() == 2);
  CHECK(front[1]["x"] == 100);
  CHECK(front[1]["y"] == 10);
  CHECK(page.points("Cost against speed", "gpu h20").size() == 1);
  CHECK(page.found["heat"].get<Cells>() ==
        Cells{{"", "gpu"}, {"ep", "<b>", "h20"}, {"32", "$2.00", "–"}, {"144", "$10.00", "$1.00"}});
  CHECK(column_of(page.found["table"], 2) ==
        std::vector<std::string>{"$10.00", "$2.00", "$1.00", "<i>too large"});
  CHECK(page.found["table"][2][3] == "20 ± 0.500");
}

TEST_CASE("a sweep in which nothing could run has a report") {
  const TempDir folder;
  folder.write("sweep.json", R"({"name": "none", "kind": "step", "varied": ["a", "b"],
    "warnings": [], "points": [{"set.a": "1", "set.b": "2", "status": "invalid", "reason": "odd",
    "pareto": false, "cost_per_million_output_tokens": null, "speed_per_user": null}]})");
  write_sweep_report(folder.path());
  CHECK_THAT(open_report(folder.path()).text(),
             Catch::Contains("No point could be simulated") && Catch::Contains("odd"));
}

}  // namespace
}  // namespace epsim::testing
