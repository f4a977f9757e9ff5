#include "analysis/plan/demand.hpp"

#include <algorithm>
#include <cmath>

#include "cache/ideal_cache.hpp"
#include "workload/workload.hpp"

namespace epsim {
namespace {

constexpr std::size_t most_sampled_prompts = 4096;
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

}  // namespace

Demand measure_demand(const Scenario& scenario) {
  const Workload workload = locating(scenario.source, [&] {
    return open_workload(scenario.workload, scenario.seed, scenario.duration);
  });
  Demand demand{.is_closed_loop = workload.concurrency.has_value()};
  IdealCache cache;
  PeakRate computed(std::clamp(scenario.slo.ttft.value_or(minute), second, minute));
  PeakRate output(minute);
  double computed_tokens = 0;
  double kv_tokens = 0;
  std::uint64_t stride = 1;
  while (!demand.is_closed_loop || demand.requests < most_sampled_prompts) {
    const std::span<const Request> batch = workload.source->next_batch();
    if (batch.empty()) break;
    for (const Request& request : batch) {
      const std::uint32_t cached = scenario.cache.enabled ? cache.hit_tokens(request) : 0;
      const Demand::Prompt prompt{cached, request.input_tokens - cached};
      computed.add(request.arrival, prompt.computed);
      output.add(request.arrival, request.output_tokens);
      computed_tokens += prompt.computed;
      demand.input_tokens += request.input_tokens;
      demand.output_tokens += request.output_tokens;
      kv_tokens += request.output_tokens * (request.input_tokens + request.output_tokens / 2.0);
      demand.span = request.arrival;
      if ((demand.requests++ & (stride - 1)) != 0) continue;
      demand.prompts.push_back(prompt);
      if (demand.prompts.size() < most_sampled_prompts) continue;
      std::size_t index = 0;
      std::erase_if(demand.prompts, [&](const Demand::Prompt&) { return index++ % 2 == 1; });
      stride *= 2;
    }
  }
  demand.span = workload.duration.value_or(demand.span);
  demand.kv_length = std::max(1.0, kv_tokens / std::max(1.0, demand.output_tokens));
  demand.peak_computed_per_s = computed.per_second();
  demand.peak_output_per_s = output.per_second();
  if (demand.is_closed_loop) {
    demand.requests = 0;
    demand.peak_output_per_s =
        *workload.concurrency * (second / scenario.slo.tpot.value_or(assumed_tpot));
    // Short outputs leave a client waiting mostly for its first token.
    const double per_request =
        computed_tokens / static_cast<double>(stride * demand.prompts.size());
    demand.peak_computed_per_s = std::min(
        demand.peak_output_per_s * computed_tokens / std::max(1.0, demand.output_tokens),
        *workload.concurrency * per_request * (second / scenario.slo.ttft.value_or(minute)));
  }
  return demand;
}

}  // namespace epsim
