#include "results/warnings.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"
#include "results/length_limits.hpp"
#include "results/wording.hpp"
#include "scenario/notes.hpp"
#include "step/calibrated_range.hpp"

namespace epsim {
namespace {

/// Steps count these tokens and the throughput does not, which a reader who compares them must
/// know.
std::string recomputed_text(const RunResult& result) {
  if (!result.has_one_way()) return "";
  const FleetOutcome& fleet = result.fleet;
  const StepTally steps = fleet.pools.front().tally.all();
  const double in_prompts =
      steps.tokens * result.designs.front().layout.ranks() - steps.request_steps;
  const double again =
      in_prompts - fleet.work.input_tokens + static_cast<double>(result.totals().tokens.cache_hit);
  if (again < 0.1 * fleet.work.input_tokens) return "";
  return fmt::format("; about {} tokens were computed again", abbreviated(again));
}

std::string preemptions_text(const RunResult& result, const PoolDesign& pool) {
  const std::vector<std::uint8_t> levels = result.scenario.classes.levels_of(result.classes);
  const bool has_priorities =
      std::any_of(levels.begin(), levels.end(), [](std::uint8_t level) { return level > 0; });
  return fmt::format(
      "the {} pool ran out of KV memory{}, and preempted a request {}{}", pool.name,
      has_priorities ? " or made room for a higher priority" : "",
      counted(static_cast<double>(result.fleet.pools[pool.id].incidents.preemptions), "time"),
      recomputed_text(result));
}

void add_for_pool(const RunResult& result, const PoolDesign& pool,
                  std::vector<std::string>& warnings) {
  const PoolOutcome& outcome = result.fleet.pools[pool.id];
  const RequestTotals& totals = result.fleet.of_pools[pool.id].measured.all;
  if (totals.arrived == 0 && result.totals().arrived > 0)
    warnings.push_back(
        fmt::format("no request reached the {} pool, which is billed all the same", pool.name));
  if (outcome.incidents.preemptions > 0) warnings.push_back(preemptions_text(result, pool));
  for (const StepTally& steps : {outcome.tally.with_prompts, outcome.tally.decode_only}) {
    if (steps.steps == 0) continue;
    for (std::string& warning : calibration_warnings(pool, steps.mean_load()))
      note_once(warnings, std::move(warning));
  }
}

}  // namespace

std::vector<std::string> overload_texts(const RunResult& result) {
  std::vector<std::string> texts;
  for (const PoolId pool : result.routes.prefilling()) {
    const std::optional<Overload>& overload = result.fleet.of_pools[pool].overload;
    if (!overload) continue;
    texts.push_back((result.has_one_way() ? "" : "in " + result.designs[pool].name + ", ") +
                    overload_text(*overload));
  }
  return texts;
}

std::vector<std::string> find_warnings(const RunResult& result) {
  const RequestTotals& totals = result.totals();
  const FleetOutcome& fleet = result.fleet;
  std::vector<std::string> warnings;
  const auto report = [&](std::uint64_t count, const std::string& what) {
    if (count > 0) warnings.push_back(requests_text(count) + " " + what);
  };
  if (totals.arrived == 0)
    warnings.emplace_back(
        "no request arrived; check the workload's rate and window, and the duration");
  for (const std::string& text : overload_texts(result)) warnings.push_back("overload: " + text);
  if (const auto counted = static_cast<double>(totals.tokens.output);
      fleet.warm_up > Seconds{} && std::abs(fleet.work.output_tokens - counted) > counted / 4) {
    warnings.push_back(fmt::format(
        "throughput and money are those of the {} output tokens of the billed time, and not of the "
        "counted requests' {}: work was carried into the run or out of it",
        with_commas(fleet.work.output_tokens), with_commas(counted)));
  }
  report(totals.count(Outcome::unfinished), result.scenario.fleet.run_out
                                                ? "left unfinished at the end of fleet.run_out"
                                                : "left unfinished by a fleet that stood still");
  report(totals.count(Outcome::turned_away),
         "rejected in overload or an outage (admission.max_queued or max_wait, or the limit on "
         "queued hash ids)");
  report(totals.count(Outcome::timed_out), "timed out in overload (admission.timeout)");
  for (const PoolId pool : result.routes.prefilling()) {
    const std::uint64_t too_long = fleet.of_pools[pool].measured.all.count(Outcome::too_long);
    if (too_long == 0) continue;
    report(too_long, fmt::format("rejected{} as longer than {}",
                                 result.has_one_way() ? "" : " by " + result.designs[pool].name,
                                 length_limits_text(result.way_through(pool))));
  }
  report(totals.count(Outcome::lost), "lost in failures");
  if (const SessionTotals& sessions = fleet.measured.sessions;
      fleet.warm_up == Seconds{} &&
      sessions.time.count() + sessions.failed < sessions.begun - sessions.begun / 4) {
    warnings.emplace_back(
        "the duration cut over a quarter of the sessions short, so their times are those of the "
        "shorter ones; use a longer duration");
  }
  for (const PoolDesign& pool : result.designs) add_for_pool(result, pool, warnings);
  if (fleet.work.cache.dropped > Bytes{}) {
    warnings.push_back(fmt::format("storage could not keep up, and {} of KV was not written",
                                   rounded_text(fleet.work.cache.dropped)));
  }
  if (fleet.work.cache.overflowed)
    warnings.emplace_back(
        "the cache has more branches of prompts than the simulator indexes, so its hit rates are "
        "lower bounds");
  return warnings;
}

}  // namespace epsim
