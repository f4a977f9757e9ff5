#include "analysis/runs/engine_parameters.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace epsim {

double EngineParameter::position(const Software& software) const {
  return clamped(std::log(value(software) + floor));
}

bool EngineParameter::is_in_bounds(const Software& software) const {
  return position(software) == std::log(value(software) + floor);
}

double EngineParameter::clamped(double position) const {
  constexpr double least_ratio = 0.05;
  return std::clamp(position, std::log(floor > 0 ? floor : least_ratio), std::log(most + floor));
}

std::string EngineParameter::text(double position) const {
  const double exact = std::clamp(std::exp(position) - floor, 0.0, most);
  return text_of(exact < 1e-6 * floor ? 0 : exact);
}

std::string EngineParameter::text_of(double amount) const {
  if (!is_time) return fmt::format("{:.3g}", amount);
  const bool is_long = Seconds{amount} >= 0.1 * millisecond;
  return fmt::format("{:.3g}{}", Seconds{amount} / (is_long ? millisecond : microsecond),
                     is_long ? "ms" : "us");
}

const std::vector<EngineParameter>& engine_parameters() {
  using Of = const Software&;
  const auto delay = [](const char* key, double (*value)(Of), double floor_us, double spread) {
    constexpr Seconds longest = 900 * millisecond;
    return EngineParameter{key, value, floor_us * microsecond.value, longest.value, spread, true};
  };
  // Assumed: the bounds and the spreads.
  static const std::vector<EngineParameter> parameters{
      {"in_service.launch", [](Of s) { return s.costs.in_service.launch; }, 0, 5, 0.3},
      {"in_service.compute", [](Of s) { return s.costs.in_service.compute; }, 0, 1.5, 0.15},
      {"in_service.bandwidth", [](Of s) { return s.costs.in_service.bandwidth; }, 0, 1.3, 0.15},
      {"in_service.experts", [](Of s) { return s.costs.in_service.experts; }, 0, 10, 0.3},
      {"in_service.collective_latency", [](Of s) { return s.costs.in_service.collective_latency; },
       0, 20, 0.5},
      {"in_service.prefill", [](Of s) { return s.costs.in_service.prefill; }, 0, 1.2, 0.2},
      delay(
          "in_service.fp4_launch", [](Of s) { return s.costs.in_service.fp4_launch.value; }, 1, 1),
      delay(
          "in_service.block_fp8_launch",
          [](Of s) { return s.costs.in_service.block_fp8_launch.value; }, 1, 1),
      delay(
          "in_service.network_ramp", [](Of s) { return s.costs.in_service.network_ramp.value; }, 5,
          1),
      delay(
          "in_service.draft_gap", [](Of s) { return s.costs.in_service.draft_gap.value; }, 100, 1),
      delay(
          "small_kernels.launch", [](Of s) { return s.fits.small_kernels.launch.value; }, 0.1, 0.4),
      delay(
          "in_service.draft_request_gap",
          [](Of s) { return s.costs.in_service.draft_request_gap.value; }, 3, 1),
      delay(
          "request_overhead", [](Of s) { return s.costs.request_overhead.value; }, 1, 1),
      {"host.exposed", [](Of s) { return s.costs.host.exposed; }, 0.1, 1, 0.8},
      delay(
          "host.request", [](Of s) { return s.costs.host.request.value; }, 2, 1),
      delay(
          "host.launch", [](Of s) { return s.costs.host.launch.value; }, 2, 0.7),
      delay(
          "front_end.latency", [](Of s) { return s.costs.front_end.latency.value; }, 2000, 1),
      delay(
          "front_end.prompt_token", [](Of s) { return s.costs.front_end.prompt_token.value; }, 0.3,
          1),
      delay(
          "handoff.latency", [](Of s) { return s.costs.handoff.latency.value; }, 10000, 1),
      {"handoff.bandwidth", [](Of s) { return s.costs.handoff.bandwidth; }, 0, 1, 0.7}};
  return parameters;
}

}  // namespace epsim
