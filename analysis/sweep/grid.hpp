#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/sweep/axis.hpp"
#include "results/step.hpp"

namespace epsim {

inline constexpr const char* sweep_folder = "scenarios/sweeps";
inline constexpr int max_seeds = 1000;

/// The `sweep` section, which makes a scenario file a sweep file.
struct SweepSettings {
  std::optional<Phase> phase;  // given for a sweep of single steps
  std::optional<double> batch;
  std::optional<int> context;
  std::optional<std::string> pool;
  int seeds = 1;
  std::optional<std::string> heat_map;
  std::vector<Axis> vary;
};

void declare(Settings& settings, SweepSettings& sweep);

/// What the user asked for, as typed.
struct SweepRequest {
  std::string file;  // a scenario or a sweep file, or a built-in one's name
  std::vector<std::string> overrides;
  std::vector<std::string> vary;
};

/// One simulation of a sweep.
struct SweepRun {
  Scenario scenario;
  std::optional<StepQuery> step;
};

/// Every combination of the axes' values, the last axis changing fastest. Each point is run once
/// per seed, and runs are numbered point by point.
class Grid {
 public:
  /// Refuses a mistyped key and a grid past `max_sweep_runs`.
  explicit Grid(const SweepRequest& request);

  const SweepSettings& settings() const { return settings_; }
  const std::vector<Axis>& axes() const { return settings_.vary; }
  /// The scenario that the points start from.
  const Node& source() const { return source_; }
  const std::string& name() const { return source_.find("name")->text; }
  /// Whether its points are training steps, as they are with a job and no workload.
  bool trains() const { return trains_; }
  /// Values that no point can use.
  const std::vector<std::string>& warnings() const { return warnings_; }
  /// The pools that keep their nodes, and not their `units`, while their EP size varies.
  const std::vector<std::string>& held() const { return held_; }

  std::size_t points() const { return points_; }
  std::size_t runs() const { return points_ * settings_.seeds; }
  /// Where a point stands on each axis.
  std::vector<std::size_t> positions(std::size_t point) const;
  std::vector<std::string> keys() const;
  /// A point's value for each of `keys`.
  std::vector<std::string> labels(std::size_t point) const;

  /// Identifies the instance that a run loads. Two runs share one only if they are single steps
  /// that differ in nothing but batch and context.
  std::size_t instance_of(std::size_t run) const;
  /// Throws an InputError if its values make no scenario.
  SweepRun run(std::size_t index) const;

 private:
  void add_axes(const SweepRequest& request);
  void check_keys() const;
  void check_pool_names() const;
  void hold_nodes(const SweepRequest& request);
  void check_values();
  SweepRun read_point(const std::vector<std::size_t>& positions, bool located) const;

  Node source_;
  SweepSettings settings_;
  std::size_t points_ = 1;
  bool trains_ = false;
  std::vector<std::string> warnings_;
  std::vector<std::string> held_;
};

}  // namespace epsim
