#pragma once

// How a serving engine divides a GPU's memory. With the defaults, it takes nothing for itself.

#include <optional>

#include "config/settings.hpp"
#include "core/units.hpp"

namespace epsim {

/// The tiles to which a kernel pads a weight matrix.
struct WeightTile {
  int outputs = 1;
  int inputs = 1;

  bool operator==(const WeightTile&) const = default;
};

/// Where the windows and states of a hybrid model are kept.
enum class HybridLayout {
  shared,       // in the KV's memory, at their own size
  equal_pages,  // the same, in blocks that have grown to hold a layer's state
  fixed_pools,  // in a pool that is set aside at the start
};

struct EngineMemory {
  Bytes runtime;
  Bytes collectives;
  Bytes per_logit;
  Bytes graph_layer;
  bool keeps_expert_workspace = false;

  WeightTile mxfp4_tile;
  Bytes mxfp4_scale_copy;

  HybridLayout hybrid_layout = HybridLayout::shared;
  double state_ratio = 1;
  double window_ratio = 1;
  std::optional<double> compressed_window_ratio;
  int sparse_block = 1;
  int compressed_block = 1;
  std::optional<int> blackwell_block;

  bool operator==(const EngineMemory&) const = default;
};

// The kinds of value that a profile's defaults share with a pool's settings.
Value<double> state_ratio_value();
Value<double> window_ratio_value();

void declare(Settings& settings, WeightTile& tile);
void declare(Settings& settings, EngineMemory& memory);

}  // namespace epsim
