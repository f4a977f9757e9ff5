#pragma once

#include <array>

#include "config/node.hpp"

namespace epsim {

/// A config.json, or the folder that holds one, in the keys of a model's YAML description.
Node describe_hugging_face_model(const Path& path);

/// Whether `path` is a config.json or a folder, and not a description in YAML.
bool is_checkpoint(const Path& path);

/// Its config, and the file beside that in which NVIDIA's checkpoints may give their quantisation.
std::array<Path, 2> checkpoint_files(const Path& path);

}  // namespace epsim
