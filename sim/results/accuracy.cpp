#include "results/accuracy.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "core/text.hpp"
#include "io/csv_reader.hpp"

namespace epsim {
namespace {

constexpr const char* validated_groups = "platforms/validated-groups.csv";
constexpr std::uint64_t longest_measured_prompt = 8192;

/// Looks up a row of validated-groups.csv. An empty model or GPU stands for any.
std::optional<ValidatedGroup> find_group(const std::array<std::string, 4>& keys,
                                         const std::string& model_text) {
  enum Column { profiles, mode, model, gpu, left_out, runs, tpot, ttft, had };
  CsvReader table(
      builtin_path(validated_groups),
      [](const std::vector<std::string>& names) { return names.front() == "profiles"; }, "");
  while (table.next()) {
    const std::vector<std::string> dated = split(std::string(table.text(profiles)), ' ');
    bool matches = std::count(dated.begin(), dated.end(), keys[profiles]) > 0;
    for (const Column column : {mode, model, gpu}) matches &= table.text(column) == keys[column];
    if (!matches) continue;
    const std::string engine = keys[profiles].substr(0, keys[profiles].find('-'));
    return ValidatedGroup{fmt::format("{} runs of {}{}{}", keys[mode], engine,
                                      keys[model].empty() ? "" : " with " + model_text,
                                      keys[gpu].empty() ? "" : " on " + keys[gpu]),
                          table.text(left_out) == "gpu" ? "GPU" : "model",
                          static_cast<int>(table.count(runs)),
                          table.number(tpot),
                          table.number(ttft),
                          split(table.text(had), ' ')};
  }
  return std::nullopt;
}

/// Models of the same shapes were measured under one name.
std::string measured_name(const Model& model) {
  const std::string name = lower_case(model.name);
  if (name == "deepseek-r1") return "deepseek-v3";
  return name == "kimi-k2.5" ? "kimi-k2" : name;
}

/// Whether any cost differs from the built-in profile of that name. What an engine's flags choose
/// does not count, since the measured runs varied that too.
bool has_other_costs(const Software& software) {
  const Software validated =
      load_software(builtin_path(fmt::format("{}/{}.yaml", software_folder, software.name)));
  return software.fits != validated.fits || software.costs != validated.costs ||
         software.slowdown != validated.slowdown;
}

/// The parts of the design that no run of the group had.
void add_lacking(const ValidatedGroup& group, const PoolDesign& design,
                 std::vector<std::string>& unmeasured) {
  const auto lacks = [&](const std::string& feature) {
    return std::count(group.had.begin(), group.had.end(), feature) == 0;
  };
  if (const std::string weights = format_of(design.model.formats.weights).name; lacks(weights))
    unmeasured.push_back(weights + " weights");
  if (const MtpSettings& mtp = design.layout.mtp;
      mtp.draft_tokens > 0 && (mtp.ngram || mtp.model)) {
    unmeasured.push_back(fmt::format("drafts by {}", mtp.ngram ? "n-grams" : "a small model"));
  } else if (mtp.draft_tokens > 0 && lacks("speculation")) {
    unmeasured.emplace_back("speculation");
  }
  if (design.layout.ranks() > 1 && lacks("dp_attention")) unmeasured.emplace_back("DP attention");
}

std::string borrowed_kernels(const std::vector<PoolDesign>& designs) {
  std::set<std::string> lines;
  for (const PoolDesign& design : designs) {
    const KernelFits& fits = design.software.kernels_on(design.gpu);
    const std::string timed =
        fits.is_borrowed ? fits.like : design.software.timed_gpu_for(design.gpu);
    if (timed.empty() || timed == lower_case(design.gpu.name)) continue;
    lines.insert(fmt::format(
        "\nNo kernel was timed on {}, which is given the kernels of {}, scaled by its data sheet.",
        design.gpu.name, timed));
  }
  return fmt::to_string(fmt::join(lines, ""));
}

}  // namespace

bool has_own_profile(const Scenario& scenario, const PoolSettings& pool) {
  const std::optional<SoftwareChoice>& of_pool = pool.software;
  const std::optional<Path>& profile =
      of_pool && of_pool->profile ? of_pool->profile : scenario.software.profile;
  return profile && !is_builtin(*profile);
}

Accuracy accuracy_of(const RunResult& result) {
  const PoolDesign& design = result.designs.back();
  const std::string mode = result.is_colocated() ? "colocated" : "disaggregated";
  const std::string model = measured_name(design.model);
  const std::string gpu = lower_case(design.gpu.name);
  const std::string model_text =
      model == lower_case(design.model.name)
          ? model
          : fmt::format("{} (which has the shapes of {})", model, design.model.name);
  Accuracy accuracy{.borrowed = borrowed_kernels(result.designs)};
  for (const auto& [of_model, on_gpu] :
       {std::pair<std::string, std::string>{model, gpu}, {model, ""}, {"", gpu}, {"", ""}}) {
    accuracy.nearest = find_group({design.software.name, mode, of_model, on_gpu}, model_text);
    if (!accuracy.nearest) continue;
    if (of_model.empty()) accuracy.unmeasured.emplace_back("this model");
    if (on_gpu.empty())
      accuracy.unmeasured.emplace_back(of_model.empty() ? "this GPU" : "this model on this GPU");
    add_lacking(*accuracy.nearest, design, accuracy.unmeasured);
    if (has_other_costs(design.software))
      accuracy.unmeasured.emplace_back("these changes to the profile");
    break;
  }
  if (!accuracy.nearest && has_own_profile(result.scenario, result.settings_of(design)))
    accuracy.own_profile = design.software.name;
  const RequestTotals& totals = result.totals();
  if (result.fleet.measured.longest_prompt > longest_measured_prompt)
    accuracy.unmeasured.emplace_back("prompts over 8K tokens");
  if (totals.tokens.cache_hit > 0) accuracy.unmeasured.emplace_back("prefix reuse");
  if (!result.scenario.workload.is_closed_loop())
    accuracy.unmeasured.emplace_back("open-loop traffic");
  return accuracy;
}

std::string Accuracy::text() const {
  if (own_profile) {
    const std::string text = fmt::format(
        "{} is your own profile, so the errors of the built-in ones do not apply.\n"
        "Measure its error with `epsim validate --runs`, on runs that it was not fitted to.",
        in_quotes(*own_profile));
    return unmeasured.empty() ? text
                              : fmt::format("{}\nLike this run, they should have {}.", text,
                                            fmt::join(unmeasured, ", and "));
  }
  const std::string text =
      nearest ? fmt::format(
                    "on {} {}, with each run's {} left out of the fit,\nthe median error is "
                    "{:.0f}% for TPOT and {:.0f}% for TTFT.",
                    nearest->runs, nearest->description, nearest->left_out,
                    100 * nearest->tpot_error, 100 * nearest->ttft_error)
              : "this profile lies outside every group of benchmark runs that was validated.";
  if (unmeasured.empty()) return text + borrowed;
  return fmt::format("{}\nNone of them had {}.{}", text, fmt::join(unmeasured, ", or "), borrowed);
}

}  // namespace epsim
