#include "analysis/calibrate/calibrate.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "analysis/calibrate/least_squares.hpp"
#include "config/values.hpp"
#include "config/yaml.hpp"
#include "core/text.hpp"

namespace epsim {
namespace {

using Rows = std::vector<const Measurement*>;

constexpr double poor_fit = 0.25;       // a median error
constexpr double usual_scatter = 0.04;  // between runs of one kernel

/// The weight of a row. A time in whole microseconds has probably been rounded, and is then less
/// reliable the shorter it is.
double trust_in(Seconds time) {
  const double micros = time / microsecond;
  if (std::abs(micros - std::round(micros)) > 1e-6) return 1;
  return usual_scatter / std::hypot(usual_scatter, 0.5 / micros);
}

/// A log error whose square grows only linearly beyond a few percent, so that a noisy row cannot
/// pull the fit away from the others.
double robust_residual(double log_error) {
  return log_error * std::sqrt(2 / (1 + std::hypot(1, log_error / usual_scatter)));
}

FitErrors errors_of(const Rows& rows, const Software& software) {
  if (rows.empty()) return {};
  std::vector<std::pair<double, Location>> errors;
  for (const Measurement* row : rows)
    errors.emplace_back(std::abs(row->predict(software) / row->time - 1), row->where);
  std::ranges::stable_sort(errors, {}, [](const auto& error) { return error.first; });
  const double median =
      (errors[errors.size() / 2].first + errors[(errors.size() - 1) / 2].first) / 2;
  return {static_cast<int>(rows.size()), median, errors.back().first, errors.back().second};
}

void fit_rows(const std::vector<Parameter>& parameters, const Rows& rows,
              const Software& software) {
  // A weak prior at the base profile's values fixes the parameters that the rows do not determine.
  constexpr double pull = 0.02;
  std::vector<double> start;
  start.reserve(parameters.size());
  for (const Parameter& parameter : parameters) start.push_back(*parameter.value);
  minimise(parameters, [&] {
    std::vector<double> residuals;
    for (const Measurement* row : rows)
      residuals.push_back(
          robust_residual(trust_in(row->time) * std::log(row->predict(software) / row->time)));
    for (std::size_t i = 0; i < start.size(); ++i) {
      // score_flops gets a stronger prior. Unless the rows differ in head size, a costlier softmax
      // cannot be told from a lower compute rate.
      const double firmness = parameters[i].key == "score_flops" ? 10 : 1;
      residuals.push_back(firmness * pull * (*parameters[i].value - start[i]) /
                          (parameters[i].highest - parameters[i].lowest));
    }
    return residuals;
  });
}

/// Rounds the parameters as the profile will hold them, so that the errors are the profile's.
Node rounded_parameters(const std::vector<Parameter>& parameters, Node& profile) {
  Node map{.kind = Node::Kind::map};
  for (const Parameter& parameter : parameters) {
    const double shown = std::round(*parameter.value / parameter.unit * 1000) / 1000;
    *parameter.value = shown * parameter.unit;
    const Node value{.kind = parameter.unit != 1 ? Node::Kind::text : Node::Kind::literal,
                     .text = fmt::format("{}{}", shown, parameter.unit_name)};
    set_value(profile, parameter.section + "." + parameter.key, value);
    const bool is_index = parameter.section != parameters.front().section;
    set_value(map, (is_index ? "index_" : "") + parameter.key, value);
  }
  return map;
}

/// A family that gets its first fit also keeps the values that it had from its stand-in.
void add_unfitted(const KernelFits& fitted, const KernelFits& before, Node& profile) {
  const Node all = show_settings(fitted);
  const Node known = show_settings(before);
  const Node blank = show_settings(KernelFit{});
  for (Node& family : profile.children) {
    if (known.find(family.key)->kind == Node::Kind::map) continue;
    for (const Node& value : all.find(family.key)->children) {
      const Node* usual = blank.find(value.key);
      if (family.find(value.key) == nullptr && usual != nullptr && usual->text != value.text)
        family.children.push_back(value);
    }
  }
}

void add_warnings(const FamilyFit& fit, std::vector<std::string>& warnings) {
  const std::string& name = fit.family->name;
  if (fit.fitted.median > poor_fit) {
    warnings.push_back(
        fmt::format("{} cannot be fitted, and stays as in the base: its median error is {:.0f}%; "
                    "check that time_us is in microseconds, "
                    "and the shapes and --gpu",
                    name, 100 * fit.fitted.median));
  } else if (fit.fitted.rows < 2 * std::ssize(fit.parameters.children)) {
    warnings.push_back(
        fmt::format("{} has few rows for its {} parameters, so its fit stays close to the base "
                    "profile; add rows of other shapes",
                    name, fit.parameters.children.size()));
  }
}

std::vector<std::string> on_bounds(const std::vector<Parameter>& parameters) {
  std::vector<std::string> found;
  for (const Parameter& each : parameters) {
    const double margin = 1e-4 * (each.highest - each.lowest);
    if (*each.value > each.lowest + margin && *each.value < each.highest - margin) continue;
    found.push_back(fmt::format("{}{} {:.4g}{}",
                                each.section != parameters.front().section ? "index_" : "",
                                each.key, *each.value / each.unit, each.unit_name));
  }
  return found;
}

/// Another generation has other libraries for its experts. Those that were not timed here would
/// otherwise be preferred to those that were.
void drop_inherited_experts(Calibration& result, const KernelFits& inherited) {
  const auto is_for_experts = [](const FamilyFit& fit) {
    return fit.family->shape == Family::Shape::fused_experts;
  };
  if (std::ranges::none_of(result.families, is_for_experts)) return;
  for (std::size_t backend = 0; backend < moe_backend_names.size(); ++backend) {
    for (std::size_t format = 0; format < number_formats.size(); ++format) {
      const std::string key =
          fmt::format("{}.{}", moe_backend_names[backend], number_formats[format].name);
      if (inherited.moe_backends[backend][format] && result.fits.find(key) == nullptr)
        set_value(result.fits, key, values::text().show("none"));
    }
  }
}

void add_fits(Node& profile, const Calibration& calibration) {
  Node gpus{.kind = Node::Kind::map, .children = {calibration.fits}};
  gpus.children.front().key = calibration.gpu;
  Node added;
  set_value(added, "gpus", gpus);
  overlay(profile, added);
}

}  // namespace

Calibration calibrate(const std::vector<TimingRow>& timings, const Gpu& gpu, const Software& base,
                      bool holds_out) {
  const KernelFits& before = base.kernels_on(gpu);
  const std::vector<Measurement> measurements = measurements_of(timings, gpu, before);
  Software software = base;
  software.fits.kernels = before;
  // A benchmark times kernels alone.
  software.fits.gpus.clear();
  software.costs.in_service = {};
  Calibration result{
      .gpu = lower_case(gpu.name), .holds_out = holds_out, .fits = {.kind = Node::Kind::map}};
  if (const std::string like = base.timed_gpu_for(gpu); !like.empty() && like != result.gpu)
    set_value(result.fits, "like", values::text().show(like));
  for (const Family& family : kernel_families()) {
    Rows all;
    Rows fitted;
    Rows held_out;
    for (const Measurement& row : measurements) {
      if (row.family != &family) continue;
      all.push_back(&row);
      (holds_out && all.size() % 4 == 0 ? held_out : fitted).push_back(&row);
    }
    if (all.empty()) continue;
    const KernelFits fits_so_far = software.fits.kernels;
    const Node profile_so_far = result.fits;
    const std::vector<Parameter> parameters = family.parameters(software.fits.kernels);
    FamilyFit& fit = result.families.emplace_back(
        FamilyFit{.family = &family, .before = errors_of(all, software)});
    fit_rows(parameters, fitted, software);
    fit.on_bounds = on_bounds(parameters);
    fit.parameters = rounded_parameters(parameters, result.fits);
    fit.fitted = errors_of(fitted, software);
    fit.held_out = errors_of(held_out, software);
    for (const Measurement* row : all)
      fit.rows.push_back({row->where, row->time, row->predict(software)});
    add_warnings(fit, result.warnings);
    if (fit.fitted.median > poor_fit) {
      software.fits.kernels = fits_so_far;
      result.fits = profile_so_far;
    }
  }
  add_unfitted(software.fits.kernels, before, result.fits);
  return result;
}

std::vector<Calibration> calibrate(const Timings& timings, const std::vector<Gpu>& gpus,
                                   const Path& base, bool holds_out) {
  SoftwareChoice so_far{base, {.kind = Node::Kind::map}};
  std::vector<Calibration> results;
  for (const Gpu& gpu : gpus) {
    Software software = load_software(so_far, {});
    const bool is_first_of_its_kind = !results.empty() && software.timed_gpu_for(gpu).empty();
    if (is_first_of_its_kind) software.fits.kernels.like = results.back().gpu;
    Calibration& result =
        results.emplace_back(calibrate(timings.by_gpu.at(gpu.name), gpu, software, holds_out));
    if (is_first_of_its_kind) drop_inherited_experts(result, software.kernels_on(gpu));
    add_fits(so_far.changes, result);
  }
  return results;
}

std::string profile_text(const std::vector<Calibration>& calibrations, const std::string& base) {
  Node profile{.kind = Node::Kind::map};
  profile.children.emplace_back(values::text().show(base)).key = "base";
  for (const Calibration& calibration : calibrations) add_fits(profile, calibration);
  return "# Fitted by `epsim calibrate`. All else comes from the base.\n" +
         to_yaml(profile, /*is_compact=*/true);
}

}  // namespace epsim
