#include "analysis/plan/demand.hpp"

#include <algorithm>
#include <cmath>

#include "cache/ideal_cache.hpp"
#include "results/excerpt.hpp"
#include "workload/workload.hpp"

namespace epsim {
namespace {

constexpr std::size_t most_samples = 4096;
/// For a closed loop with no TPOT limit; it only sets where the search starts.
constexpr Seconds assumed_tpot = 50 * millisecond;

/// The highest rate in any of the consecutive stretches of a given length.
class PeakRate {
 public:
  explicit PeakRate(Seconds stretch) : stretch_(stretch) {}

  void add(Seconds time, double amount) {
    if (time >= end_) {
      end_ = time + stretch_;
      sum_ = 0;
    }
    peak_ = std::max(peak_, sum_ += amount);
  }
  double per_second() const { return peak_ / (stretch_ / second); }

 private:
  Seconds stretch_;
  Seconds end_;
  double sum_ = 0;
  double peak_ = 0;
};

using Minute = Demand::Minute;

void add_to_minute(std::vector<Minute>& minutes, Seconds time, const Demand::Sample& request) {
  const auto index = static_cast<std::size_t>(std::min(time, max_run_time) / minute);
  if (index >= minutes.size()) minutes.resize(index + 1);
  minutes[index].requests += 1;
  minutes[index].computed += request.computed;
  minutes[index].output += request.output;
}

/// How long an excerpt must be to hold enough requests, and to fill batches and caches.
Seconds excerpt_length(const Scenario& scenario, const Demand& demand, bool has_blocks) {
  constexpr double enough_requests = 20'000;
  const auto requests = static_cast<double>(demand.requests);
  const Seconds decoding =
      demand.output_tokens / requests * scenario.slo.tpot.value_or(assumed_tpot);
  return std::max({demand.span * enough_requests / requests,
                   4 * (decoding + scenario.slo.ttft.value_or(10 * second)),
                   has_blocks && scenario.cache.enabled ? 10 * minute : 3 * minute});
}

std::optional<TrafficExcerpt> busiest_stretch(const std::vector<Minute>& minutes, Seconds least) {
  const auto length = static_cast<std::size_t>(std::ceil(least / minute));
  if (3 * length > minutes.size()) return {};
  Minute most;
  for (const Minute& each : minutes)
    most = {0, std::max(most.computed, each.computed), std::max(most.output, each.output)};
  // The high power favours a stretch that holds the peak over one that is merely busy.
  std::vector<double> strains(minutes.size());
  std::transform(minutes.begin(), minutes.end(), strains.begin(), [&](const Minute& each) {
    return std::pow(each.computed / most.computed, 4) + std::pow(each.output / most.output, 4);
  });
  const std::size_t first = heaviest_stretch(strains, length);
  TrafficExcerpt best{static_cast<double>(first) * minute, static_cast<double>(length) * minute};
  for (std::size_t at = first; at < first + length; ++at) best.requests += minutes[at].requests;
  return best.requests > 0 ? std::optional(best) : std::nullopt;
}

void note_reuse(Demand& demand, const Scenario& scenario, const Workload& workload) {
  const double cached = demand.input_tokens - demand.computed_tokens;
  demand.has_sessions = workload.has_sessions;
  demand.reuses_prefixes = workload.has_blocks && cached > demand.input_tokens / 20;
  if (!demand.reuses_prefixes) return;
  const std::optional<int> clients = scenario.workload.concurrency;
  if (clients && workload.has_sessions) {
    demand.live_tokens = *clients * demand.input_tokens / static_cast<double>(demand.requests);
  } else if (workload.surroundings && !demand.is_closed_loop) {
    demand.live_tokens = cached * (workload.surroundings->turn_gap / std::max(demand.span, second));
  }
}

/// Assumed: so many clients queue much as any greater number does.
std::optional<TrafficExcerpt> some_clients(const Scenario& scenario, const Demand& demand) {
  constexpr double enough = 200;
  const int clients = scenario.workload.concurrency.value_or(0);
  if (clients < 3 * enough) return {};
  const double share = enough / clients;
  return TrafficExcerpt{{},
                        demand.span,
                        static_cast<std::uint64_t>(share * static_cast<double>(demand.requests)),
                        share};
}

}  // namespace

Demand measure_demand(const Scenario& scenario) {
  const Workload workload = locating(scenario.source, [&] {
    return preview_workload(scenario.workload, scenario.seed, scenario.duration);
  });
  Demand demand{.is_closed_loop = workload.concurrency.has_value()};
  IdealCache cache;
  cache.warm(workload.earlier.get());
  PeakRate computed(std::clamp(scenario.slo.ttft.value_or(minute), second, minute));
  PeakRate output(minute);
  std::vector<Minute>& minutes = demand.minutes;
  double& computed_tokens = demand.computed_tokens;
  double in_long_prompts = 0;
  double kv_tokens = 0;
  std::uint64_t stride = 1;
  while (!demand.is_closed_loop || demand.requests < most_samples) {
    const std::span<const Request> batch = workload.source->next_batch();
    if (batch.empty()) break;
    for (const Request& request : batch) {
      const std::uint32_t cached = scenario.cache.enabled ? cache.hit_and_answer(request) : 0;
      const Demand::Sample sample{cached, request.input_tokens - cached, request.output_tokens};
      if (!demand.is_closed_loop) add_to_minute(minutes, request.arrival, sample);
      demand.longest_prompt = std::max<double>(demand.longest_prompt, request.input_tokens);
      computed.add(request.arrival, sample.computed);
      output.add(request.arrival, request.output_tokens);
      computed_tokens += sample.computed;
      in_long_prompts += sample.computed >= long_prompt_tokens ? sample.computed : 0;
      demand.input_tokens += request.input_tokens;
      demand.output_tokens += request.output_tokens;
      kv_tokens += request.output_tokens * (request.input_tokens + request.output_tokens / 2.0);
      demand.span = request.arrival;
      if ((demand.requests++ & (stride - 1)) != 0) continue;
      demand.samples.push_back(sample);
      if (demand.samples.size() < most_samples) continue;
      std::size_t index = 0;
      std::erase_if(demand.samples, [&](const Demand::Sample&) { return index++ % 2 == 1; });
      stride *= 2;
    }
  }
  demand.span = workload.duration.value_or(demand.span);
  demand.kv_length = std::max(1.0, kv_tokens / std::max(1.0, demand.output_tokens));
  demand.peak_computed_per_s = computed.per_second();
  demand.peak_output_per_s = output.per_second();
  demand.has_long_prompts = in_long_prompts > computed_tokens / 20;
  note_reuse(demand, scenario, workload);
  if (demand.is_closed_loop) {
    demand.requests = 0;
    demand.peak_output_per_s =
        *workload.concurrency * (second / scenario.slo.tpot.value_or(assumed_tpot));
    // Short outputs leave a client waiting mostly for its first token.
    const double per_request =
        computed_tokens / static_cast<double>(stride * demand.samples.size());
    demand.peak_computed_per_s = std::min(
        demand.peak_output_per_s * computed_tokens / std::max(1.0, demand.output_tokens),
        *workload.concurrency * per_request * (second / scenario.slo.ttft.value_or(minute)));
  }
  // The preview of sessions has times of its own, even if their clients form a closed loop.
  demand.is_closed_loop |= scenario.workload.is_closed_loop();
  // Failures would strike an excerpt at other moments, or not at all. Nor can some minutes stand
  // for sessions, whose turns follow from those before, or for the few requests of a small class.
  if (demand.requests == 0 || !scenario.failures.events.empty() || scenario.failures.node_mtbf)
    return demand;
  if (workload.has_sessions) {
    demand.excerpt = some_clients(scenario, demand);
  } else if (scenario.has_one_objective()) {
    demand.excerpt =
        busiest_stretch(minutes, excerpt_length(scenario, demand, workload.has_blocks));
  }
  return demand;
}

}  // namespace epsim
