#pragma once

#include <string>

#include "analysis/plan/demand.hpp"
#include "analysis/plan/instance_option.hpp"
#include "scenario/pool_parts.hpp"

// The instances that a pool can be built from: every choice that the scenario leaves open and that
// the serving engine supports.

namespace epsim {

/// What the user limits a pool's search to; an empty list leaves the choice to the planner.
struct OptionLimits {
  std::vector<int> ep;
  std::vector<std::optional<int>> redundant_experts;  // nothing stands for auto
  std::vector<int> draft_tokens;
};

/// An instance that decodes, in the steady state.
struct OperatingPoint {
  InstanceOption option;
  double batch = 0;  // on each rank
  double speed_per_user = 0;
  double output_per_s = 0;
};

/// The options of one instance size, and their Pareto front of throughput against speed.
struct SizeSurvey {
  std::vector<InstanceOption> options;
  std::vector<OperatingPoint> points;

  /// To pass it from one process to another.
  std::string bytes() const;
  static SizeSurvey from_bytes(std::string_view bytes);
};

class PoolMenu {
 public:
  /// Adds to `warnings` for each value of `limits` that fits no layout. Throws if no layout at all
  /// can be built.
  PoolMenu(const Scenario& scenario, Role role, OptionLimits limits, const Demand& demand,
           std::vector<std::string>& warnings);

  const PoolParts& parts() const { return parts_; }
  /// The scenario's keys that the search leaves as they are.
  const std::vector<std::string>& held() const { return held_; }
  /// The layouts that can be built, grouped by their number of GPUs, the smallest first.
  const std::vector<std::vector<InstanceOption>>& layouts() const { return layouts_; }

  /// Every setting of the layouts of one size, with what the step model expects of it.
  SizeSurvey survey(std::size_t size) const;

 private:
  class Surveyor;

  bool holds(const char* key) const;
  bool has_own_splits(const Parallelism& layout) const {
    return std::tie(layout.pp, layout.cp, layout.dcp) == std::tie(own_.pp, own_.cp, own_.dcp);
  }
  void find_held();
  /// As the scenario has them split.
  std::vector<Parallelism> parallelisms() const;
  /// Those, and each with the splits that the traffic or the GPU may call for.
  std::vector<Parallelism> with_splits(std::vector<Parallelism> layouts) const;
  std::vector<std::optional<int>> redundancies(int ep) const;
  std::optional<int> own_redundancy(int ep) const;
  std::vector<int> depths() const;
  /// Why no layout can draft so many tokens, or nothing if one can.
  std::string problem_with_depth(int depth) const;
  bool has_kernels_for(const Layout& layout) const;
  /// As an option states it, so 0 if the scenario's is kept.
  int least_token_budget() const;
  PoolDesign design(const InstanceOption& option) const;

  Scenario scenario_;
  PoolSettings own_;
  OptionLimits limits_;
  const Demand& demand_;
  PoolParts parts_;
  std::vector<std::string> held_;
  std::vector<std::vector<InstanceOption>> layouts_;
};

}  // namespace epsim
