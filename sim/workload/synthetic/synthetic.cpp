#include "workload/synthetic/synthetic.hpp"

#include <fmt/format.h>

#include <numeric>

#include "core/random.hpp"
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

std::unique_ptr<RequestSource> requests_of(const Traffic& traffic, Seconds from, Seconds length,
                                           std::uint64_t seed) {
  std::unique_ptr<Generator> generator =
      traffic.conversations ? conversation_requests(traffic, from, seed)
      : traffic.samples > 1 ? sampled_prompts(traffic, from, seed)
                            : independent_requests(traffic, from, seed);
  generator->stop_at(length, traffic.requests);
  return generator;
}

/// See Surroundings::open. The run begins at the traffic's time `start`.
std::unique_ptr<RequestSource> requests_around(const Traffic& traffic, Seconds start, Seconds from,
                                               Seconds length, std::uint64_t seed) {
  if (!traffic.conversations) {
    return requests_of(traffic, start + from, length,
                       Random(seed, from < Seconds{} ? "warm-up" : "cool-down")());
  }
  if (traffic.conversations->think_time) return requests_of(traffic, start + from, length, seed);
  if (traffic.arrivals.rate * peak_over_mean(traffic.demand) * -from.value > max_open_turns) {
    throw SettingError(
        "warm_up", fmt::format("it would have over {:g} turns of conversations", max_open_turns),
        "shorten it");
  }
  std::unique_ptr<Generator> generator = conversation_requests(traffic, start, seed, -1 * from);
  generator->stop_at(length, {});
  return generator;
}

Surroundings surroundings_of(const Traffic& traffic, Seconds start, Seconds duration,
                             std::uint64_t seed) {
  const std::optional<Conversations>& talks = traffic.conversations;
  const bool has_sessions = talks && talks->think_time;
  return {.duration = duration,
          .rate = traffic.arrivals.rate,
          .before_window = start,
          .turn_gap = talks && !has_sessions ? talks->turn_gap : Seconds{},
          .is_one_stream = talks.has_value(),
          .sample =
              [=] {
                Traffic plain = traffic;  // spares it the conversations that are under way
                if (!has_sessions) plain.conversations.reset();
                return requests_of(plain, {}, Seconds::infinite(), 0);
              },
          .open =
              [=](Seconds from, Seconds length) {
                return Workload{requests_around(traffic, start, from, length, seed)};
              }};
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

  const Seconds end = std::min(to - from, workload.duration.value_or(Seconds::infinite()));
  workload.source =
      requests_of(traffic, from, workload.concurrency ? Seconds::infinite() : end, opening.seed);
  if (!traffic.requests && end == workload.duration)
    workload.surroundings = surroundings_of(traffic, from, end, opening.seed);
  // A count can end the traffic long before its description's duration, which is then only a cap.
  if (traffic.requests && !opening.duration && !workload.concurrency) workload.duration.reset();
  return workload;
}

}  // namespace epsim
