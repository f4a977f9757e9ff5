#include "fleet/fleet.hpp"

#include <fmt/core.h>

#include <cmath>
#include <deque>

#include "fleet/after_warm_up.hpp"
#include "fleet/books.hpp"
#include "fleet/faults.hpp"
#include "fleet/live_experts.hpp"
#include "fleet/pool_sizer.hpp"
#include "instance/invariants.hpp"

namespace epsim {
namespace {

/// How long a pool's steps and prompts take.
struct PoolTiming {
  PoolTiming(const ServiceSettings& settings, const PoolDesign& design, InstanceFabric fabric)
      : timers(design, initial_routing(settings, design)), healthy(timers.on(std::move(fabric))) {
    if (prefills(design.role))
      costs.emplace(*healthy, settings.pools[design.id].attention_limit(design.software.rules));
  }

  const PrefillCosts* prefill_costs() const { return costs ? &*costs : nullptr; }

  StepTimers timers;
  std::shared_ptr<StepModel> healthy;  // before any fault
  std::optional<PrefillCosts> costs;
};

double input_share(Role role, const WorkDone& work) {
  if (role != Role::colocated) return prefills(role) ? 1 : 0;
  const Seconds busy = work.steps.all().busy_time();
  return busy > Seconds{} ? std::min(1.0, work.prefill_work / busy) : 1;
}

/// The operator: sizes the pools, lets failures happen and reads the gauges, as the main actor.
class Fleet {
 public:
  Fleet(const ServiceSettings& settings, const std::vector<PoolDesign>& designs,
        const Routes& routes, Workload& workload, Platform& platform, Backend& backend,
        const std::vector<Observer*>& observers, Driver* driver)
      : settings_(settings),
        designs_(designs),
        routes_(routes),
        workload_(workload),
        platform_(platform),
        observers_(observers),
        driver_(driver),
        sites_(platform.file().groups, designs, settings.fleet),
        timings_(make_timings()),
        books_(settings, designs, routes, workload),
        arrivals_(workload),
        simulation_(make_pools(), routes,
                    {settings.admission, settings.failures.retries, settings.slo.itl,
                     settings.classes.levels_of(workload.classes)},
                    arrivals_, books_.recorder(), backend, without_warm_up(observers)),
        phases_(workload, settings.fleet.run_out, arrivals_, simulation_, books_.recorder()),
        preview_(make_preview()),
        faults_(settings, sites_, platform, manage_pools(), workload) {}

  void run() {
    decide_sizes({}, true);
    resize({});
    if (workload_.earlier) simulation_.warm(*workload_.earlier);
    Seconds time;
    while (true) {
      for (const Mishap& mishap : faults_.apply_due(time)) {
        for (Observer* observer : observers_) observer->on_mishap(time - workload_.warm_up, mishap);
      }
      count_units(time);
      note_restarts(time);
      time = advance_to(next_event(time));
      sleep_until(time);  // on `fast`, only this moves SimGrid's clock
      phases_.reach(time);
      const bool ends_minute = time >= next_minute() || phases_.must_end();
      if (ends_minute) close_minute(time);
      if (ends_minute && phases_.is_done()) break;
      decide_sizes(time, ends_minute);
      resize(time);
      for (ManagedPool& pool : pools_) pool.experts.apply_due(time);
    }
    simulation_.finish();
    check_invariant(Invariant::requests, simulation_.in_flight() == 0);
  }

  FleetOutcome outcome() {
    SessionTotals& sessions = books_.recorder().sessions();
    sessions.begun = phases_.sessions_begun() - sessions.ended_in_warm_up;
    sessions.most_live = arrivals_.sessions().most_live();
    FleetOutcome result = books_.close(phases_, simulation_.router());
    if (workload_.warm_up > Seconds{} && workload_.cool_down == Seconds{} &&
        !workload_.concurrency && result.measured.all.arrived == 0) {
      throw SettingError("warm_up", "all of the traffic arrives in it, which leaves none to count",
                         "shorten it, or give more requests");
    }
    result.warm_up = workload_.warm_up;
    result.arrivals_end = phases_.arrivals_end();
    result.is_batch = phases_.is_batch();
    result.notes = faults_.notes();
    result.units = units_;
    result.faults = faults_.struck();
    for (const ManagedPool& pool : pools_) {
      result.pools.push_back(outcome_of(pool, result.of_pools[pool.design.id]));
      if (std::string note = pool.sizer.note(); !note.empty())
        result.notes.push_back(std::move(note));
      if (!pool.first_left_short) continue;
      result.notes.push_back(fmt::format(
          "from {} the {} pool was short of instances for a time, since other pools' instances "
          "held its GPUs, or parts of its nodes",
          clock_text(workload_.starts_at - workload_.warm_up + day + *pool.first_left_short),
          pool.design.name));
    }
    return result;
  }

 private:
  /// What the operator has for one pool.
  struct ManagedPool {
    ManagedPool(Fleet& fleet, const PoolDesign& own, PoolTiming& timing)
        : design(own),
          instances(design, timing.timers, fleet.sites_, fleet.platform_, fleet.simulation_,
                    fleet.startup_time(design)),
          sizer(fleet.settings_, fleet.routes_, design.id, timing.healthy, fleet.preview_.get(),
                fleet.workload_),
          experts(fleet.settings_, design, timing.timers, instances, fleet.workload_.warm_up) {}

    const PoolDesign& design;
    InstanceLifecycle instances;
    PoolSizer sizer;
    LiveExperts experts;
    std::optional<Seconds> first_left_short;  // of the size that it was to have
  };

  Seconds advance_to(Seconds time) {
    if (driver_ == nullptr || driver_->has_ended()) return simulation_.advance_to(time);
    time = driver_->advance(simulation_, time);
    if (driver_->has_ended()) workload_.duration = time;
    return time;
  }

  PoolOutcome outcome_of(const ManagedPool& pool, const Account& account) const {
    const Seconds start = workload_.warm_up;
    check_invariant(
        Invariant::gpu_time, account.bill.node_time.sum().value,
        (pool.instances.node_time(start + account.bill.horizon) - pool.instances.node_time(start))
            .value);
    const auto typical = [&](const StepTally& steps) {
      return steps.steps > 0 ? timings_[pool.design.id].healthy->explain(steps.mean_load())
                             : StepBreakdown{};
    };
    const WorkDone& work = account.work;
    const PoolTally& tally = work.steps;
    return {tally,
            typical(tally.with_prompts),
            typical(tally.decode_only),
            pool.experts.mean_imbalance(),
            pool.experts.mean_colocated_replicas(),
            pool.experts.rebalances(),
            pool.experts.pause_time(),
            work.incidents,
            account.bill.peak_gpus / pool.design.layout.gpus,
            work.input_tokens + (decodes(pool.design.role) ? work.output_tokens : 0),
            account.bill.cost() * input_share(pool.design.role, work)};
  }

  std::deque<PoolTiming> make_timings() const {
    std::deque<PoolTiming> timings;
    for (const PoolDesign& design : designs_)
      timings.emplace_back(settings_, design, platform_.fabric(sites_.gpus_of(design.id, 0)));
    return timings;
  }

  /// For each priority level, the most prompt tokens that it may put in a step, so that the step
  /// stays short enough for the TTFT limits of the levels above. See InstanceRules::level_budgets.
  std::vector<std::uint32_t> level_budgets(PoolId pool) const {
    const std::vector<std::uint8_t> levels = settings_.classes.levels_of(workload_.classes);
    std::vector budgets(*std::max_element(levels.begin(), levels.end()) + 1,
                        std::numeric_limits<std::uint32_t>::max());
    for (std::size_t index = 0; index < levels.size() && settings_.admission.step_share; ++index) {
      const Slo slo = settings_.classes.slo_of(workload_.classes[index], settings_.slo);
      if (!slo.ttft || !routes_.may_bring(pool, index)) continue;
      constexpr double fewest_tokens = 256;  // a shorter step would be no quicker
      const auto tokens = static_cast<std::uint32_t>(
          std::clamp(timings_[pool].costs->tokens_in(*settings_.admission.step_share * *slo.ttft),
                     fewest_tokens, 1e9));
      for (std::uint32_t& lower : std::span(budgets).first(levels[index]))
        lower = std::min(lower, tokens);
    }
    return budgets;
  }

  std::vector<Pool> make_pools() const {
    std::vector<Pool> pools;
    for (const PoolDesign& design : designs_) {
      const PoolSettings& pool = settings_.pools[design.id];
      const PoolDesign& prefilling = designs_[routes_.prefillers_of(design.id).front()];
      pools.push_back(
          {design.id,
           design.role,
           &design,
           {pool.balancer, pool.batching_on(design.software), timings_[design.id].prefill_costs(),
            static_cast<std::uint64_t>(settings_.seed), level_budgets(prefilling.id),
            caches_on_gpus(settings_, prefilling, workload_), design.id},
           cache_of(settings_, prefilling.software),
           workload_.has_blocks || workload_.has_sessions});
    }
    return pools;
  }

  std::unique_ptr<DemandPreview> make_preview() const {
    if (!settings_.is_autoscaled() || (driver_ != nullptr && driver_->brings_requests()))
      return nullptr;
    std::vector<const PrefillCosts*> costs;
    costs.reserve(timings_.size());
    for (const PoolTiming& timing : timings_) costs.push_back(timing.prefill_costs());
    return std::make_unique<DemandPreview>(settings_, routes_, std::move(costs));
  }

  std::vector<InstanceLifecycle*> manage_pools() {
    std::vector<InstanceLifecycle*> lifecycles;
    lifecycles.reserve(designs_.size());
    for (const PoolDesign& design : designs_)
      lifecycles.push_back(&pools_.emplace_back(*this, design, timings_[design.id]).instances);
    return lifecycles;
  }

  Seconds startup_time(const InstanceDesign& design) const {
    const int in_node = std::min(design.layout.gpus, design.gpu.gpus_per_node);
    return settings_.fleet.startup +
           design.memory.weights * in_node / settings_.cache.disk.node_bandwidth;
  }

  std::vector<Observer*> without_warm_up(const std::vector<Observer*>& observers) {
    std::vector<Observer*> shown;
    shown.reserve(observers.size());
    for (Observer* observer : observers)
      shown.push_back(&timed_observers_.emplace_back(*observer, workload_.warm_up));
    return shown;
  }

  Seconds next_minute() const { return workload_.warm_up + (minutes_closed_ + 1) * minute; }

  Seconds next_event(Seconds time) const {
    if (time > max_run_time ||
        (arrivals_.next_time() > max_run_time && arrivals_.next_time() < Seconds::infinite())) {
      throw SettingError("workload",
                         fmt::format("it goes on past the limit of {}", exact_text(max_run_time)),
                         "check its time unit, or give a duration");
    }
    Seconds next = std::min({next_minute(), faults_.next_time(), phases_.next_time()});
    for (const ManagedPool& pool : pools_) {
      next = std::min({next, pool.sizer.next_change(time), pool.instances.next_start(),
                       pool.experts.next_time()});
    }
    return std::max(next, time);
  }

  /// `figure` of each pool.
  template <class Figure>
  auto by_pool(const Figure& figure) const {
    std::vector<decltype(figure(pools_.front()))> figures;
    figures.reserve(pools_.size());
    for (const ManagedPool& pool : pools_) figures.push_back(figure(pool));
    return figures;
  }

  // Decode is sized first, and so gets the free nodes first, because a full decode pool stalls
  // prefill. Among the others, a pool that the scenario lists earlier goes first.
  void decide_sizes(Seconds time, bool ends_minute) {
    const auto is_due = [&](const ManagedPool& pool) {
      return pool.sizer.is_due(time, ends_minute);
    };
    if (std::ranges::none_of(pools_, is_due)) return;
    std::vector<int> claims =
        by_pool([&](const ManagedPool& pool) { return pool.sizer.claim(time); });
    for (const bool takes_prompts : {false, true}) {
      for (ManagedPool& pool : pools_) {
        if (prefills(pool.design.role) != takes_prompts || !is_due(pool)) continue;
        pool.sizer.decide(time, simulation_.router(), pool.instances, sites_, claims);
        claims[pool.design.id] = pool.sizer.claim(time);
      }
    }
  }

  void resize(Seconds time) {
    sites_.resize(
        by_pool([&](const ManagedPool& pool) { return pool.sizer.size_at(time).billed; }));
    for (ManagedPool& pool : pools_) {
      const PoolSize wanted = pool.sizer.size_at(time);
      const int placed = sites_.instances(pool.design.id);
      if (placed < wanted.billed && !pool.first_left_short) pool.first_left_short = time;
      pool.instances.resize({placed, std::min(wanted.fed, placed)}, time);
    }
    count_units(time);
    const auto gpus = [](const ManagedPool& pool) {
      return pool.instances.size().billed * pool.design.layout.gpus;
    };
    if (time < workload_.warm_up || !books_.note_gpus(time - workload_.warm_up, by_pool(gpus)))
      return;
    const std::vector<double> nodes = by_pool([&](const ManagedPool& pool) {
      return static_cast<double>(gpus(pool)) / pool.design.gpu.gpus_per_node;
    });
    for (Observer* observer : observers_) observer->on_nodes(time - workload_.warm_up, nodes);
  }

  void count_units(Seconds time) {
    if (time < workload_.warm_up) return;
    units_.note({time - workload_.warm_up,
                 by_pool([](const ManagedPool& pool) { return pool.instances.size().billed; }),
                 by_pool([](const ManagedPool& pool) { return pool.instances.serving(); })});
  }

  void note_restarts(Seconds time) {
    for (const PoolId pool : routes_.prefilling()) {
      double share = 0;
      for (const PoolId each : routes_.decoders_of(pool) | PoolSet::of(pool))
        share = std::max(share, pools_[each].instances.restarting(time));
      simulation_.overloads().set_restarting(pool, share);
    }
  }

  void close_minute(Seconds time) {
    gauges_.read(simulation_.router(),
                 by_pool([](const ManagedPool& pool) { return pool.experts.imbalance(); }), time);
    if (++minutes_closed_ <= 0) return;
    books_.close_minute(gauges_);

    const Seconds passed = time - workload_.warm_up;
    const double done =
        workload_.duration ? passed / *workload_.duration : workload_.source->progress();
    for (Observer* observer : observers_)
      observer->on_minute(passed, books_.recorder().last_minute(), done);
  }

  const ServiceSettings& settings_;
  const std::vector<PoolDesign>& designs_;
  const Routes& routes_;
  Workload& workload_;
  Platform& platform_;
  const std::vector<Observer*>& observers_;
  Driver* driver_;
  GpuAllocator sites_;
  std::deque<PoolTiming> timings_;
  std::deque<AfterWarmUp> timed_observers_;
  Books books_;
  Arrivals arrivals_;
  Simulation simulation_;
  RunPhases phases_;
  std::unique_ptr<DemandPreview> preview_;
  std::deque<ManagedPool> pools_;
  FaultInjector faults_;
  UnitHistory units_;
  Gauges gauges_;
  double minutes_closed_ = -std::ceil(workload_.warm_up / minute);  // since the warm-up
};

}  // namespace

// Assumed: a disaggregated stack with a store of its own reads a prefix from there, unless a
// session comes back to it.
bool caches_on_gpus(const ServiceSettings& settings, const PoolDesign& prefilling,
                    const Workload& workload) {
  return settings.cache.enabled && workload.has_blocks &&
         settings.cache.gpu.value_or(decodes(prefilling.role) || workload.has_sessions ||
                                     prefilling.software.own_cache == OwnCache{});
}

FleetOutcome simulate_fleet(const ServiceSettings& settings, const std::vector<PoolDesign>& designs,
                            const Routes& routes, Workload& workload, Platform& platform,
                            Backend& backend, const std::vector<Observer*>& observers,
                            Driver* driver) {
  Fleet fleet(settings, designs, routes, workload, platform, backend, observers, driver);
  run_actors([&] { fleet.run(); });
  return fleet.outcome();
}

}  // namespace epsim
