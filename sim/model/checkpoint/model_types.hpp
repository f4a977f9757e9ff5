#pragma once

#include <optional>
#include <string>

#include "config/node.hpp"

namespace epsim {

/// What a model_type's code assumes and its config.json need not say, as keys of such a file.
/// Nothing for a type that was not checked against its code. Some keys are epsim's own:
///
/// - `runs_as`: the type on whose code the engines run it.
/// - `plain_ffn`: its FFNs have no gate.
/// - `fixed_context`: RoPE scaling does not stretch `max_position_embeddings`.
/// - `modules`: where its weights' names differ from Llama's and DeepSeek's.
std::optional<Node> implied_keys(const std::string& model_type);

}  // namespace epsim
