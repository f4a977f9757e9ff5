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
///
/// Assumed: where several pools may have a request, each gets an equal share of it.
class DemandPreview {
 public:
  struct Minute {
    Seconds prefill_work;
    double output_tokens = 0;
    double kv_tokens = 0;         // summed over the output tokens
    double allowed_contexts = 0;  // the same, of prompt plus max_tokens
    double unlimited_tokens = 0;  // the output tokens of requests without max_tokens
  };

  /// `costs` is by pool, and null for one that takes no prompts.
  DemandPreview(const ServiceSettings& settings, const Routes& routes,
                std::vector<const PrefillCosts*> costs);

  const Minute& at(PoolId pool, std::size_t index);
  /// The peak demand on `pool` in the `lead` after `now`, divided by its demand just before `now`.
  double growth(PoolId pool, Seconds now, Seconds lead);

 private:
  void add(const Request& request, std::span<Minute> sums);
  double smoothed(PoolId pool, std::ptrdiff_t centre);

  const Routes& routes_;
  std::vector<const PrefillCosts*> costs_;
  bool has_cache_;
  std::vector<IdealCache> caches_;  // by model
  Workload workload_;
  std::span<const Request> batch_;
  std::vector<Minute> minutes_;  // minute by minute, and in each pool by pool
};

}  // namespace epsim
