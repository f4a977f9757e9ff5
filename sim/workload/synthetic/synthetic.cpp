#include "workload/synthetic/synthetic.hpp"

#include <fmt/format.h>

#include <numeric>

#include "workload/synthetic/generator.hpp"

namespace epsim {
namespace {

// The turns already taken, summed over all conversations under way.
constexpr double max_open_turns = 3e7;

std::optional<Seconds> own_duration(const Traffic& traffic) {
  if (traffic.duration || traffic.requests) return traffic.duration;
  const DemandShape& demand = traffic.demand;
  return demand.levels.empty() ? hour : demand.step * static_cast<double>(demand.levels.size());
}

std::string synthetic_name(const Traffic& traffic) {
  if (!traffic.base) return "synthetic";
  return (traffic.is_edited ? "synthetic, based on " : "synthetic ") +
         traffic.base->stem().string();
}

double peak_over_mean(const DemandShape& demand) {
  const std::vector<double>& levels = demand.levels;
  if (levels.empty()) return 1;
  return *std::max_element(levels.begin(), levels.end()) /
         std::accumulate(levels.begin(), levels.end(), 0.0) * static_cast<double>(levels.size());
}

void check_size(const Traffic& traffic, const Workload& workload, const Opening& opening) {
  const double rate = traffic.arrivals.rate;
  if (const auto& talks = traffic.conversations;
      talks && rate * peak_over_mean(traffic.demand) * (talks->turn_gap / second) * talks->turns >
                   max_open_turns) {
    throw SettingError(
        opening.key,
        fmt::format("peak rate x turn_gap x turns is past the limit of {:g}", max_open_turns),
        "shorten the conversations, or lower the rate");
  }
  if (workload.concurrency) return;
  const Seconds lasts =
      std::min(workload.duration.value_or(Seconds::infinite()),
               traffic.requests ? static_cast<double>(*traffic.requests) / rate * second
                                : Seconds::infinite());
  if (lasts / second * rate > max_workload_requests || lasts > max_run_time) {
    throw SettingError(
        opening.key,
        fmt::format("{:.3g} requests/s for {} is past the limit of {:g} requests or "
                    "{}",
                    rate, rounded_text(lasts), max_workload_requests, exact_text(max_run_time)),
        "check the rate, the scale and the duration");
  }
}

}  // namespace

Workload open_synthetic(const SourceSettings& settings, const Opening& opening) {
  Traffic traffic = *settings.synthetic;
  traffic.arrivals.rate *= settings.scale;
  const Seconds start = traffic.demand.starts_at.value_or(Seconds{});
  const auto [from, to] = window_offsets(settings, start, opening);
  Workload workload{.description = synthetic_name(traffic),
                    .duration = opening.duration,
                    .starts_at = time_of_day(start + from),
                    .concurrency = opening.concurrency ? opening.concurrency : traffic.concurrency,
                    .has_blocks = traffic.conversations || traffic.samples > 1,
                    .has_sessions = traffic.conversations && traffic.conversations->think_time,
                    .lacks_max_tokens = traffic.output_limit().kind == MaxTokens::Kind::none};
  if (workload.has_sessions && traffic.requests) {
    throw SettingError(opening.key + ".synthetic.requests",
                       "sessions end at a time, not at a count", "give a duration in its place");
  }
  if (!workload.duration) workload.duration = settings.window ? to - from : own_duration(traffic);
  workload.is_endless = workload.concurrency && !traffic.requests;
  check_size(traffic, workload, opening);

  std::unique_ptr<Generator> generator =
      traffic.conversations ? conversation_requests(traffic, from, opening.seed)
      : traffic.samples > 1 ? sampled_prompts(traffic, from, opening.seed)
                            : independent_requests(traffic, from, opening.seed);
  const Seconds end = std::min(to - from, workload.duration.value_or(Seconds::infinite()));
  generator->stop_at(workload.concurrency ? Seconds::infinite() : end, traffic.requests);
  workload.source = std::move(generator);
  return workload;
}

}  // namespace epsim
