#include "analysis/monitoring/series.hpp"

#include <algorithm>
#include <cmath>

namespace epsim::monitoring {
namespace {

/// Spreads the `amount` between each two samples evenly over its time.
template <class Amount>
std::vector<double> spread(std::span<const Sample> samples, std::span<const double> edges,
                           const Amount& amount) {
  std::vector<double> sums(edges.size() - 1);
  std::size_t first = 0;
  for (std::size_t next = 1; next < samples.size(); ++next) {
    const Sample &from = samples[next - 1], &to = samples[next];
    while (first < sums.size() && edges[first + 1] <= from.time) ++first;
    for (std::size_t at = first; at < sums.size() && edges[at] < to.time; ++at) {
      const double overlap = std::min(edges[at + 1], to.time) - std::max(edges[at], from.time);
      sums[at] += amount(from, to) * overlap / (to.time - from.time);
    }
  }
  return sums;
}

std::vector<double> per_second(std::vector<double> sums, std::span<const double> edges) {
  for (std::size_t at = 0; at < sums.size(); ++at) sums[at] /= edges[at + 1] - edges[at];
  return sums;
}

}  // namespace

std::string Series::label(const std::string& name) const {
  const auto found = labels.find(name);
  return found != labels.end() ? found->second : "";
}

double Series::at(double time) const {
  const auto after = std::ranges::lower_bound(samples, time, {}, &Sample::time);
  if (after == samples.end()) return 0;
  if (after == samples.begin()) return after->time == time ? after->value : 0;
  if (after->follows_absence && time < after->time) return 0;
  const Sample& before = after[-1];
  return std::lerp(before.value, after->value, (time - before.time) / (after->time - before.time));
}

std::vector<double> Series::increases(std::span<const double> edges) const {
  return spread(samples, edges, [](const Sample& from, const Sample& to) {
    return to.value >= from.value ? to.value - from.value : to.value;
  });
}

std::vector<double> Series::means(std::span<const double> edges) const {
  const auto area = [](const Sample& from, const Sample& to) {
    return to.follows_absence ? 0 : (from.value + to.value) / 2 * (to.time - from.time);
  };
  return per_second(spread(samples, edges, area), edges);
}

std::vector<double> Series::presence(std::span<const double> edges) const {
  const auto time = [](const Sample& from, const Sample& to) {
    return to.follows_absence ? 0 : to.time - from.time;
  };
  return per_second(spread(samples, edges, time), edges);
}

}  // namespace epsim::monitoring
