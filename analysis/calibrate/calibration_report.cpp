#include "analysis/calibrate/calibration_report.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "config/yaml.hpp"
#include "core/text.hpp"

namespace epsim {
namespace {

std::string percent_or_dash(const FitErrors& errors, double value) {
  return errors.rows > 0 ? fmt::format("{:.1f}%", 100 * value) : "-";
}

Json errors_json(const FitErrors& errors) {
  if (errors.rows == 0) return {{"rows", 0}, {"median_error", nullptr}, {"max_error", nullptr}};
  return {{"rows", errors.rows}, {"median_error", errors.median}, {"max_error", errors.worst}};
}

bool has_several_files(const Calibration& calibration) {
  const std::string& first = calibration.families.front().rows.front().where.file;
  return std::ranges::any_of(calibration.families, [&](const FamilyFit& fit) {
    return std::ranges::any_of(fit.rows,
                               [&](const FittedRow& row) { return row.where.file != first; });
  });
}

std::string text_of(const Calibration& calibration) {
  std::vector<std::vector<std::string>> rows{{"kernel", "rows", "median error: before",
                                              "fitted rows", "held-out rows", "worst row",
                                              "on line"}};
  const bool names_files = has_several_files(calibration);
  std::string bounds;
  for (const FamilyFit& fit : calibration.families) {
    const FitErrors& worst = fit.held_out.worst > fit.fitted.worst ? fit.held_out : fit.fitted;
    const std::string file =
        names_files ? Path(worst.worst_row.file).filename().string() + ":" : "";
    rows.push_back({fit.family->name, std::to_string(fit.before.rows),
                    percent_or_dash(fit.before, fit.before.median),
                    percent_or_dash(fit.fitted, fit.fitted.median),
                    percent_or_dash(fit.held_out, fit.held_out.median),
                    percent_or_dash(worst, worst.worst),
                    file + std::to_string(worst.worst_row.line)});
    if (!fit.on_bounds.empty())
      bounds += fmt::format("  {}: {}\n", fit.family->name, fmt::join(fit.on_bounds, ", "));
  }
  if (!bounds.empty())
    bounds = "These ended on a bound. At 0 the rows show no such cost; elsewhere, check them:\n" +
             bounds + "\n";
  return fmt::format("Kernel fits for {}; {} was held out.\n\n{}\n{}", in_quotes(calibration.gpu),
                     calibration.holds_out ? "every fourth row of each kernel" : "no row",
                     text_table(rows, "lrrrrrr"), bounds);
}

Json json_of(const Calibration& calibration) {
  Json kernels = Json::object();
  for (const FamilyFit& fit : calibration.families) {
    Json rows = Json::array();
    for (const FittedRow& row : fit.rows) {
      rows.push_back({{"file", Path(row.where.file).filename().string()},
                      {"line", row.where.line},
                      {"measured_us", row.measured / microsecond},
                      {"modelled_us", row.modelled / microsecond}});
    }
    kernels[fit.family->name] = {{"before", errors_json(fit.before)},
                                 {"fitted", errors_json(fit.fitted)},
                                 {"held_out", errors_json(fit.held_out)},
                                 {"parameters", to_json(fit.parameters)},
                                 {"on_bounds", fit.on_bounds},
                                 {"rows", rows}};
  }
  return {{"gpu", calibration.gpu},
          {"kernels", kernels},
          {"fits", to_json(calibration.fits)},
          {"warnings", calibration.warnings}};
}

}  // namespace

std::string calibration_text(const std::vector<Calibration>& calibrations, const Timings& timings) {
  std::string text;
  for (const Calibration& calibration : calibrations) text += text_of(calibration);
  if (timings.left_out.empty()) return text;
  std::vector<std::vector<std::string>> rows{{"rows left out", "being"}};
  for (const auto& [why, count] : timings.left_out) rows.push_back({with_commas(count), why});
  return text + text_table(rows, "rl") + "\n";
}

Json calibration_json(const std::vector<Calibration>& calibrations, const Timings& timings) {
  Json each = Json::array();
  for (const Calibration& calibration : calibrations) each.push_back(json_of(calibration));
  Json answer = each.size() == 1 ? each.front() : Json{{"gpus", each}};
  answer["left_out"] = timings.left_out;
  return answer;
}

}  // namespace epsim
