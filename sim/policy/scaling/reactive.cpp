#include "policy/scaling_policy.hpp"

namespace epsim {
namespace {

/// Expects the load to stay as it is.
class Reactive final : public ScalingPolicy {
 public:
  double expected_load(double recent_load, const PoolReading& /*reading*/) const override {
    return recent_load;
  }
};

const RegisteredPolicy<ScalingPolicy, Reactive> reactive("reactive");

}  // namespace
}  // namespace epsim
