#include "policy/autoscaler.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "config/values.hpp"
#include "policy/policy_failure.hpp"

namespace epsim {
namespace {

// Assumed, as in common autoscalers: each reading moves the load estimate half way, and an instance
// is removed only if the rest then have 5% to spare, so that noise does not bring it straight back.
constexpr double smoothing = 0.5;
constexpr double spare_to_shrink = 1.05;
// Assumed: below this share of the target utilisation, high latency is not caused by load.
constexpr double nearly_idle = 0.25;
// Assumed: under this share of the latency target, whatever once made the pool slow is gone.
constexpr double comfortable_latency = 0.7;

int whole_units(double units) { return static_cast<int>(std::ceil(std::min(units, 1e6))); }

/// One of the policies that size a pool by its load, or else Kubernetes's own algorithm.
Value<PolicyChoice> scaler_value() {
  const Value<PolicyChoice> by_load = policy_value(policies_of<ScalingPolicy>());
  return {[=](const Node& node, const std::string& key, PolicyChoice& choice) {
            if (!values::is_word(node, hpa_name)) return by_load.read(node, key, choice);
            choice = {hpa_name};
          },
          [=](const PolicyChoice& choice) {
            return choice.name == hpa_name ? values::text().show(hpa_name) : by_load.show(choice);
          },
          [=](const PolicyChoice& choice) {
            SettingInfo info =
                by_load.describe(choice.name == hpa_name ? AutoscalerSettings{}.policy : choice);
            info.accepts = hpa_name + (", " + info.accepts);
            info.words.emplace_back(hpa_name);
            return info;
          }};
}

}  // namespace

void declare(Settings& settings, AutoscalerSettings& autoscaler) {
  const auto count = values::integer(1, 4096);
  settings.add("policy", autoscaler.policy, scaler_value(),
               "`reactive` follows load, queue and latency; `forecast` also starts units ahead of "
               "yesterday's curve; `hpa` is Kubernetes's HorizontalPodAutoscaler.");
  settings.add(
      "utilisation", autoscaler.utilisation, values::or_word("auto", values::fraction(0.01, 1)),
      "The share of an instance's capacity to aim for. `auto` is 1 for a decode pool and 0.7 "
      "otherwise. Decode capacity is the most tokens a second that stay within `latency`.");
  settings.add("latency", autoscaler.latency,
               values::or_word("auto", values::quantity(millisecond, hour)),
               "The mean TPOT to stay under, or for a prefill pool the mean time to the end of "
               "prefill. `auto` is 90% of the SLO's TPOT, and no limit for prefill.");
  settings.add("min", autoscaler.min, count, "The fewest instances.");
  settings.add("max", autoscaler.max, count,
               "The most instances. A built-in platform is made this large, which takes seconds "
               "for thousands of nodes.");
  settings.add("initial", autoscaler.initial, values::or_word("auto", count),
               "Instances at the start; `auto` fits the first minute's traffic, as if the service "
               "were already running.");
  settings.add("cool_down", autoscaler.cool_down, values::quantity(Seconds{}, day),
               "How long an instance must go unneeded before it is drained.");
  declare(settings, autoscaler.hpa);
}

int AutoscalerSettings::initial_units(double needed) const {
  return initial.value_or(std::clamp(whole_units(needed), min, max));
}

int Autoscaler::decide(const PoolReading& reading) {
  smoothed_load_ = std::lerp(smoothed_load_.value_or(reading.load), reading.load, smoothing);
  const std::string& name = settings_.policy.name;
  const double expected = asking_policy(
      "scaling policy", name, [&] { return policy_->expected_load(*smoothed_load_, reading); });
  if (std::isnan(expected) || expected < std::min(*smoothed_load_, 0.0)) {
    policy_failed("scaling policy", name,
                  fmt::format("expects a load of {}; it must return 0 or more", expected));
  }
  const double need = std::max(expected / target_, expected + reading.backlog);
  // Scaling up: follow the load, and add one instance whenever latency misses its target, unless
  // the pool is too idle for that to help.
  int to_grow = whole_units(need);

  const double load_each = std::max(*smoothed_load_, reading.load) / reading.units;
  const bool is_beyond_help = reading.latency > 1 && load_each < nearly_idle * target_;
  readings_beyond_help_ = is_beyond_help ? readings_beyond_help_ + 1 : 0;
  gave_up_ |= readings_beyond_help_ > 2;  // the last long prompts of any run cause one such reading
  if (reading.latency > 1 && !is_beyond_help) {
    too_slow_at_ = load_each;
    to_grow = std::max(to_grow, reading.units + 1);
  } else if (reading.latency > 0 && reading.latency < comfortable_latency) {
    too_slow_at_.reset();
  }

  // Scaling down: keep the most that any reading in the cool-down needed, and never return to a
  // load per instance that has proved too slow. A stalled reading counts as needing all of them.
  const double to_hold = std::max(need, too_slow_at_ ? expected / *too_slow_at_ : 0);
  if (recent_.empty() || reading.is_stalled) recent_.push_back({reading.time, reading.units});
  recent_.push_back({reading.time, std::max(to_grow, whole_units(to_hold * spare_to_shrink))});
  while (recent_.size() > 1 && recent_.front().time <= reading.time - settings_.cool_down)
    recent_.pop_front();
  int to_keep = 0;
  for (const Need& earlier : recent_) to_keep = std::max(to_keep, earlier.units);

  was_capped_ |= to_grow > settings_.max;
  return std::clamp(std::max(to_grow, std::min(to_keep, reading.units)), settings_.min,
                    settings_.max);
}

}  // namespace epsim
