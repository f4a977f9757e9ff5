#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "config/settings.hpp"
#include "core/quantities.hpp"

// The settings for running a fleet, as opposed to those of its instances.

namespace epsim {

/// Without a `run_out`, a fleet is given up when it has stood still for the first of these.
inline constexpr Seconds longest_standstill = 2 * hour;
inline constexpr Seconds longest_run_out = 30 * day;

struct FleetSettings {
  Seconds startup = 2 * minute;
  Seconds drain = minute;
  std::optional<int> max_nodes;
  std::optional<Watts> max_power;
  std::map<std::string, int> inventory;  // GPUs, by the lower-case name of their type
  std::optional<Seconds> rebalance = 10 * minute;
  std::optional<Seconds> run_out;

  /// Empty without an inventory, or for a type that it lacks.
  std::optional<int> inventory_of(const std::string& gpu) const;
};

struct Fault {
  enum class Kind { node_loss, gpu_loss, slow_gpu, slow_nic };

  Kind kind = Kind::node_loss;
  std::string pool;  // its name
  int node = 0;
  int gpu = 0;
  std::optional<double> speed;
  Moment at;
  std::optional<Moment> until;

  bool is_loss() const { return kind == Kind::node_loss || kind == Kind::gpu_loss; }
};

struct FailureSettings {
  std::vector<Fault> events;
  std::optional<Seconds> node_mtbf;
  int retries = 2;
  Seconds detection;
  std::optional<int> spares;
  std::optional<Seconds> repair;
};

Value<Seconds> mtbf_value();

void declare(Settings& settings, FleetSettings& fleet);
void declare(Settings& settings, Fault& fault);
void declare(Settings& settings, FailureSettings& failures);

}  // namespace epsim
