#include "analysis/runs/engine_parameters.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/quantities.hpp"
#include "core/text.hpp"

namespace epsim {

double EngineParameter::value(const Node& profile) const {
  const std::string& shown = profile.find(key)->text;
  return is_time ? parse_quantity<Seconds>(shown).value_or(Seconds{}).value
                 : parse_number(shown).value_or(0);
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
  const auto delay = [](const char* key, double usual_us, double spread, double floor_us) {
    constexpr Seconds longest = 900 * millisecond;
    return EngineParameter{key,           usual_us * microsecond.value, spread,
                           longest.value, floor_us * microsecond.value, true};
  };
  // Assumed: all of these numbers.
  static const std::vector<EngineParameter> parameters{
      {"in_service.compute", 1, 0.15, 1.2},
      {"in_service.bandwidth", 1, 0.15, 1.3},
      {"in_service.experts", 1, 0.3, 10},
      {"in_service.collective_latency", 1.3, 0.5, 20},
      {"in_service.prefill", 0.85, 0.2, 1.2},
      {"in_service.amd_kernels", 1, 0.3, 5},
      delay("in_service.fp4_launch", 1, 1, 1),
      delay("in_service.block_fp8_launch", 2, 0.5, 1),
      delay("in_service.network_ramp", 20, 1, 5),
      delay("in_service.draft_gap", 300, 1, 100),
      delay("in_service.draft_request_gap", 10, 1, 3),
      delay("small_kernels.launch", 2, 0.4, 0.1),
      delay("request_overhead", 3, 1, 1),
      {"host.exposed", 0.1, 0.8, 1, 0.1},
      delay("host.library_call", 50, 1, 15),
      delay("host.experts_call", 300, 1, 50),
      delay("front_end.latency", 10'000, 1, 2000),
      delay("front_end.request", 500, 0.7, 200),
      delay("front_end.token_latency", 2, 0.7, 1),
      delay("handoff.latency", 80'000, 1, 10'000)};
  return parameters;
}

}  // namespace epsim
