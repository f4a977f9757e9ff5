#include "analysis/audit/step_sampler.hpp"

#include "engine/messages/messages_backend.hpp"
#include "instance/instance.hpp"
#include "results/worst_periods.hpp"

namespace epsim {
namespace {

/// Before a change, time for three long steps; and after a loss, for its requests to move.
constexpr Seconds mishap_margin = 10 * second;
constexpr Seconds longest_watch = 10 * minute;
/// Losses can be many, and each pool's are audited at most so often in an interval.
constexpr double losses_an_interval = 4;
/// The minutes with the most misses whose steps are kept, in case they are of a worst period.
constexpr std::size_t kept_minutes = 512;

bool has_gpu(const Instance& instance, int gpu) { return instance.site.gpus.overlaps({gpu, 1}); }

}  // namespace

class StepSampler::Tap final : public Backend {
 public:
  Tap(StepSampler& sampler, std::unique_ptr<Backend> backend)
      : sampler_(sampler), backend_(std::move(backend)) {}

  Seconds step(EngineClient& instance, const StepLoad& load, Seconds start) override {
    return backend_->step(instance, load, start);
  }
  void pass(EngineClient& instance, const StepLoad& load, Seconds start, const Passage* ahead,
            Passage& passage) override {
    backend_->pass(instance, load, start, ahead, passage);
  }
  bool follows_timers() const override { return backend_->follows_timers(); }
  bool has_actors() const override { return backend_->has_actors(); }

  Seconds transfer(KvPlace from, KvPlace to, Bytes bytes, Seconds start, EngineClient& receiver,
                   std::uint32_t ticket) override {
    if (sampler_.watching_.empty()) [[likely]]
      return backend_->transfer(from, to, bytes, start, receiver, ticket);
    const Seconds end = backend_->transfer(from, to, bytes, start, receiver, ticket);
    sampler_.note_transfer(from, to, bytes, start - sampler_.warm_up_, end - sampler_.warm_up_);
    return end;
  }

 private:
  StepSampler& sampler_;
  std::unique_ptr<Backend> backend_;
};

StepSampler::StepSampler(const Scenario& scenario, Seconds interval, const Workload& workload,
                         Take take)
    : interval_(interval),
      warm_up_(workload.warm_up),
      pools_(scenario.pools.size()),
      take_(std::move(take)),
      last_loss_(pools_, Seconds::infinite() * -1) {
  // Those of the schedule end with the arrivals, after which the fleet only empties.
  for (const PoolId pool : PoolSet::first(pools_))
    plan({}, {.pool = pool, .until = workload.duration.value_or(Seconds::infinite())});
  for (const Fault& fault : scenario.failures.events) {
    const Seconds before = fault.at.offset(workload.starts_at) - mishap_margin;
    if (before > Seconds{})
      plan(before, {scenario.find_pool(fault.pool).value(), AuditReason::failure});
  }
}

std::unique_ptr<Backend> StepSampler::tap(std::unique_ptr<Backend> backend,
                                          const Platform& platform) {
  platform_ = &platform;
  return std::make_unique<Tap>(*this, std::move(backend));
}

void StepSampler::plan(Seconds from, Watch watch) {
  watch.from = from;
  planned_.emplace(from, std::move(watch));
}

void StepSampler::on_mishap(Seconds time, const Mishap& mishap) {
  Watch watch{mishap.pool, AuditReason::failure, mishap.slow_gpu};
  if (mishap.slow_gpu) {
    const Seconds end = time + mishap.lasts;
    if (end < Seconds::infinite()) plan(end, watch);
    if (end < Seconds::infinite() && mishap.lasts > 2 * mishap_margin)
      plan(end - mishap_margin, watch);
    watch.until = end - 2 * mishap_margin;
    plan(time, watch);
  } else if (time >= last_loss_[mishap.pool] + interval_ / losses_an_interval) {
    last_loss_[mishap.pool] = time;
    plan(time + mishap_margin, watch);
  }
}

void StepSampler::on_minute(Seconds time, const MinuteRow& row, double /*done*/) {
  const bool is_full = bad_minutes_.size() >= kept_minutes * pools_;
  if (row.missed() <= (is_full ? bad_minutes_.begin()->first : 0)) return;
  for (const PoolId pool : PoolSet::first(pools_))
    plan(time, {.pool = pool, .reason = AuditReason::worst_period, .missed = row.missed()});
}

// After a lull, a watch that repeats stands for all the times that it has passed over.
void StepSampler::begin_due(Seconds now) {
  while (!planned_.empty() && planned_.begin()->first <= now) {
    Watch watch = std::move(planned_.extract(planned_.begin()).mapped());
    const Seconds passed = std::floor((now - watch.from) / interval_) * interval_;
    if (watch.from + passed + interval_ < watch.until) plan(watch.from + passed + interval_, watch);
    if (watch.from + passed < watch.until) watch.from += passed;
    watching_.push_back(std::move(watch));
  }
}

void StepSampler::on_step(const Instance& instance, const StepLoad& load, Seconds start,
                          Seconds end) {
  begin_due(end);
  for (auto watch = watching_.begin(); watch != watching_.end();) {
    if (watch->instance == nullptr && instance.site.pool == watch->pool &&
        (!watch->gpu || has_gpu(instance, *watch->gpu)))
      watch->instance = &instance;
    if (watch->instance == &instance) {
      watch->latest = sample(*watch, load, start);
      ++watch->steps_seen;
    }
    // An idle pool's watch lasts until the next is due, so that each interval with a step has one.
    const bool may_wait = watch->instance == nullptr && watch->reason == AuditReason::schedule;
    if (watch->steps_seen < 3 && end < watch->from + (may_wait ? interval_ : longest_watch)) {
      ++watch;
      continue;
    }
    close(*watch);
    watch = watching_.erase(watch);
  }
}

void StepSampler::note_transfer(KvPlace from, KvPlace to, Bytes bytes, Seconds start, Seconds end) {
  for (Watch& watch : watching_) {
    if (watch.instance == nullptr) continue;
    for_each_shard(from, to, bytes, [&](int from_gpu, int to_gpu, Bytes piece) {
      if (from_gpu != to_gpu &&
          (has_gpu(*watch.instance, from_gpu) || has_gpu(*watch.instance, to_gpu)))
        watch.transfers.push_back({from_gpu, to_gpu, piece, start, end});
    });
  }
}

SampledStep StepSampler::sample(const Watch& watch, const StepLoad& load, Seconds start) const {
  const InstanceSite& site = watch.instance->site;
  StepInput input = step_input_of(*watch.instance, load);
  SampledStep step{.head = {start, site.pool, site.slot, watch.reason, site.gpus, input.execution,
                            site.timer->time(load), load.mean.decode.requests > 0},
                   .ranks = std::move(input.ranks),
                   .routing = input.routing};
  const auto note_if_slow = [&](int gpu) {
    const SampledStep::SlowGpu part{gpu, platform_->gpu_speed(gpu), platform_->nic_speed_of(gpu)};
    if ((part.speed != 1 || part.nic_speed != 1) &&
        std::ranges::count(step.slow_gpus, gpu, &SampledStep::SlowGpu::gpu) == 0)
      step.slow_gpus.push_back(part);
  };
  for (int index = 0; index < site.gpus.count; ++index) note_if_slow(site.gpus[index]);
  for (const auto& [from, to, bytes, began, end] : watch.transfers) {
    if (end <= start) continue;
    const Seconds resumes = std::max(began, start);
    step.transfers.push_back(
        {from, to, bytes * ((end - resumes) / (end - began)), resumes - start, end - start});
    note_if_slow(from);
    note_if_slow(to);
  }
  return step;
}

void StepSampler::close(Watch& watch) {
  if (!watch.latest) return;
  if (watch.reason != AuditReason::worst_period) return take_(*watch.latest);
  watch.transfers = std::vector<SampledStep::Transfer>();
  bad_minutes_.emplace(watch.missed, std::move(watch));
  if (bad_minutes_.size() > kept_minutes * pools_) bad_minutes_.erase(bad_minutes_.begin());
}

void StepSampler::finish(const RunResult& result) {
  for (Watch& watch : watching_) close(watch);
  for (const WorstPeriod& period : worst_periods(result)) {
    for (const PoolId pool : PoolSet::first(pools_)) {
      const auto worst =
          std::find_if(bad_minutes_.rbegin(), bad_minutes_.rend(), [&](const auto& entry) {
            const Seconds middle = entry.second.from - minute / 2;
            return entry.second.pool == pool && middle > period.from && middle < period.to;
          });
      if (worst != bad_minutes_.rend()) take_(worst->second.latest.value());
    }
  }
}

}  // namespace epsim
