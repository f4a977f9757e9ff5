#include "fleet/pool_sizer.hpp"

#include <fmt/core.h>

#include "fleet/gauges.hpp"

namespace epsim {
namespace {

// Assumed: a backlog should be cleared in three minutes, and latency takes as long to respond to a
// new instance.
constexpr Seconds settling_time = 3 * minute;

double mean_reserved(const Pool& pool) {
  double contexts = 0;
  double requests = 0;
  for (const auto& instance : pool.instances) {
    contexts += instance->reserved_contexts();
    requests += instance->running();
  }
  return contexts / std::max(requests, 1.0);
}

}  // namespace

PoolSizer::PoolSizer(const ServiceSettings& settings, const Routes& routes, PoolId id,
                     std::shared_ptr<StepModel> profile, DemandPreview* preview,
                     const Workload& workload)
    : id_(id),
      pool_(settings.pools[id]),
      profile_(std::move(profile)),
      preview_(preview),
      drain_(settings.fleet.drain),
      schedule_(schedule_of(pool_, workload.starts_at, workload.warm_up)),
      fleet_(settings.fleet) {
  if (!pool_.units.autoscaler) return;
  const Role role = pool_.role;
  const AutoscalerSettings& scaling = *pool_.units.autoscaler;
  // Prompts queue, so a pool that takes them needs slack.
  utilisation_ = scaling.utilisation.value_or(prefills(role) ? 0.7 : 1);
  if (decodes(role) && settings.slo.tpot) latency_target_ = 0.9 * *settings.slo.tpot;
  for (std::size_t index = 0; index < workload.classes.size(); ++index) {  // they share their steps
    if (!routes.may_bring(id, index)) continue;
    const std::optional<Seconds> tpot =
        settings.classes.slo_of(workload.classes[index], settings.slo).tpot;
    if (decodes(role) && tpot) latency_target_ = std::min(latency_target_, 0.9 * *tpot);
  }
  latency_target_ = scaling.latency.value_or(latency_target_);
  if (scaling.is_hpa()) {
    hpa_.emplace(scaling.hpa, scaling.min, scaling.max);
    next_sync_ = {};
    return;
  }
  if (autoscaler_.emplace(scaling, utilisation_).looks_ahead() && preview_ == nullptr) {
    throw SettingError(pool_.key("units.autoscaler.policy"),
                       "it looks ahead, and the traffic is not known beforehand",
                       "choose reactive or hpa");
  }
  if (decodes(role) &&
      decode_capacity(*profile_, {even_load(decode_batch(profile_->design().model, 1, 1))},
                      latency_target_) == 0) {
    throw SettingError(pool_.key("units.autoscaler.latency"),
                       fmt::format("no number of these instances reaches a TPOT of {}",
                                   rounded_text(latency_target_)),
                       "raise it, or choose a faster layout with `epsim step`");
  }
}

PoolSize PoolSizer::size_at(Seconds time) const {
  if (decisions_.empty())
    return {schedule_.units_at(time), schedule_.fewest_between(time, time + drain_)};
  PoolSize size{decisions_.back().units, decisions_.back().units};
  for (std::size_t next = 1; next < decisions_.size(); ++next) {
    if (decisions_[next].time + drain_ > time)
      size.billed = std::max(size.billed, decisions_[next - 1].units);
  }
  return size;
}

Seconds PoolSizer::next_change(Seconds time) const {
  for (const Decision& decision : decisions_) {
    if (decision.time + drain_ > time) return std::min(decision.time + drain_, next_sync_);
  }
  // Draining begins `drain_` before the change. The microsecond guards against rounding, which
  // could otherwise put `drains + drain_` just short of it.
  const Seconds drains = schedule_.next_change(time + drain_) - drain_ + microsecond;
  return std::min({schedule_.next_change(time), drains, next_sync_});
}

int PoolSizer::claim(Seconds time) const {
  return pool_.units.autoscaler ? size_at(time).billed
                                : schedule_.most_between(time, time + drain_ + minute);
}

double PoolSizer::capacity(const DecodeDemand& demand) const {
  const double within_target = decode_capacity(*profile_, demand, latency_target_);
  // Where contexts put the target out of reach, the smallest batch comes closest.
  return within_target > 0 ? within_target : least_decode_capacity(*profile_, demand);
}

double PoolSizer::yesterdays_load(Seconds time) {
  const DemandPreview::Minute& demand = preview_->at(id_, static_cast<std::size_t>(time / minute));
  const Seconds prefill_work = prefills(pool_.role) ? demand.prefill_work : Seconds{};
  if (!decodes(pool_.role) || demand.output_tokens == 0) return prefill_work / minute;
  const InstanceDesign& design = profile_->design();
  const double longest = longest_request(design);
  const double allowed =
      std::min(longest, (demand.allowed_contexts + demand.unlimited_tokens * longest) /
                            demand.output_tokens);
  const bool reserves = pool_.batch_policy_on(design.software)->reserves_output();
  return demand.output_tokens / minute.value /
         capacity(
             {even_load(decode_batch(design.model, 1, demand.kv_tokens / demand.output_tokens)),
              prefill_work / demand.output_tokens, reserves ? allowed : 0});
}

PoolReading PoolSizer::read_prefill(const Router& router) {
  const RoutedPool& pool = router.pool(id_);
  const Seconds work = pool.done.prefill_work - std::exchange(work_, pool.done.prefill_work);
  const Seconds latency = pool.prefill_latency - std::exchange(latency_, pool.prefill_latency);
  const std::uint64_t prefilled = pool.prefilled - std::exchange(prefilled_, pool.prefilled);
  // While decode holds prefill back, more prefill instances would not help.
  if (!decodes(pool_.role) && router.waiting_handoffs(router.routes().decoders_of(id_)) > 0)
    return {.load = work / minute};
  return {
      .load = work / minute,
      .backlog = pool.prompts->queued_work() / settling_time,
      .latency = prefilled > 0 ? latency / static_cast<double>(prefilled) / latency_target_ : 0};
}

/// `prompts` is the same pool's prefill reading if it is colocated, and otherwise empty.
PoolReading PoolSizer::read_decode(const Router& router, const PoolReading& prompts) {
  const StepTally total = router.pool(id_).done.steps.all();
  const StepTally last = total.since(std::exchange(tally_, total));
  const Layout& layout = profile_->design().layout;
  const double tokens = last.request_steps * layout.mtp.tokens_per_step();
  if (last.steps == 0 || tokens < 1) return {.load = prompts.load, .backlog = prompts.backlog};
  const Seconds request_time =
      Seconds{last.load_time.mean.decode.requests * layout.ranks()} + last.paused_time;
  const double load =
      tokens / minute.value /
      capacity({last.mean_load(), prompts.load * minute / tokens, mean_reserved(router.pool(id_))});
  const double running = request_time / minute;
  // Assume that each waiting request will add as much load as a running one does.
  const std::uint64_t waiting =
      router.waiting_handoffs(PoolSet::of(id_)) + router.queued_prompts(PoolSet::of(id_));
  return {.load = load,
          .backlog = std::max(prompts.backlog,
                              load * std::min(1.0, static_cast<double>(waiting) / running)),
          .latency = request_time / tokens / latency_target_};
}

int PoolSizer::size_for_load(Seconds now, const Router& router,
                             const InstanceLifecycle& instances) {
  PoolReading reading = prefills(pool_.role) ? read_prefill(router) : PoolReading{};
  if (decodes(pool_.role)) reading = read_decode(router, reading);
  reading.time = now;
  reading.units = decisions_.back().units;
  if (now < instances.last_start() + settling_time) reading.latency = 0;
  const PoolSet feeding = router.routes().prefillers_of(id_);
  reading.is_stalled =
      feeding.where([&](PoolId pool) { return !router.pool(pool).prompts->is_down(); }).empty() ||
      router.waiting_handoffs(router.routes().decoders_of(id_)) > 0;
  if (autoscaler_->looks_ahead()) {
    const Seconds lead = instances.startup() + minute;
    reading.coming_growth = preview_->growth(id_, now, lead);
    if (reading.load == 0) reading.coming_load = yesterdays_load(now + lead);
  }
  return autoscaler_->decide(reading);
}

HpaReading PoolSizer::read_gauges(Seconds now, const Router& router) const {
  const EngineGauges gauges = engine_gauges(router, PoolSet::of(id_));
  return {now,
          decisions_.back().units,
          gauges.instances,
          {gauges.waiting, gauges.running, gauges.kv_use}};
}

void PoolSizer::decide(Seconds now, const Router& router, const InstanceLifecycle& instances,
                       const GpuAllocator& sites, const std::vector<int>& claims) {
  const AutoscalerSettings& scaling = *pool_.units.autoscaler;
  if (hpa_) next_sync_ += scaling.hpa.sync_period;
  int units = 0;
  if (decisions_.empty()) {
    units = scaling.initial_units(preview_ != nullptr ? yesterdays_load({}) / utilisation_ : 0);
  } else {
    units = hpa_ ? hpa_->decide(read_gauges(now, router)) : size_for_load(now, router, instances);
  }
  const int least = scaling.min;
  const int room = std::max(sites.room(id_, claims, least), least);
  most_refused_ = std::max(most_refused_, units - room);
  units = std::min(units, room);
  if (decisions_.empty() || units != decisions_.back().units) decisions_.push_back({now, units});
  while (decisions_.size() > 1 && decisions_[1].time + drain_ <= now) decisions_.pop_front();
}

std::string PoolSizer::note() const {
  const std::string name = pool_.name();
  if (most_refused_ > 0) {
    std::string limit = fleet_.inventory.empty() ? "the platform or fleet.max_nodes"
                        : fleet_.max_nodes       ? "fleet.inventory or fleet.max_nodes"
                                                 : "fleet.inventory";
    if (fleet_.max_power) limit += " or fleet.max_power";
    return fmt::format(
        "the {} autoscaler wanted more nodes than {} left it, for up to {} more instance{}", name,
        limit, most_refused_, most_refused_ > 1 ? "s" : "");
  }
  if (hpa_ ? hpa_->was_capped() : autoscaler_ && autoscaler_->was_capped()) {
    return fmt::format("the {} autoscaler wanted more instances than {}", name,
                       pool_.key("units.autoscaler.max"));
  }
  if (autoscaler_ && autoscaler_->gave_up_on_latency()) {
    return fmt::format(
        "the {} pool was over its autoscaler's latency target while nearly idle, so no instances "
        "were added for it",
        name);
  }
  return "";
}

}  // namespace epsim
