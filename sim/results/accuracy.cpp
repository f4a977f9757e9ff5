#include "results/accuracy.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "config/yaml.hpp"
#include "core/text.hpp"
#include "results/slo_doubt.hpp"

namespace epsim {
namespace {

/// For a profile that was fitted to no whole runs. It reads one section, since a whole profile
/// takes as long to load as a small run does.
MeasuredErrors stand_in_errors() {
  const Node profile = load_yaml(builtin_path("platforms/software/sglang-2026-06.yaml"));
  return read_settings(*profile.find("accuracy"), MeasuredErrors{});
}

constexpr std::array<const char*, run_kind_names.size()> kind_words{
    "closed-loop", "open-loop", "disaggregated", "on GPUs with no kernel timings",
    "near saturation"};

Path profile_file(const Scenario& scenario, const PoolSettings& pool) {
  const std::optional<SoftwareChoice>& own = pool.software;
  return (own && own->profile ? own->profile : scenario.software.profile).value_or(Path{});
}

/// What an engine's flags choose does not count, since the measured runs varied that too.
bool has_other_costs(const Software& software, const Software& measured) {
  return software.fits != measured.fits || software.costs != measured.costs ||
         software.slowdown != measured.slowdown;
}

std::string borrowed_kernels(const std::vector<PoolDesign>& designs) {
  std::set<std::string> lines;
  for (const PoolDesign& design : designs) {
    const std::string donor = design.software.kernel_donor_of(design.gpu);
    if (donor.empty()) continue;
    lines.insert(fmt::format(
        "\nNo kernel was timed on {}, which is given the kernels of {}, scaled by its data sheet.",
        design.gpu.name, donor));
  }
  return fmt::to_string(fmt::join(lines, ""));
}

/// To two decimals, and outwards. A factor under 0.01 stays above 0.
ErrorRange in_hundredths(ErrorRange range) {
  constexpr double noise = 1e-9;
  const double scale = range.low < 0.1 ? 1e4 : 100;
  return {std::floor(range.low * scale + noise) / scale, std::ceil(range.high * 100 - noise) / 100};
}

/// A user's own runs speak only for runs like them.
std::optional<Accuracy> by_own_runs(const RunTraits& run, const MeasuredErrors& measured) {
  const std::optional<KindErrors>& errors = measured.of(run.kind());
  if (!errors || !run.lacking_in(measured).empty()) return std::nullopt;
  const char* kind = kind_words.at(static_cast<std::size_t>(run.kind()));
  return Accuracy{{errors->tpot_range, errors->ttft_range},
                  SimilarRuns{fmt::format("runs of your own ({})", kind), "fold", *errors}};
}

/// As the ranges are the widest of those kinds', so the errors are the largest.
SimilarRuns runs_of_kinds(const MeasuredErrors& measured, RunKinds kinds) {
  KindErrors all;
  std::vector<const char*> words;
  for (std::size_t kind = 0; kind < kinds.size(); ++kind) {
    const std::optional<KindErrors>& own = measured.kinds.at(kind);
    if (!kinds[kind] || !own) continue;
    words.push_back(kind_words.at(kind));
    all.runs += own->runs;
    all.tpot_error = std::max(all.tpot_error, own->tpot_error);
    all.ttft_error = std::max(all.ttft_error, own->ttft_error);
  }
  return {fmt::format("measured runs ({})", fmt::join(words, ", ")), "model, GPU or set", all};
}

Accuracy by_public_runs(const RunTraits& run, const Software& software, bool is_own,
                        bool is_changed) {
  const bool is_validated = ranges_for(software.accuracy, run.kinds, 0).has_value();
  const MeasuredErrors measured = is_validated ? software.accuracy : stand_in_errors();
  Accuracy accuracy{.unmeasured = run.lacking_in(measured)};
  if (!is_validated || is_own) {
    accuracy.unmeasured.push_back("the profile " + in_quotes(software.name));
  } else {
    if (is_changed) accuracy.unmeasured.emplace_back("these changes to the profile");
    accuracy.nearest = runs_of_kinds(measured, run.kinds);
  }
  accuracy.ranges =
      ranges_for(measured, run.kinds, accuracy.unmeasured.size()).value_or(LatencyRanges{});
  return accuracy;
}

std::string statement_of(const Accuracy& accuracy, const RunResult& result) {
  const auto& [tpot, ttft] = accuracy.ranges;
  std::string text = fmt::format(
      "four times in five, expect {:g} to {:g} times this TPOT, and {:g} to {:g} times this "
      "TTFT.\n",
      tpot.low, tpot.high, ttft.low, ttft.high);
  if (accuracy.slo_in_doubt) {
    text += fmt::format("The SLO's verdict lies within those ranges: a real fleet may {} it.\n",
                        result.meets_slo() ? "miss" : "meet");
  }
  const std::optional<SimilarRuns>& nearest = accuracy.nearest;
  text += nearest ? fmt::format("That is from {} {},\neach with its {} left out of the fit.",
                                with_commas(nearest->errors.runs), nearest->description,
                                nearest->left_out)
                  : "That is assumed from public runs of other profiles; `epsim calibrate --runs` "
                    "measures it on yours.";
  if (!accuracy.unmeasured.empty()) {
    text += fmt::format("\nNot measured on this engine: {}.", fmt::join(accuracy.unmeasured, ", "));
  }
  return text + borrowed_kernels(result.designs);
}

}  // namespace

bool has_own_profile(const Scenario& scenario, const PoolSettings& pool) {
  return !is_builtin(profile_file(scenario, pool));
}

Accuracy accuracy_of(const RunResult& result) {
  const PoolDesign& design = result.designs.back();
  const Path profile = profile_file(result.scenario, result.settings_of(design));
  const bool is_changed = has_other_costs(design.software, load_software(profile));
  const RunTraits run = traits_of(result, result.totals());
  const std::optional<Accuracy> own =
      is_changed ? std::nullopt : by_own_runs(run, design.software.own_accuracy);
  Accuracy accuracy =
      own ? *own : by_public_runs(run, design.software, !is_builtin(profile), is_changed);
  accuracy.ranges = {in_hundredths(accuracy.ranges.tpot), in_hundredths(accuracy.ranges.ttft)};
  accuracy.slo_in_doubt = is_slo_in_doubt(result, accuracy.ranges);
  accuracy.statement = statement_of(accuracy, result);
  return accuracy;
}

}  // namespace epsim
