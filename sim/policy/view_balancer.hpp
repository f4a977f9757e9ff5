#pragma once

#include <vector>

#include "policy/balancer.hpp"
#include "policy/instance_balancer.hpp"

namespace epsim {

/// A request and the instances of its pool. The router leaves `previous` and `is_open` to the
/// balancer, which is told of those anyway.
struct PoolView {
  RequestView request;
  std::vector<InstanceView> instances;
};

/// A balancer that puts the choice of an instance to `policy` and checks the answer.
std::unique_ptr<Balancer> view_balancer(const std::string& name,
                                        std::unique_ptr<InstanceBalancer> policy);

}  // namespace epsim
