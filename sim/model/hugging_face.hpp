#pragma once

#include "config/node.hpp"

namespace epsim {

/// A Hugging Face config.json in the keys of a model's YAML description. An architecture that is
/// not modelled is refused by name.
Node describe_hugging_face_model(const Path& file);

}  // namespace epsim
