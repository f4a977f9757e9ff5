#pragma once

#include <memory>
#include <vector>

#include "experts/routing.hpp"
#include "overlap/step_model.hpp"

namespace epsim {

/// All that decides how long a unit's steps take.
struct UnitPhysics {
  UnitFabric fabric;
  std::shared_ptr<const ExpertRouting> routing;
  StepModel model;
};

/// A pool's step models. Units on equal fabrics share one, and with it its tables.
class PoolPhysics {
 public:
  PoolPhysics(UnitDesign design, ExpertRouting routing);

  const UnitDesign& design() const { return design_; }
  const ExpertRouting& routing() const { return *routing_; }

  std::shared_ptr<UnitPhysics> on(UnitFabric fabric);
  void reroute(ExpertRouting routing);

 private:
  UnitDesign design_;
  std::shared_ptr<const ExpertRouting> routing_;
  std::vector<std::shared_ptr<UnitPhysics>> distinct_;
};

}  // namespace epsim
