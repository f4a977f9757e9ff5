#include "policy/hpa.hpp"

#include <cmath>

namespace epsim {
namespace {

constexpr Seconds longest_hpa_window = hour;

/// Rounds up, but not for the error of a division such as 0.6 / 0.2.
int replicas_for(double units) { return static_cast<int>(std::ceil(std::min(units, 1e6) - 1e-9)); }

Value<HpaLimit> hpa_limit_value() {
  Value<HpaLimit> value = values::record<HpaLimit>();
  value.read = [read = value.read](const Node& node, const std::string& key, HpaLimit& limit) {
    read(node, key, limit);
    if (limit.pods.has_value() == limit.percent.has_value())
      throw InputError(node.where, key + " needs either pods or percent", "give one of them");
  };
  return value;
}

}  // namespace

void declare(Settings& settings, HpaTargets& targets) {
  const auto requests = values::or_word("none", values::number(0.001, 1e6));
  settings.add(hpa_metrics[0], targets.of[0], requests, "Requests that an instance has not begun.");
  settings.add(hpa_metrics[1], targets.of[1], requests, "Those that it prefills or decodes.");
  settings.add(hpa_metrics[2], targets.of[2], values::or_word("none", values::fraction(0.001, 1)),
               "The share of its KV memory that they hold.");
}

void declare(Settings& settings, HpaLimit& limit) {
  const auto count = values::or_word("none", values::integer(1, 1'000'000));
  settings.add("pods", limit.pods, count, "So many instances.");
  settings.add("percent", limit.percent, count, "Or so many in a hundred.");
  settings.add("period", limit.period, values::quantity(second, longest_hpa_window / 2),
               "The time in which it may change by that much.");
}

void declare(Settings& settings, HpaRules& rules) {
  using Select = HpaRules::Select;
  settings.add("window", rules.window, values::quantity(Seconds{}, longest_hpa_window),
               "It goes only as far as every reading of this time asks for.");
  settings.add("policies", rules.policies, values::list_of(hpa_limit_value()),
               "Limits on how fast it goes.");
  settings.add(
      "select", rules.select,
      values::choice<Select>(
          {{"max", Select::max}, {"min", Select::min}, {"disabled", Select::disabled}}),
      "Whether the policy with the largest or the smallest change holds, or none is made.");
  settings.add("tolerance", rules.tolerance, values::fraction(0, 10),
               "How far beyond its target a metric may be without a change.");
}

void declare(Settings& settings, HpaBehavior& behavior) {
  settings.add("scale_up", behavior.up, values::record<HpaRules>(), "For adding instances.");
  settings.add("scale_down", behavior.down, values::record<HpaRules>(), "For removing them.");
}

void declare(Settings& settings, HpaSettings& hpa) {
  settings.add("targets", hpa.targets, values::record<HpaTargets>(),
               "For `hpa`: the mean over the instances to aim for. Of several, the one that needs "
               "most instances decides. With none, it is 5 waiting.");
  settings.add("external", hpa.is_external, values::boolean(),
               "For `hpa`: divide the pool's total by the target, as KEDA does, and so make no "
               "allowance for instances that are starting.");
  settings.add(
      "behavior", hpa.behavior, values::or_word("none", values::record<HpaBehavior>()),
      "For `hpa`: Kubernetes's block of that name. With none, it at most doubles, or grows "
      "to 4, and shrinks after 5 minutes.");
  settings.add("sync_period", hpa.sync_period, values::quantity(second, hour),
               "For `hpa`: the time between two readings.");
}

int Hpa::recommend(const HpaReading& reading, double sum, double target) const {
  const auto is_tolerated = [&](double ratio) {
    return ratio <= 1 + behavior_.up.tolerance + 1e-9 &&
           ratio >= 1 - behavior_.down.tolerance - 1e-9;
  };
  double needed = sum / target;
  const bool is_low = needed < reading.ready;
  // An instance that has no metrics yet counts against any change: as idle if the others are over
  // the target, and as on target if they are under it.
  if (is_low && !settings_.is_external) needed += reading.units - reading.ready;
  const double ratio = needed / reading.units;
  const bool is_reversed = !settings_.is_external && is_low != (ratio < 1);
  return is_tolerated(ratio) || is_reversed ? reading.units : replicas_for(needed);
}

int Hpa::stabilised(int wanted, const HpaReading& reading) const {
  int least = wanted;
  int most = wanted;
  for (const auto& [time, units] : recommended_) {
    if (time > reading.time - behavior_.up.window) least = std::min(least, units);
    if (time > reading.time - behavior_.down.window) most = std::max(most, units);
  }
  return settings_.behavior ? std::clamp(reading.units, least, most) : most;
}

int Hpa::furthest(const HpaRules& rules, int sign, const HpaReading& reading) const {
  if (rules.select == HpaRules::Select::disabled) return reading.units;
  std::optional<int> room;
  for (const HpaLimit& limit : rules.policies) {
    int at_start = reading.units;
    for (const auto& [time, change] : changes_)
      at_start -= time > reading.time - limit.period ? change : 0;
    const int step = limit.pods.value_or(replicas_for(0.01 * at_start * limit.percent.value_or(0)));
    const int own = sign * (at_start - reading.units) + step;
    room = rules.select == HpaRules::Select::max ? std::max(own, room.value_or(own))
                                                 : std::min(own, room.value_or(own));
  }
  return reading.units + sign * std::max(0, room.value_or(max_));
}

int Hpa::decide(const HpaReading& reading) {
  if (reading.ready == 0) return reading.units;  // there are no metrics
  if (recommended_.empty()) recommended_.push_back({reading.time, reading.units});
  const HpaTargets targets = settings_.targets_in_use();
  int wanted = 0;
  for (std::size_t metric = 0; metric < hpa_metrics.size(); ++metric) {
    if (const std::optional<double> target = targets.of[metric])
      wanted = std::max(wanted, recommend(reading, reading.sums[metric], *target));
  }
  int units = stabilised(wanted, reading);
  was_capped_ |= units > max_;
  units = settings_.behavior ? std::clamp(units, furthest(behavior_.down, -1, reading),
                                          furthest(behavior_.up, 1, reading))
                             : std::min(units, std::max(2 * reading.units, 4));
  units = std::clamp(units, min_, max_);

  recommended_.push_back({reading.time, wanted});
  if (units != reading.units) changes_.push_back({reading.time, units - reading.units});
  for (std::deque<Count>* past : {&recommended_, &changes_}) {
    while (!past->empty() && past->front().time < reading.time - longest_hpa_window)
      past->pop_front();
  }
  return units;
}

}  // namespace epsim
