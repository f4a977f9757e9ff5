#include "fleet/fleet.hpp"

#include <fmt/core.h>

#include <deque>
#include <numeric>

#include "fleet/faults.hpp"
#include "fleet/live_experts.hpp"
#include "fleet/pool_sizer.hpp"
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
        recorder_(settings.slo, settings.prices, workload.classes, workload.starts_at,
                  settings.classes.slos_of(workload.classes, settings.slo)),
        arrivals_(workload),
        router_(make_pools(),
                {settings.admission, settings.cache, settings.failures.retries, settings.slo.itl,
                 settings.classes.levels_of(workload.classes)},
                arrivals_, recorder_, backend, observers),
        preview_(settings.is_autoscaled() ? std::make_unique<DemandPreview>(settings, costs_)
                                          : nullptr),
        faults_(settings.failures, sites_, platform, manage_pools(), workload.starts_at,
                settings.seed) {
    for (const PoolDesign& design : designs) {
      terms_.per_hour[design.role] = settings.prices.gpu_hour_of(design.gpu.name);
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
      time = router_.run_until(next_event(time));
      if (time >= next_count()) produced_while_billed_ = router_.produced();
      const bool ran_out =
          arrivals_.ended(time) && time >= arrivals_end() + settings_.fleet.run_out;
      if (ran_out) router_.abandon();
      if (time >= next_minute_ || ran_out) {
        close_minute(time);
        if (arrivals_.ended(time) && router_.in_flight() == 0 && time >= arrivals_end()) break;
        decide_sizes(time);
      }
      resize(time);
      for (ManagedPool& pool : pools_) pool.experts.apply_due(time);
    }
    router_.abandon();
  }

  FleetOutcome outcome() {
    recorder_.sessions().begun = arrivals_.sessions().begun();
    recorder_.sessions().most_live = arrivals_.sessions().most_live();
    FleetOutcome result{.measured = recorder_.take(),
                        .prefill_work = router_.prefill_work(),
                        .incidents = router_.incidents(),
                        .cache = router_.cache_totals(),
                        .arrivals_end = arrivals_end(),
                        .final_backlog = router_.final_backlog(),
                        .final_in_flight = router_.final_in_flight(),
                        .notes = faults_.notes(),
                        .ledger = ledger_,
                        .units = units_,
                        .faults = faults_.struck()};
    const Seconds horizon =
        workload_.duration.value_or(std::max(result.measured.last_completion, arrivals_end()));
    result.bill = settle_bill(ledger_, horizon, terms_, settings_.prices, result.measured.minutes);
    if (const auto output = static_cast<double>(result.measured.all.tokens.output);
        produced_while_billed_ && result.measured.last_completion > horizon)
      result.billed_share = std::min(1.0, *produced_while_billed_ / output);
    for (const ManagedPool& pool : pools_) {
      const PoolTally& tally = router_.pool(pool.role).tally;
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
          sizer(fleet.settings_, role, healthy, fleet.preview_.get(), fleet.workload_.starts_at),
          experts(fleet.settings_, design, fleet.timers_[index], instances) {}

    Role role;
    const PoolDesign& design;
    std::shared_ptr<StepModel> healthy;
    InstanceLifecycle instances;
    PoolSizer sizer;
    LiveExperts experts;
  };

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
           {pool.balancer, pool.batching.value_or(design.software.rules.batching),
            prefills(pool.role) ? &costs_ : nullptr, static_cast<std::uint64_t>(settings_.seed),
            level_budgets(), caches_on_gpus(settings_, workload_)}});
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

  Seconds arrivals_end() const { return workload_.duration.value_or(arrivals_.latest()); }

  /// When to record a closed loop's output so far, which is at the end of its duration.
  Seconds next_count() const {
    const bool is_due = workload_.concurrency && !produced_while_billed_;
    return is_due ? workload_.duration.value_or(Seconds::infinite()) : Seconds::infinite();
  }

  Seconds next_event(Seconds time) const {
    if (time > max_run_time ||
        (arrivals_.next_time() > max_run_time && arrivals_.next_time() < Seconds::infinite())) {
      throw SettingError("workload",
                         fmt::format("it goes on past the limit of {}", exact_text(max_run_time)),
                         "check its time unit, or give a duration");
    }
    Seconds next = std::min({next_minute_, faults_.next_time(), next_count()});
    if (arrivals_.ended(time) || workload_.duration)
      next = std::min(next, arrivals_end() + settings_.fleet.run_out);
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
    if (!ledger_.empty() && ledger_.back().gpus == gpus) return;
    ledger_.push_back({time, gpus});
    for (Observer* observer : observers_) observer->on_nodes(time, terms_.nodes(gpus));
  }

  void count_units(Seconds time) {
    UnitCount count{time};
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
    recorder_.close_minute(gauges);
    prefill_ = prefill;
    cache_ = cache;
    next_minute_ += minute;
    const double done =
        workload_.duration ? time / *workload_.duration : workload_.source->progress();
    for (Observer* observer : observers_) observer->on_minute(time, done);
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
                      pool.instances.node_time(result.bill.horizon).value);
    }
    Dollars cost;
    Dollars revenue;
    for (const MinuteRow& row : measured.minutes) {
      cost += row.cost;
      revenue += row.revenue;
    }
    check_invariant(Invariant::money, cost.value, result.bill.cost().value);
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
  Recorder recorder_;
  Arrivals arrivals_;
  Router router_;
  std::unique_ptr<DemandPreview> preview_;
  std::deque<ManagedPool> pools_;
  FaultInjector faults_;
  GpuTerms terms_;
  std::vector<GpuCount> ledger_;
  UnitHistory units_;
  std::optional<double> produced_while_billed_;
  Seconds next_minute_ = minute;
  Router::PrefillUse prefill_;  // these two as they were a minute ago
  CacheTotals cache_;
};

}  // namespace

bool caches_on_gpus(const ServiceSettings& settings, const Workload& workload) {
  return settings.cache.enabled && workload.has_blocks &&
         settings.cache.gpu.value_or(settings.is_colocated() || workload.has_sessions);
}

FleetOutcome simulate_fleet(const ServiceSettings& settings, const std::vector<PoolDesign>& designs,
                            Workload& workload, Platform& platform, Backend& backend,
                            const std::vector<Observer*>& observers) {
  Fleet fleet(settings, designs, workload, platform, backend, observers);
  run_actors([&] { fleet.run(); });
  return fleet.outcome();
}

}  // namespace epsim
