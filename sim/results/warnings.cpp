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

/// Requests still waiting when arrivals stop, if they are more than arrive in the TTFT limit.
double lasting_backlog(const RunResult& result) {
  const auto waiting = static_cast<double>(result.fleet.final_backlog);
  const Seconds tolerated = std::max(result.scenario.slo.ttft.value_or(Seconds{}), 10 * second);
  const double share = tolerated / std::max(tolerated, result.fleet.arrivals_end);
  return waiting > 10 + static_cast<double>(result.totals().arrived) * std::min(share, 0.5)
             ? waiting
             : 0;
}

std::string preemptions_text(const RunResult& result) {
  const std::vector<std::uint8_t> levels = result.scenario.classes.levels_of(result.classes);
  const bool has_priorities =
      std::any_of(levels.begin(), levels.end(), [](std::uint8_t level) { return level > 0; });
  return fmt::format("the {} pool ran out of KV memory{}, and preempted a request {}",
                     role_name(result.designs.back().role),
                     has_priorities ? " or made room for a higher priority" : "",
                     counted(static_cast<double>(result.fleet.incidents.preemptions), "time"));
}

}  // namespace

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
  const bool is_unbilled = fleet.measured.last_completion > fleet.bill.horizon;
  if (const double backlog = lasting_backlog(result); backlog > 0) {
    warnings.push_back(fmt::format(
        "overload: {} requests were still queued when arrivals stopped{}", with_commas(backlog),
        is_unbilled ? "; finishing them earns revenue at no cost, so the margin is too high" : ""));
  } else if (is_unbilled && fleet.final_in_flight > totals.arrived / 10) {
    report(fleet.final_in_flight,
           fmt::format("still in the fleet when arrivals stopped went on after the duration at no "
                       "cost, so the margin {} too high; use a longer duration",
                       fleet.billed_share < 1 ? "is" : "and the throughput per node are"));
  }
  report(totals.count(Outcome::unfinished),
         "left unfinished at the end of fleet.run_out: overload, or very long outputs");
  report(totals.count(Outcome::turned_away),
         "rejected in overload or an outage (admission.max_queued or max_wait, or the limit on "
         "queued hash ids)");
  report(totals.count(Outcome::timed_out), "timed out in overload (admission.timeout)");
  report(totals.count(Outcome::too_long), "rejected as longer than " + length_limits_text(result));
  report(totals.count(Outcome::lost), "lost in failures");
  if (const SessionTotals& sessions = fleet.measured.sessions;
      sessions.time.count() + sessions.failed < sessions.begun - sessions.begun / 4) {
    warnings.emplace_back(
        "the duration cut over a quarter of the sessions short, so their times are those of the "
        "shorter ones; use a longer duration");
  }
  if (fleet.incidents.preemptions > 0) warnings.push_back(preemptions_text(result));
  if (totals.tokens.cache_hit > 0 && result.designs.front().memory.cache.per_request > Bytes{}) {
    warnings.push_back(
        fmt::format("the prefix cache does not store the sliding-window KV or recurrent state of "
                    "{}, so its hits are optimistic: each counts as if those were cached too",
                    result.model().name));
  }
  if (fleet.cache.dropped > Bytes{}) {
    warnings.push_back(fmt::format("storage could not keep up, and {} of KV was not written",
                                   rounded_text(fleet.cache.dropped)));
  }
  if (fleet.cache.overflowed)
    warnings.emplace_back(
        "the cache has more blocks than the simulator indexes, so its hit rates are lower bounds");
  for (std::size_t pool = 0; pool < fleet.pools.size(); ++pool) {
    const PoolTally& tally = fleet.pools[pool].tally;
    for (const StepTally& steps : {tally.with_prompts, tally.decode_only}) {
      if (steps.steps == 0) continue;
      for (std::string& warning : calibration_warnings(result.designs[pool], steps.mean_load()))
        note_once(warnings, std::move(warning));
    }
  }
  return warnings;
}

}  // namespace epsim
