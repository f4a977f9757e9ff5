#pragma once

// Models by their names on Hugging Face. Nothing is downloaded.

#include <optional>
#include <string>

#include "model/formats.hpp"

namespace epsim {

/// A scenario's `model`, `weights` and `activations`.
struct ModelChoice {
  Path model;
  std::optional<Precision> weights;
  bool is_weight_only = false;  // though its format usually has quantised activations

  /// `weights`, or else the model's own.
  Precision format() const;
};

/// The checkpoint OWNER/NAME in the user's Hugging Face cache, or else the built-in model that the
/// name stands for. The owner may be any folder, as in /models/DeepSeek-R1-0528-FP4.
std::optional<ModelChoice> find_checkpoint(const std::string& name);

/// The name under which a built-in model is published with such weights.
std::optional<std::string> repository_of(const std::string& model, Precision weights);

/// A built-in model, a file, a checkpoint's folder, or a name for `find_checkpoint`.
Value<Path> model_value();

/// Where the key `model` of `map` is such a name, makes it the model that it stands for, and gives
/// `weights` that checkpoint's format unless it has one. Returns the name, or else nothing.
std::optional<std::string> resolve_checkpoint(Node& map);

}  // namespace epsim
