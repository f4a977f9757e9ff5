#include "results/diagnosis.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"
#include "policy/batch_policy.hpp"
#include "results/length_limits.hpp"
#include "results/wording.hpp"

namespace epsim {
namespace {

struct Suspect {
  std::uint64_t requests;
  Limit limit;
  /// How many of those requests can have counted against an objective that was missed.
  double weight = static_cast<double>(requests);
};

struct MissedObjective {
  const RequestTotals* totals;  // of its class
  Slo slo;                      // likewise
  std::optional<PercentileLimit> percentile;
  Objective objective;
};

std::vector<MissedObjective> missed_objectives(const RunResult& result) {
  const Measurements& measured = result.fleet.measured;
  std::vector<MissedObjective> all;
  for (const Objective& objective : measured.objectives) {
    if (objective.is_met()) continue;
    MissedObjective missed{&measured.all, result.scenario.slo, {}, objective};
    for (std::size_t index = 0; index < result.classes.size(); ++index) {
      if (objective.traffic_class != result.classes[index]) continue;
      missed.slo = result.scenario.classes.slo_of(result.classes[index], result.scenario.slo);
      if (!measured.classes.empty()) missed.totals = &measured.classes[index];
    }
    for (const PercentileLimit& each : missed.slo.percentiles) {
      if (each.text() == objective.text) missed.percentile = each;
    }
    all.push_back(std::move(missed));
  }
  return all;
}

/// About how many requests `cause` can have cost the objective.
double most_lost_to(Cause cause, const MissedObjective& missed) {
  const RequestTotals& totals = *missed.totals;
  const auto count = [&](Outcome outcome) { return static_cast<double>(totals.count(outcome)); };
  const auto over = [&](Latency measure, const Histogram& times, std::optional<Seconds> limit) {
    if (missed.percentile) limit = missed.percentile->measure == measure ? limit : std::nullopt;
    return limit ? static_cast<double>(times.count()) * (1 - times.share_within(*limit)) : 0;
  };
  if (missed.percentile && missed.percentile->measure == Latency::itl) return 0;
  if (cause == Cause::request_length) return count(Outcome::too_long);
  if (cause == Cause::admission) return count(Outcome::turned_away) + count(Outcome::timed_out);
  if (cause == Cause::failures) return count(Outcome::lost);
  if (cause == Cause::overload) return count(Outcome::unfinished);
  if (cause == Cause::stalls) return missed.percentile ? 0 : count(Outcome::completed);
  const Slo slo = missed.percentile ? missed.slo : missed.slo.per_request();
  return over(Latency::e2e, totals.e2e, slo.e2e) +
         (cause == Cause::decode_speed ? over(Latency::tpot, totals.tpot, slo.tpot)
                                       : over(Latency::ttft, totals.ttft, slo.ttft));
}

/// Whether the counts of misses by cause say nothing about this objective. The recorder counts a
/// miss only against the longest of a latency's percentile limits, and never against a percentile
/// of ITL.
bool is_uncounted(const MissedObjective& missed) {
  const std::optional<PercentileLimit>& own = missed.percentile;
  const std::vector<PercentileLimit>& all = missed.slo.percentiles;
  return own && std::any_of(all.begin(), all.end(), [&](const PercentileLimit& each) {
           return each.measure == own->measure &&
                  (each.limit > own->limit || each.measure == Latency::itl);
         });
}

/// Whether most of the prefill queue built up while decode had no room.
bool decode_held_back(const RunResult& result) {
  double balance = 0;
  for (const MinuteRow& row : result.fleet.measured.minutes) {
    const FleetGauges& gauges = row.gauges;
    balance += gauges.decode_queue > 0 ? gauges.prefill_queue + gauges.decode_queue
                                       : -gauges.prefill_queue;
  }
  return balance > 0;
}

/// Whether a colocated pool's queue mostly built up while its memory or its batches were full, as
/// opposed to its time. Memory that the batch policy holds back for running requests counts as
/// used.
bool colocated_had_no_room(const RunResult& result) {
  const PoolDesign& design = result.designs.front();
  const auto policy = result.settings_of(design).batch_policy_on(design.software);
  constexpr double nearly_full = 0.85;
  double balance = 0;
  for (const MinuteRow& row : result.fleet.measured.minutes) {
    const FleetGauges& gauges = row.gauges;
    if (row.nodes.sum() == 0) continue;
    const double ranks =
        row.nodes.sum() * design.gpu.gpus_per_node * design.layout.ranks() / design.layout.gpus;
    const double batch = gauges.decoding / ranks;
    const int running = static_cast<int>(std::min<double>(batch, design.limits.max_batch));
    const RankState rank{.token_budget = design.limits.token_budget, .decoding = running};
    const double held_back = policy->allow(rank).kv_held_back / design.memory.kv_tokens_per_rank;
    // Memory that is reserved for answers does not show as used, but leaves prefill with time.
    const bool is_reserved = policy->reserves_output() && gauges.prefill_utilisation < 0.5;
    const bool is_full = is_reserved || gauges.kv_use + held_back > nearly_full ||
                         batch > nearly_full * design.limits.max_batch;
    balance += is_full ? gauges.prefill_queue : -gauges.prefill_queue;
  }
  return balance > 0;
}

std::string own_pool_clause(const PoolDesign& design) {
  if (!design.own_pool_limits_batch()) return "";
  return fmt::format("; the pool of {} lets a rank run {} requests", design.memory.own_pool_name(),
                     with_commas(design.limits.max_batch));
}

/// Whether most misses came while prompts took nearly all of the time. Steps are then long because
/// they are full, whatever the length of each prompt.
bool prefill_was_saturated(const RunResult& result) {
  constexpr double nearly_all = 0.85;
  double balance = 0;
  for (const MinuteRow& row : result.fleet.measured.minutes) {
    const auto missed = static_cast<double>(row.completed - row.met_slo);
    balance += row.gauges.prefill_utilisation > nearly_all ? missed : -missed;
  }
  return balance > 0;
}

/// Explains a missed percentile that `is_uncounted`, by blaming the mean request's longest stage.
Limit limit_of_percentile(const RunResult& result, const MissedObjective& missed) {
  const Latency measure = missed.percentile->measure;
  const Objective& objective = missed.objective;
  const std::string text =
      fmt::format("{:.1f}% of {} missed {}", 100 * (1 - objective.reached),
                  measure == Latency::itl   ? "the gaps between tokens"
                  : objective.traffic_class ? in_quotes(*objective.traffic_class) + " requests"
                                            : "requests",
                  objective.text);
  if (measure == Latency::itl) return {Cause::stalls, text};
  if (measure == Latency::tpot) return {Cause::decode_speed, text};
  const PerStage<Seconds>& times = result.fleet.measured.stage_time;
  const auto stage =
      std::max_element(times.begin(), times.end() - (measure == Latency::ttft ? 1 : 0)) -
      times.begin();
  const bool had_no_room =
      result.is_colocated() ? colocated_had_no_room(result) : decode_held_back(result);
  const PerStage<Cause> causes = {
      Cause::cache_load,
      had_no_room ? Cause::decode_memory : Cause::prefill_capacity,
      prefill_was_saturated(result) ? Cause::prefill_capacity : Cause::prompt_length,
      Cause::kv_transfer,
      Cause::decode_memory,
      Cause::decode_speed};
  return {causes[stage], fmt::format("{}, and the mean request's longest stage is {}", text,
                                     request_stage_names[stage])};
}

/// Every cause with its requests, the weightiest first.
std::vector<Suspect> suspects(const RunResult& result) {
  const SloMisses& misses = result.fleet.measured.misses;
  const RequestTotals& totals = result.totals();
  const auto at = [](const auto& per_stage, RequestStage stage) {
    return per_stage[static_cast<std::size_t>(stage)];
  };
  const std::uint64_t in_prefill = at(misses.requests, RequestStage::prefill);
  const std::uint64_t in_full_steps = prefill_was_saturated(result) ? in_prefill : 0;
  const std::uint64_t queued = at(misses.requests, RequestStage::queue);
  const bool is_colocated = result.is_colocated();
  const bool is_held_back = is_colocated ? colocated_had_no_room(result) : decode_held_back(result);
  std::vector<Suspect> all = {
      {(is_held_back ? 0 : queued) + in_full_steps,
       {Cause::prefill_capacity,
        in_full_steps > 0 ? "waited too long in the prefill queue or in full prefill steps"
                          : "waited too long in the prefill queue"}},
      {in_prefill - in_full_steps,
       {Cause::prompt_length,
        fmt::format("were late because of their own prefill: they have {} uncached tokens on "
                    "average, a prompt runs on one rank, and {}",
                    count_text(at(misses.computed_tokens, RequestStage::prefill) /
                               std::max<std::uint64_t>(1, in_prefill)),
                    is_colocated ? "a step takes at most the token budget"
                                 : "a step goes at its slowest rank's pace")}},
      {at(misses.requests, RequestStage::cache_load),
       {Cause::cache_load, "waited too long for their cached prefixes"}},
      {at(misses.requests, RequestStage::transfer),
       {Cause::kv_transfer, "waited too long for their KV to reach decode"}},
      {at(misses.requests, RequestStage::decode_wait) + (is_held_back ? queued : 0),
       {Cause::decode_memory,
        (is_colocated
             ? "waited too long for KV memory or a place in the batch, which also run out when the "
               "GPUs cannot keep up"
             : "waited too long because decode had no room, which also holds prefill back") +
            own_pool_clause(result.designs.back())}},
      {at(misses.requests, RequestStage::decode), {Cause::decode_speed, "were decoded too slowly"}},
      {misses.only_stalled, {Cause::stalls, "waited longer than slo.itl between two tokens"}},
      {totals.count(Outcome::too_long),
       {Cause::request_length, "were rejected as longer than " + length_limits_text(result)}},
      {totals.count(Outcome::turned_away) + totals.count(Outcome::timed_out),
       {Cause::admission, "were turned away or timed out"}},
      {totals.count(Outcome::lost), {Cause::failures, "were lost with their instances"}},
      {totals.count(Outcome::unfinished), {Cause::overload, "were unfinished when the run ended"}},
  };
  // Discount causes that hit only classes which still meet their SLO.
  if (const std::vector<MissedObjective> missed = missed_objectives(result); !missed.empty()) {
    for (Suspect& suspect : all) {
      double most = 0;
      for (const MissedObjective& each : missed) most += most_lost_to(suspect.limit.cause, each);
      suspect.weight = std::min(suspect.weight, most);
    }
  }
  std::stable_sort(all.begin(), all.end(), [](const Suspect& a, const Suspect& b) {
    return std::pair(a.weight, a.requests) > std::pair(b.weight, b.requests);
  });
  return all;
}

std::string failures_text(const RunResult& result) {
  if (const std::uint64_t losses = result.fleet.work.incidents.unit_losses; losses > 0)
    return fmt::format(" (failures took an instance down {})",
                       counted(static_cast<double>(losses), "time"));
  const std::vector<Fault>& events = result.scenario.failures.events;
  const bool has_slow_part = std::ranges::any_of(events, [&](const Fault& fault) {
    return !fault.is_loss() &&
           std::ranges::count(result.designs, result.scenario.find_pool(fault.pool),
                              &PoolDesign::id) > 0;
  });
  return has_slow_part ? " (failures.events slows some hardware)" : "";
}

Limit limit_in_worst_way(const RunResult& result, PoolSet pools) {
  const RunResult way = worst_way(result, pools);
  Limit limit = find_limit(way);
  const std::string& last = way.designs.back().name;
  limit.explanation = fmt::format("in {}{}, {}", way.designs.front().name,
                                  way.is_colocated() ? "" : " and " + last, limit.explanation);
  return limit;
}

}  // namespace

// A pool may miss while its model as a whole does not, and is then not to blame.
RunResult worst_way(const RunResult& result, PoolSet pools) {
  const FleetOutcome& fleet = result.fleet;
  const Slo& slo = result.scenario.slo;
  const auto blame = [&](PoolId pool) {
    const Account& own = fleet.of_pools[pool];
    const Account& model =
        fleet.of_models.empty() ? fleet : fleet.of_models[result.routes.model_of(pool)];
    return std::tuple(own.overload.has_value(), !meets_objectives(model, slo),
                      !meets_objectives(own, slo),
                      own.measured.all.arrived - own.measured.all.met_slo);
  };
  pools = pools & result.routes.prefilling();
  PoolId worst = pools.front();
  for (const PoolId pool : pools) worst = blame(pool) > blame(worst) ? pool : worst;
  return result.way_through(worst);
}

Limit find_limit_of_model(const RunResult& result, std::size_t model) {
  if (result.fleet.of_models.empty()) return result.limit;
  const Account& own = result.fleet.of_models[model];
  if (!own.overload && meets_objectives(own, result.scenario.slo)) return {};
  return limit_in_worst_way(result, result.routes.pools_of(model));
}

Limit find_limit(const RunResult& result, Role pool) {
  if (result.meets_slo()) return {};
  if (!result.has_one_way()) return limit_in_worst_way(result, result.routes.all());
  if (result.meets_objectives())
    return {Cause::overload,
            "the fleet cannot keep up, so its requests wait ever longer" + failures_text(result)};
  if (const std::vector<MissedObjective> missed = missed_objectives(result);
      !missed.empty() && std::all_of(missed.begin(), missed.end(), is_uncounted))
    return limit_of_percentile(result, missed.front());
  std::vector<Suspect> all = suspects(result);
  std::stable_partition(all.begin(), all.end(), [&](const Suspect& each) {
    return each.weight > 0 && !is_beyond(each.limit.cause, pool);
  });
  const Suspect& worst = all.front();
  return {worst.limit.cause, fmt::format("{} of {} {}{}", count_text(worst.requests),
                                         requests_text(result.totals().arrived),
                                         worst.limit.explanation, failures_text(result))};
}

std::vector<Cause> main_causes(const RunResult& result) {
  if (result.meets_objectives()) return {find_limit(result).cause};
  const std::vector<Suspect> all = suspects(result);
  std::vector<Cause> causes;
  for (const Suspect& suspect : all) {
    if (suspect.weight > all.front().weight / 4) causes.push_back(suspect.limit.cause);
  }
  for (const MissedObjective& missed : missed_objectives(result)) {
    if (is_uncounted(missed)) causes.push_back(limit_of_percentile(result, missed).cause);
  }
  return causes;
}

}  // namespace epsim
