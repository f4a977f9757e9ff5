#pragma once

#include <map>
#include <set>

#include "analysis/runs/measured_run.hpp"
#include "core/text.hpp"
#include "hardware/software.hpp"
#include "model/model.hpp"

namespace epsim {

/// The cells of one row of a runs file that are not empty, by column. Numbers have been checked,
/// and are written plainly.
struct RunRow {
  Location where;
  std::map<std::string, std::string> cells;
  std::set<std::string> options;
  mutable std::set<std::string> read;  // the columns and options that have been asked for

  bool has(const std::string& column) const { return cells.contains(column); }
  std::string text(const std::string& column) const {
    read.insert(column);
    return has(column) ? cells.at(column) : "";
  }
  double number(const std::string& column, double absent = 0) const {
    return has(column) ? parse_number(text(column)).value_or(absent) : absent;
  }
  /// Gives `to` the cell under `name`, unless it is empty.
  void copy(std::map<std::string, std::string>& to, const std::string& name,
            const std::string& column) const {
    if (has(column)) to[name] = text(column);
  }
  bool has_option(const std::string& name) const {
    read.insert(name);
    return options.contains(name);
  }
  bool is_disaggregated() const { return number("prefill_workers") > 0; }
};

/// The engine options that a row may name.
inline const std::vector<std::string> run_options{"adp_balance",           "allreduce_fusion",
                                                  "async_sched",           "batch_wait",
                                                  "chat_template",         "eplb",
                                                  "low_precision_combine", "piecewise_graph",
                                                  "prefix_cache",          "single_batch_overlap",
                                                  "two_batch_overlap"};

/// The names that a row's expert backend may be made of, joined by '+'.
std::vector<std::string> backend_names();

/// The deployment and the client of a row. Its values have the row's line. `engine` is the profile
/// that the row names, and `overrides` holds the keys that will be set afterwards.
Node scenario_of(const RunRow& row, const Model& model, const Software& engine,
                 const Node& overrides);

}  // namespace epsim
