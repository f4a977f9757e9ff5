#include "analysis/runs/error_ranges.hpp"

#include <algorithm>
#include <cmath>
#include <set>

namespace epsim {
namespace {

/// Assumed: what was known before counts for this many runs.
constexpr double runs_before = 5;

struct Weighted {
  double value;
  double weight;
};

/// Each value stands at the middle of its weight.
double weighted_quantile(std::vector<Weighted> values, double share) {
  std::ranges::sort(values, {}, &Weighted::value);
  double left = 0;
  for (const Weighted& each : values) left += share * each.weight;
  left -= values.front().weight / 2;
  for (std::size_t index = 1; index < values.size(); ++index) {
    const double gap = (values[index - 1].weight + values[index].weight) / 2;
    if (left <= gap)
      return std::lerp(values[index - 1].value, values[index].value, std::max(0.0, left / gap));
    left -= gap;
  }
  return values.back().value;
}

double in_thousandths(double value) { return std::max(1.0, std::round(1000 * value)) / 1000; }

struct LatencyErrors {
  ErrorRange range;
  double median = 0;
};

/// Of one latency of the runs of one kind; nothing if neither they nor `before` have it.
std::optional<LatencyErrors> latency_errors(const std::vector<const UnseenRun*>& runs,
                                            std::optional<double> UnseenRun::*latency,
                                            const std::optional<LatencyErrors>& before) {
  std::vector<Weighted> factors;
  std::vector<Weighted> sizes;
  std::set<std::size_t> distinct;
  for (const UnseenRun* run : runs) {
    const std::optional<double> factor = run->*latency;
    if (!factor) continue;
    factors.push_back({*factor, run->weight});
    sizes.push_back({std::abs(1 / *factor - 1), run->weight});
    distinct.insert(run->run);
  }
  if (factors.empty()) return before;
  const LatencyErrors own{{weighted_quantile(factors, (1 - range_share) / 2),
                           weighted_quantile(factors, (1 + range_share) / 2)},
                          weighted_quantile(sizes, 0.5)};
  const LatencyErrors old = before.value_or(own);
  const double old_share = runs_before / (runs_before + static_cast<double>(distinct.size()));
  const auto blended = [&](double from_own, double from_old) {
    return in_thousandths(from_own * std::pow(from_old / from_own, old_share));
  };
  return LatencyErrors{
      {blended(own.range.low, old.range.low), blended(own.range.high, old.range.high)},
      in_thousandths(std::lerp(own.median, old.median, old_share))};
}

}  // namespace

std::vector<std::string> traits_had(std::span<const UnseenRun> runs) {
  std::set<std::string> keys;
  for (const UnseenRun& run : runs) {
    for (const Trait& trait : run.traits.traits) keys.insert(trait.key);
  }
  return {keys.begin(), keys.end()};
}

MeasuredErrors errors_by_kind(std::span<const UnseenRun> runs, const MeasuredErrors& before) {
  MeasuredErrors errors;
  for (std::size_t kind = 0; kind < errors.kinds.size(); ++kind) {
    std::vector<const UnseenRun*> own;
    std::set<std::size_t> distinct;
    for (const UnseenRun& run : runs) {
      if (run.traits.kind() != static_cast<RunKind>(kind) || (!run.tpot && !run.ttft)) continue;
      own.push_back(&run);
      distinct.insert(run.run);
    }
    std::optional<LatencyErrors> tpot;
    std::optional<LatencyErrors> ttft;
    if (const std::optional<KindErrors>& old = before.kinds.at(kind)) {
      tpot = {old->tpot_range, old->tpot_error};
      ttft = {old->ttft_range, old->ttft_error};
    }
    tpot = latency_errors(own, &UnseenRun::tpot, tpot);
    ttft = latency_errors(own, &UnseenRun::ttft, ttft);
    if (own.empty() || !tpot || !ttft) continue;
    errors.kinds.at(kind) = {static_cast<int>(distinct.size()), tpot->range, ttft->range,
                             tpot->median, ttft->median};
  }
  return errors;
}

std::map<std::string, Coverage> coverage_of(std::span<const UnseenRun> judged,
                                            std::span<const UnseenRun> runs,
                                            const std::vector<MeasuredRun>& measured,
                                            std::size_t grouping) {
  const auto count = [](Coverage::Count& own, std::optional<double> factor, ErrorRange range) {
    own.runs += factor ? 1 : 0;
    own.within += factor && range.holds(*factor) ? 1 : 0;
  };
  std::map<std::string, Coverage> by_set;
  std::map<std::pair<std::string, std::string>, MeasuredErrors> known;  // by group and engine
  for (const UnseenRun& unseen : judged) {
    const MeasuredRun& run = measured[unseen.run];
    const auto [errors, is_new] = known.try_emplace({run.groups.at(grouping), run.engine});
    if (is_new) {
      std::vector<UnseenRun> others(runs.begin(), runs.end());
      std::erase_if(others, [&](const UnseenRun& other) {
        return measured[other.run].groups.at(grouping) == run.groups.at(grouping);
      });
      errors->second = errors_by_kind(others, {});
      std::erase_if(
          others, [&](const UnseenRun& other) { return measured[other.run].engine != run.engine; });
      errors->second.had = traits_had(others);
    }
    const std::optional<LatencyRanges> ranges = ranges_for(
        errors->second, unseen.traits.kinds, unseen.traits.lacking_in(errors->second).size());
    if (!ranges) continue;
    Coverage& own = by_set[run.groups[set_grouping]];
    count(own.tpot, unseen.tpot, ranges->tpot);
    count(own.ttft, unseen.ttft, ranges->ttft);
  }
  return by_set;
}

}  // namespace epsim
