#include "fleet/fleet.hpp"

#include <fmt/core.h>

#include <cmath>
#include <deque>
#include <numeric>

#include "fleet/after_warm_up.hpp"
#include "fleet/faults.hpp"
#include "fleet/live_experts.hpp"
#include "fleet/pool_sizer.hpp"
#include "fleet/run_phases.hpp"
#include "instance/invariants.hpp"

namespace epsim {
namespace {

/// The operator: sizes the pools, lets failures happen and reads the gauges, as the main actor.
class Fleet {
 public:
  Fleet(const ServiceSettings& settings, const std::vector<PoolDesign>& designs, Workload& workload,
        Platform& platform, Backend& backend, const std::vector<Observer*>& observers)
      : settings_(settings),
        designs_(designs),
        workload_(workload),
        platform_(platform),
        observers_(observers),
        sites_(platform.file(), designs, settings.fleet.max_nodes),
        timers_(make_timers()),
        costs_(*healthy_timer(0),
               settings.pools.front().attention_limit(designs.front().software.rules)),
        recorder_(settings.slo, settings.prices.of_model(designs.front().model.name),
                  workload.classes, workload.starts_at,
                  settings.classes.slos_of(workload.classes, settings.slo), workload.counted()),
        arrivals_(workload),
        router_(make_pools(),
                {settings.admission, cache_of(settings, designs.front().software),
                 settings.failures.retries, settings.slo.itl,
                 settings.classes.levels_of(workload.classes)},
                arrivals_, recorder_, backend, without_warm_up(observers)),
        phases_(workload, settings.fleet.run_out, arrivals_, router_, recorder_),
        preview_(settings.is_autoscaled() ? std::make_unique<DemandPreview>(settings, costs_)
                                          : nullptr),
        faults_(settings.failures, sites_, platform, manage_pools(), workload, settings.seed) {
    for (const PoolDesign& design : designs) {
      terms_.per_hour[design.role] = settings.prices.gpu_hour_of(design.gpu);
      terms_.per_node[design.role] = design.gpu.gpus_per_node;
    }
    terms_.are_interchangeable = designs.front().gpu == designs.back().gpu;
  }

  void run() {
    decide_sizes({});
    resize({});
    if (workload_.earlier) router_.warm(*workload_.earlier);
    Seconds time;
    while (true) {
      faults_.apply_due(time);
      count_units(time);
      double restarting = 0;
      for (const ManagedPool& pool : pools_)
        restarting = std::max(restarting, pool.instances.restarting(time));
      router_.set_restarting(restarting);
      time = router_.run_until(next_event(time));
      phases_.reach(time);
      if (time >= next_minute() || phases_.must_end()) {
        close_minute(time);
        if (phases_.is_done()) break;
        decide_sizes(time);
      }
      resize(time);
      for (ManagedPool& pool : pools_) pool.experts.apply_due(time);
    }
    router_.abandon();
  }

  FleetOutcome outcome() {
    SessionTotals& sessions = recorder_.sessions();
    sessions.begun = phases_.sessions_begun() - sessions.ended_in_warm_up;
    sessions.most_live = arrivals_.sessions().most_live();
    FleetOutcome result{.measured = recorder_.take(),
                        .hits = router_.cache_hits(),
                        .warm_up = workload_.warm_up,
                        .arrivals_end = phases_.arrivals_end(),
                        .overload = phases_.overload(),
                        .is_batch = phases_.is_batch(),
                        .notes = faults_.notes(),
                        .ledger = ledger_,
                        .units = units_,
                        .faults = faults_.struck()};
    if (workload_.warm_up > Seconds{} && workload_.cool_down == Seconds{} &&
        !workload_.concurrency && result.measured.all.arrived == 0) {
      throw SettingError("warm_up", "all of the traffic arrives in it, which leaves none to count",
                         "shorten it, or give more requests");
    }
    result.measured.finish = phases_.finish(result.measured);
    const auto [horizon, work, has_carried_work] = phases_.billed(result.measured);
    if (has_carried_work) earn_on(work, result.measured);
    result.bill = settle_bill(ledger_, horizon, terms_, settings_.prices, result.measured.minutes);
    result.work = work;
    for (const ManagedPool& pool : pools_) {
      const PoolTally& tally = result.work.steps[result.pools.size()];
      const auto typical = [&](const StepTally& steps) {
        return steps.steps > 0 ? pool.healthy->explain(steps.mean_load()) : StepBreakdown{};
      };
      result.pools.push_back({pool.role, tally, typical(tally.with_prompts),
                              typical(tally.decode_only), pool.experts.mean_imbalance(),
                              pool.experts.mean_colocated_replicas(), pool.experts.rebalances(),
                              pool.experts.pause_time()});
      if (std::string note = pool.sizer.note(); !note.empty())
        result.notes.push_back(std::move(note));
    }
    check_invariants(result);
    return result;
  }

 private:
  /// What the operator has for one pool.
  struct ManagedPool {
    ManagedPool(Fleet& fleet, std::size_t index)
        : role(fleet.designs_[index].role),
          design(fleet.designs_[index]),
          healthy(fleet.healthy_timer(index)),
          instances(design, fleet.timers_[index], fleet.sites_, fleet.platform_, fleet.router_,
                    fleet.startup_time(design)),
          sizer(fleet.settings_, role, healthy, fleet.preview_.get(), fleet.workload_),
          experts(fleet.settings_, design, fleet.timers_[index], instances,
                  fleet.workload_.warm_up) {}

    Role role;
    const PoolDesign& design;
    std::shared_ptr<StepModel> healthy;
    InstanceLifecycle instances;
    PoolSizer sizer;
    LiveExperts experts;
  };

  /// Revenue must be of the period that the cost is of. Assumed: the tokens of `work` have the
  /// counted requests' tariffs and share of cache hits.
  void earn_on(const WorkDone& work, Measurements& measured) const {
    const Prices prices = settings_.prices.of_model(designs_.front().model.name);
    const TokenCounts& counted = measured.all.tokens;
    if (counted.input == 0) return;
    const double of_input = work.input_tokens / static_cast<double>(counted.input);
    const double of_output = work.output_tokens / static_cast<double>(counted.output);
    const auto listed = [&](TokenCounts tokens) { return prices.revenue(tokens, {}, {}); };
    const double input_share = listed({counted.input, counted.cache_hit, 0}) / listed(counted);
    const double factor =
        std::isnan(input_share) ? of_output : std::lerp(of_output, of_input, input_share);
    measured.all.revenue = measured.all.revenue * factor;
    for (RequestTotals& totals : measured.classes) totals.revenue = totals.revenue * factor;
    for (MinuteRow& row : measured.minutes) row.revenue = row.revenue * factor;
  }

  std::deque<StepTimers> make_timers() const {
    std::deque<StepTimers> timers;
    for (const PoolDesign& design : designs_)
      timers.emplace_back(design, initial_routing(settings_, design));
    return timers;
  }

  /// Before any fault.
  std::shared_ptr<StepModel> healthy_timer(std::size_t pool) {
    return timers_[pool].on(platform_.fabric(sites_.gpus_of(designs_[pool].role, 0)));
  }

  /// For each priority level, the most prompt tokens that it may put in a step, so that the step
  /// stays short enough for the TTFT limits of the levels above. See InstanceRules::level_budgets.
  std::vector<std::uint32_t> level_budgets() const {
    const std::vector<std::uint8_t> levels = settings_.classes.levels_of(workload_.classes);
    std::vector budgets(*std::max_element(levels.begin(), levels.end()) + 1,
                        std::numeric_limits<std::uint32_t>::max());
    for (std::size_t index = 0; index < levels.size() && settings_.admission.step_share; ++index) {
      const Slo slo = settings_.classes.slo_of(workload_.classes[index], settings_.slo);
      if (!slo.ttft) continue;
      constexpr double fewest_tokens = 256;  // a shorter step would be no quicker
      const auto tokens = static_cast<std::uint32_t>(std::clamp(
          costs_.tokens_in(*settings_.admission.step_share * *slo.ttft), fewest_tokens, 1e9));
      for (std::uint32_t& lower : std::span(budgets).first(levels[index]))
        lower = std::min(lower, tokens);
    }
    return budgets;
  }

  std::vector<Pool> make_pools() const {
    std::vector<Pool> pools;
    for (const PoolDesign& design : designs_) {
      const PoolSettings& pool = settings_.pool(design.role);
      pools.push_back(
          {design.role,
           &design,
           {pool.balancer, pool.batching_on(design.software),
            prefills(pool.role) ? &costs_ : nullptr, static_cast<std::uint64_t>(settings_.seed),
            level_budgets(), caches_on_gpus(settings_, designs_.front().software, workload_)}});
      pools.back().follows_prefixes = workload_.has_blocks || workload_.has_sessions;
    }
    return pools;
  }

  std::vector<InstanceLifecycle*> manage_pools() {
    std::vector<InstanceLifecycle*> lifecycles;
    for (std::size_t index = 0; index < designs_.size(); ++index)
      lifecycles.push_back(&pools_.emplace_back(*this, index).instances);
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

  // Decode is sized first, and so gets the free nodes first, because a full decode pool stalls
  // prefill.
  void decide_sizes(Seconds time) {
    for (std::size_t left = pools_.size(); left > 0; --left) {
      ManagedPool& pool = pools_[left - 1];
      PerRole<int> claims;
      for (const ManagedPool& other : pools_) claims[other.role] = other.sizer.claim(time);
      pool.sizer.decide(time, router_, pool.instances, sites_.room(pool.role, claims));
    }
  }

  void resize(Seconds time) {
    PerRole<int> gpus;
    for (ManagedPool& pool : pools_) {
      pool.instances.resize(pool.sizer.size_at(time), time);
      gpus[pool.role] = pool.instances.size().billed * pool.design.layout.gpus;
    }
    count_units(time);
    if (time < workload_.warm_up || (!ledger_.empty() && ledger_.back().gpus == gpus)) return;
    ledger_.push_back({time - workload_.warm_up, gpus});
    for (Observer* observer : observers_)
      observer->on_nodes(ledger_.back().time, terms_.nodes(gpus));
  }

  void count_units(Seconds time) {
    if (time < workload_.warm_up) return;
    UnitCount count{time - workload_.warm_up};
    for (const ManagedPool& pool : pools_) {
      count.billed[pool.role] = pool.instances.size().billed;
      for (const auto& instance : router_.pool(pool.role).instances)
        count.serving[pool.role] += instance->is_up && !instance->is_dead ? 1 : 0;
    }
    units_.note(count);
  }

  void close_minute(Seconds time) {
    const CacheTotals cache = router_.cache_totals();
    const Router::PrefillUse prefill = router_.prefill_use(time);
    const Seconds open = prefill.open - prefill_.open;
    FleetGauges gauges{
        .prefill_queue = static_cast<double>(router_.prompts().queued()),
        .decode_queue = static_cast<double>(router_.handoffs().waiting()),
        .prefill_utilisation = open > microsecond ? (prefill.worked - prefill_.worked) / open : 0,
        .storage_reads = rate_of(cache.read - cache_.read, minute),
        .storage_writes = rate_of(cache.written - cache_.written, minute)};
    for (const ManagedPool& pool : pools_) gauges.imbalance[pool.role] = pool.experts.imbalance();
    int instances_up = 0;
    for (const auto& instance : router_.handoffs().pool().instances) {
      gauges.decoding += instance->running();
      gauges.kv_use += instance->kv_use();
      instances_up += instance->is_up ? 1 : 0;
    }
    gauges.kv_use /= std::max(1, instances_up);
    prefill_ = prefill;
    cache_ = cache;
    if (++minutes_closed_ <= 0) return;
    recorder_.close_minute(gauges);

    const Seconds passed = time - workload_.warm_up;
    const double done =
        workload_.duration ? passed / *workload_.duration : workload_.source->progress();
    for (Observer* observer : observers_) observer->on_minute(passed, done);
  }

  void check_invariants(const FleetOutcome& result) const {
    const Measurements& measured = result.measured;
    const RequestTotals& all = measured.all;
    const std::uint64_t left =
        std::accumulate(all.outcomes.begin(), all.outcomes.end(), std::uint64_t{0});
    check_invariant(Invariant::requests, router_.in_flight() == 0 && all.arrived == left);
    check_invariant(Invariant::tokens, measured.tokens_arrived == measured.tokens_left);
    for (const ManagedPool& pool : pools_) {
      check_invariant(Invariant::gpu_time, result.bill.node_time[pool.role].value,
                      (pool.instances.node_time(workload_.warm_up + result.bill.horizon) -
                       pool.instances.node_time(workload_.warm_up))
                          .value);
    }
    Dollars cost;
    Dollars revenue;
    for (const MinuteRow& row : measured.minutes) {
      cost += row.cost;
      revenue += row.revenue;
    }
    check_invariant(Invariant::money, cost.value, result.bill.cost().value);
    if (!std::isnan(all.revenue.value))
      check_invariant(Invariant::money, revenue.value, all.revenue.value);
  }

  const ServiceSettings& settings_;
  const std::vector<PoolDesign>& designs_;
  Workload& workload_;
  Platform& platform_;
  const std::vector<Observer*>& observers_;
  GpuAllocator sites_;
  std::deque<StepTimers> timers_;  // by pool
  PrefillCosts costs_;
  std::deque<AfterWarmUp> timed_observers_;
  Recorder recorder_;
  Arrivals arrivals_;
  Router router_;
  RunPhases phases_;
  std::unique_ptr<DemandPreview> preview_;
  std::deque<ManagedPool> pools_;
  FaultInjector faults_;
  GpuTerms terms_;
  std::vector<GpuCount> ledger_;
  UnitHistory units_;
  double minutes_closed_ = -std::ceil(workload_.warm_up / minute);  // since the warm-up
  Router::PrefillUse prefill_;  // these two as they were a minute ago
  CacheTotals cache_;
};

}  // namespace

CacheSettings cache_of(const ServiceSettings& settings, const Software& engine) {
  CacheSettings cache = settings.cache;
  cache.host.capacity = cache.host.capacity.value_or(engine.own_cache.host);
  cache.disk.capacity = cache.disk.capacity.value_or(engine.own_cache.disk);
  return cache;
}

// Assumed: a disaggregated stack with a store of its own reads a prefix from there, unless a
// session comes back to it.
bool caches_on_gpus(const ServiceSettings& settings, const Software& engine,
                    const Workload& workload) {
  return settings.cache.enabled && workload.has_blocks &&
         settings.cache.gpu.value_or(settings.is_colocated() || workload.has_sessions ||
                                     engine.own_cache == OwnCache{});
}

FleetOutcome simulate_fleet(const ServiceSettings& settings, const std::vector<PoolDesign>& designs,
                            Workload& workload, Platform& platform, Backend& backend,
                            const std::vector<Observer*>& observers) {
  Fleet fleet(settings, designs, workload, platform, backend, observers);
  run_actors([&] { fleet.run(); });
  return fleet.outcome();
}

}  // namespace epsim
