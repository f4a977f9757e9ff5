#include "policy/registrations.hpp"

#include "policy/batch_policy.hpp"
#include "policy/scaling_policy.hpp"
#include "policy/view_balancer.hpp"

namespace epsim {

std::vector<Registration>& registrations() {
  static std::vector<Registration> all;
  return all;
}

template <class Kind>
PolicyTable& policies_of() {
  static PolicyTable table;
  return table;
}

template <class Kind>
void register_policy(const std::string& name, const PolicyMaker& make) {
  if constexpr (std::same_as<Kind, InstanceBalancer>) {
    register_policy<Balancer>(name, [=] {
      return view_balancer(name, std::unique_ptr<Kind>(static_cast<Kind*>(make().release())));
    });
  } else {
    const char* const kind = std::same_as<Kind, Balancer>      ? "balancer"
                             : std::same_as<Kind, BatchPolicy> ? "batch policy"
                                                               : "scaling policy";
    registrations().push_back({kind, name, make, !policies_of<Kind>().emplace(name, make).second});
  }
}

template PolicyTable& policies_of<Balancer>();
template PolicyTable& policies_of<BatchPolicy>();
template PolicyTable& policies_of<ScalingPolicy>();
template void register_policy<Balancer>(const std::string&, const PolicyMaker&);
template void register_policy<InstanceBalancer>(const std::string&, const PolicyMaker&);
template void register_policy<BatchPolicy>(const std::string&, const PolicyMaker&);
template void register_policy<ScalingPolicy>(const std::string&, const PolicyMaker&);

}  // namespace epsim
