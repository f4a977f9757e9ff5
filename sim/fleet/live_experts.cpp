#include "fleet/live_experts.hpp"

#include <cmath>

namespace epsim {
namespace {

constexpr Seconds longest_period = 10 * minute;  // of unchanging popularity

}  // namespace

ExpertRouting initial_routing(const ServiceSettings& settings, const PoolDesign& design) {
  return route_experts(design.model, design.layout, design.experts, settings.seed);
}

LiveExperts::LiveExperts(const ServiceSettings& settings, const PoolDesign& design,
                         StepTimers& timers, InstanceLifecycle& instances, Seconds warm_up)
    : settings_(settings),
      design_(design),
      timers_(timers),
      instances_(instances),
      periods_per_rebalance_(static_cast<std::int64_t>(
          std::ceil(settings.fleet.rebalance.value_or(longest_period) / longest_period))),
      period_(settings.fleet.rebalance.value_or(longest_period) /
              static_cast<double>(periods_per_rebalance_)),
      warm_up_(warm_up),
      next_(design.experts.drift && !design.model.is_dense() ? period_ : Seconds::infinite()) {
  if (next_ < Seconds::infinite()) {
    placed_for_ = popularity_at({});
    popularity_ = popularity_at(period_ / 2);
  }
  count_period();
}

LoadMatrix LiveExperts::popularity_at(Seconds time) const {
  return expert_popularity(design_.model, design_.experts, settings_.seed, time);
}

// Each period runs on the popularity at its middle. EPLB knows only the period before, whose mean
// load is close to the popularity at that one's middle.
void LiveExperts::apply_due(Seconds now) {
  if (now < next_time()) return;
  const bool rebalances =
      settings_.fleet.rebalance && design_.experts.eplb && periods_ % periods_per_rebalance_ == 0;
  if (rebalances) placed_for_ = std::move(popularity_);
  popularity_ = popularity_at(next_ + period_ / 2);
  ExpertRouting routing =
      route_experts(design_.model, design_.layout, design_.experts, placed_for_, popularity_);
  const Gpu& gpu = design_.gpu;
  const Bandwidth per_gpu = gpu.has_racks() && design_.layout.stage_domains() == 1
                                ? gpu.port_bandwidth()
                                : gpu.nic_bandwidth * gpu.nics_per_node / gpu.gpus_per_node;
  const Seconds pause = moved_weights(design_.model, timers_.routing(), routing) /
                        (design_.layout.expert_tp() * design_.layout.pp) / per_gpu;
  instances_.reroute(std::move(routing), pause);
  rebalances_ += rebalances ? 1 : 0;
  pause_time_ += pause;
  next_ += period_;
  count_period();
}

void LiveExperts::count_period() {
  periods_ += 1;
  imbalance_ = timers_.routing().imbalance();
  imbalance_sum_ += imbalance_;
  colocated_sum_ += timers_.routing().colocated_replicas();
}

}  // namespace epsim
