#include <algorithm>

#include "policy/scaling_policy.hpp"

namespace epsim {
namespace {

/// Expects the load to grow as it did at this time yesterday, so that instances start in time.
class Forecast final : public ScalingPolicy {
 public:
  double expected_load(double recent_load, const PoolReading& reading) const override {
    return std::max(recent_load * std::max(1.0, reading.coming_growth), reading.coming_load);
  }
  bool looks_ahead() const override { return true; }
};

const RegisteredPolicy<ScalingPolicy, Forecast> forecast("forecast");

}  // namespace
}  // namespace epsim
