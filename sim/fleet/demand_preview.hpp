#pragma once

#include <vector>

#include "cache/ideal_cache.hpp"
#include "fleet/service_settings.hpp"
#include "instance/prefill_costs.hpp"
#include "workload/workload.hpp"

namespace epsim {

/// The per-minute demand that an autoscaler takes for yesterday's. It is a second reading of the
/// run's own traffic, since a trace has no other day, and a generated trace must give the same
/// result as its generator. Traffic is read only as far ahead as it is asked for.
class DemandPreview {
 public:
  struct Minute {
    Seconds prefill_work;
    double output_tokens = 0;
    double kv_tokens = 0;         // summed over the output tokens
    double allowed_contexts = 0;  // the same, of prompt plus max_tokens
    double unlimited_tokens = 0;  // the output tokens of requests without max_tokens
  };

  DemandPreview(const ServiceSettings& settings, const PrefillCosts& costs);

  const Minute& at(std::size_t index);
  /// The peak demand on `pool` in the `lead` after `now`, divided by its demand just before `now`.
  double growth(Role pool, Seconds now, Seconds lead);

 private:
  double smoothed(Role pool, std::ptrdiff_t centre);

  const PrefillCosts& costs_;
  bool has_cache_;
  IdealCache cache_;
  Workload workload_;
  std::span<const Request> batch_;
  std::vector<Minute> minutes_;
};

}  // namespace epsim
