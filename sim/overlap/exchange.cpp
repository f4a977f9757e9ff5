#include "overlap/exchange.hpp"

#include "model/sizes.hpp"

namespace epsim {

ExchangeCost exchange_cost(const UnitDesign& design, StageKind exchange) {
  constexpr Bytes low_latency_header{16};  // names the token that a copy belongs to
  const Software& software = design.software;
  const bool normal = design.layout.phase == Phase::prefill;
  const bool dispatch = exchange == StageKind::dispatch;
  const ExchangeFit& fit =
      normal ? (dispatch ? software.normal.dispatch : software.normal.combine)
             : (dispatch ? software.low_latency.dispatch : software.low_latency.combine);
  const Bytes payload =
      hidden_state_size(design.model, dispatch ? design.layout.dispatch : design.layout.combine);
  return {.normal_mode = normal,
          .nvlink_within_node = normal || software.low_latency.uses_nvlink,
          .copy_size = payload + (dispatch && !normal ? low_latency_header : Bytes{}),
          .nic_efficiency = fit.nic / software.slowdown,
          .nvlink_efficiency = fit.nvlink / software.slowdown,
          .latency = fit.latency * software.slowdown,
          .latency_per_token =
              normal ? software.normal.notify_per_token * software.slowdown : Seconds{}};
}

}  // namespace epsim
