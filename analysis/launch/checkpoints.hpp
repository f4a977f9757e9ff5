#pragma once

#include <optional>
#include <string>

#include "model/checkpoint/hub.hpp"

namespace epsim::launch {

/// A checkpoint's folder that is on this machine, or else as `find_checkpoint`.
std::optional<ModelChoice> identify_checkpoint(const std::string& name);

struct CheckpointName {
  std::string name;
  bool is_real = true;  // and not a placeholder
};

/// What an engine should load for `model`, whose weights are in the format `weights`.
/// That is `given`, if it is a name that stands for both.
CheckpointName checkpoint_for(const Path& model, Precision weights, const std::string& given = "");

}  // namespace epsim::launch
