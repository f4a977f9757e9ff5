#pragma once

#include <memory>
#include <vector>

#include "instance/instance.hpp"

namespace epsim {

/// Instances of one design and one role, by slot.
struct Pool {
  PoolId id = 0;
  Role role = Role::colocated;
  const InstanceDesign* design = nullptr;
  InstanceRules rules;
  CacheSettings cache;
  bool follows_prefixes = false;  // the traffic has hash ids or sessions
  std::vector<std::unique_ptr<Instance>> instances;
};

}  // namespace epsim
