#pragma once

// Kubernetes's HorizontalPodAutoscaler, as in pkg/controller/podautoscaler, which KEDA also uses.
// Every default is published there.

#include <array>
#include <deque>
#include <optional>

#include "config/values.hpp"

namespace epsim {

/// The gauges of an engine that it can follow.
inline constexpr std::array hpa_metrics{"waiting", "running", "kv_use"};
template <class T>
using PerHpaMetric = std::array<T, hpa_metrics.size()>;

struct HpaTargets {
  PerHpaMetric<std::optional<double>> of;
  bool operator==(const HpaTargets&) const = default;
};

/// The most by which a pool may change in any `period`.
struct HpaLimit {
  std::optional<int> pods;
  std::optional<int> percent;
  Seconds period = 15 * second;
  bool operator==(const HpaLimit&) const = default;
};

struct HpaRules {
  enum class Select { max, min, disabled };

  Seconds window;
  std::vector<HpaLimit> policies;
  Select select = Select::max;
  double tolerance = 0.1;
  bool operator==(const HpaRules&) const = default;
};

struct HpaBehavior {
  HpaRules up{{}, {{.pods = 4}, {.percent = 100}}};
  HpaRules down{5 * minute, {{.percent = 100}}};
  bool operator==(const HpaBehavior&) const = default;
};

struct HpaSettings {
  HpaTargets targets;
  bool is_external = false;
  std::optional<HpaBehavior> behavior;
  Seconds sync_period = 15 * second;
  bool operator==(const HpaSettings&) const = default;

  /// Those that are stated, or else five waiting requests, as in vLLM's production stack.
  HpaTargets targets_in_use() const { return targets == HpaTargets{} ? HpaTargets{{5}} : targets; }
};

void declare(Settings& settings, HpaTargets& targets);
void declare(Settings& settings, HpaLimit& limit);
void declare(Settings& settings, HpaRules& rules);
void declare(Settings& settings, HpaBehavior& behavior);
void declare(Settings& settings, HpaSettings& hpa);

struct HpaReading {
  Seconds time;
  int units = 0;  // serving or starting
  int ready = 0;  // those that serve, and so have metrics
  PerHpaMetric<double> sums{};
};

class Hpa {
 public:
  Hpa(HpaSettings settings, int min, int max)
      : settings_(std::move(settings)), min_(min), max_(max) {}

  /// Call once in each `sync_period`.
  int decide(const HpaReading& reading);
  bool was_capped() const { return was_capped_; }

 private:
  struct Count {
    Seconds time;
    int units;
  };

  int recommend(const HpaReading& reading, double sum, double target) const;
  int stabilised(int wanted, const HpaReading& reading) const;
  /// The furthest that `rules` let the pool go now, upwards if `sign` is 1 and downwards if -1.
  int furthest(const HpaRules& rules, int sign, const HpaReading& reading) const;

  HpaSettings settings_;
  int min_;
  int max_;
  HpaBehavior behavior_ = settings_.behavior.value_or(HpaBehavior{});
  std::deque<Count> recommended_;
  std::deque<Count> changes_;
  bool was_capped_ = false;
};

}  // namespace epsim
