#pragma once

#include <deque>
#include <optional>

#include "policy/hpa.hpp"
#include "policy/scaling_policy.hpp"

namespace epsim {

inline constexpr const char* hpa_name = "hpa";

struct AutoscalerSettings {
  PolicyChoice policy{"reactive"};
  std::optional<double> utilisation;
  std::optional<Seconds> latency;
  int min = 1;
  int max = 64;
  std::optional<int> initial;
  Seconds cool_down = 10 * minute;
  HpaSettings hpa;

  bool is_hpa() const { return policy.name == hpa_name; }
  /// The number of instances to start with, if the first minute needs so many.
  int initial_units(double needed) const;
};

void declare(Settings& settings, AutoscalerSettings& autoscaler);

/// Sizes a pool. It adds instances at once, and removes one only if no reading in the last
/// `cool_down` needed it.
class Autoscaler {
 public:
  Autoscaler(const AutoscalerSettings& settings, double target_utilisation)
      : settings_(settings),
        policy_(make_policy<ScalingPolicy>(settings.policy)),
        target_(target_utilisation) {}

  int decide(const PoolReading& reading);
  bool looks_ahead() const { return policy_->looks_ahead(); }
  bool was_capped() const { return was_capped_; }
  /// Whether latency stayed over its target in a pool too idle for more units to help.
  bool gave_up_on_latency() const { return gave_up_; }

 private:
  struct Need {
    Seconds time;
    int units;
  };

  AutoscalerSettings settings_;
  std::unique_ptr<ScalingPolicy> policy_;
  double target_;
  std::optional<double> smoothed_load_;
  std::deque<Need> recent_;
  std::optional<double> too_slow_at_;  // the load per instance when latency last missed its target
  int readings_beyond_help_ = 0;
  bool was_capped_ = false;
  bool gave_up_ = false;
};

}  // namespace epsim
