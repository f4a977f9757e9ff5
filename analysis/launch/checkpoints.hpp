#pragma once

#include <optional>
#include <string>

#include "scenario/scenario.hpp"

namespace epsim::launch {

/// A scenario's `model` and `weights`.
struct ModelChoice {
  Path model;
  std::optional<Precision> weights;
};

/// A checkpoint's folder that is on this machine, or else the built-in model that its name or path
/// stands for, as in nvidia/DeepSeek-R1-0528-FP4.
std::optional<ModelChoice> identify_checkpoint(const std::string& name);

struct CheckpointName {
  std::string name;
  bool is_real = true;  // and not a placeholder
};

/// What an engine should load for `model`, whose weights are in the format `weights`.
CheckpointName checkpoint_for(const Path& model, Precision weights);

}  // namespace epsim::launch
