#include "policy/balancers/placing_balancer.hpp"

namespace epsim {
namespace {

/// Keeps a session where its last turn was, while that target is open. Any other request goes to
/// the least loaded.
class SessionAffinity final : public PlacingBalancer {
 public:
  std::size_t choose(const Assignment& request) override {
    const bool stays = request.previous >= 0 && loads()[request.previous] < closed_target.size;
    const std::size_t target = stays ? request.previous : loads().least();
    give(target, request.work.size + request.work.attention, !stays);
    return target;
  }
};

const RegisteredPolicy<Balancer, SessionAffinity> session_affinity("session");

}  // namespace
}  // namespace epsim
