#include "workload/synthetic.hpp"

#include <fmt/format.h>

#include "workload/generator.hpp"

namespace epsim {
namespace {

constexpr double max_synthetic_requests = 1e11;

std::optional<Seconds> own_duration(const Traffic& traffic) {
  if (traffic.duration || traffic.requests) return traffic.duration;
  const DemandShape& demand = traffic.demand;
  return demand.levels.empty() ? hour : demand.step * static_cast<double>(demand.levels.size());
}

void check_size(const Traffic& traffic, const Workload& workload, const Opening& opening) {
  if (workload.concurrency) return;
  const double rate = traffic.arrivals.rate;
  const Seconds lasts =
      std::min(workload.duration.value_or(Seconds::infinite()),
               traffic.requests ? static_cast<double>(*traffic.requests) / rate * second
                                : Seconds::infinite());
  if (lasts / second * rate > max_synthetic_requests || lasts > max_workload_time) {
    throw SettingError(opening.key,
                       fmt::format("{:.3g} requests/s for {} is past the limit of {:g} requests or "
                                   "ten years",
                                   rate, rounded_text(lasts), max_synthetic_requests),
                       "check the rate, the scale and the duration");
  }
}

}  // namespace

Workload open_synthetic(const SourceSettings& settings, const Opening& opening) {
  Traffic traffic = *settings.synthetic;
  traffic.arrivals.rate *= settings.scale;
  const Seconds start = traffic.demand.starts_at.value_or(Seconds{});
  const auto [from, to] = window_offsets(settings, start, opening);
  Workload workload{
      .description = traffic.file ? "synthetic " + traffic.file->stem().string() : "synthetic",
      .duration = opening.duration,
      .starts_at = time_of_day(start + from),
      .concurrency = opening.concurrency ? opening.concurrency : traffic.concurrency,
      .has_blocks = traffic.conversations.has_value()};
  if (!workload.duration) workload.duration = settings.window ? to - from : own_duration(traffic);
  workload.is_endless = workload.concurrency && !traffic.requests;
  check_size(traffic, workload, opening);

  std::unique_ptr<Generator> generator = independent_requests(traffic, from, opening.seed);
  const Seconds end = std::min(to - from, workload.duration.value_or(Seconds::infinite()));
  generator->stop_at(workload.concurrency ? Seconds::infinite() : end, traffic.requests);
  workload.source = std::move(generator);
  return workload;
}

}  // namespace epsim
