#include "policy/front_balancer.hpp"

namespace epsim {
namespace {

/// Any open instance, as a Kubernetes Service picks one.
class AtRandom final : public FrontBalancer {
 public:
  std::size_t choose(const Assignment& /*request*/) override {
    return open_targets()[random().below(open_targets().size())];
  }
};

const RegisteredPolicy<Balancer, AtRandom> at_random("random");

}  // namespace
}  // namespace epsim
