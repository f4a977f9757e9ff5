#pragma once

#include "analysis/runs/run_row.hpp"

namespace epsim {

/// The rows of a runs file that name a scenario, each of which is read once.
class ScenarioRows {
 public:
  explicit ScenarioRows(std::vector<std::string> overrides) : overrides_(std::move(overrides)) {}

  /// All but its measured figures. Refuses a row that also describes a deployment or a client.
  MeasuredRun run_of(const RunRow& row);

 private:
  MeasuredRun read(const Path& file);

  std::vector<std::string> overrides_;
  std::map<Path, MeasuredRun> by_file_;
  std::map<std::string, std::string> model_names_;  // by shape
};

}  // namespace epsim
