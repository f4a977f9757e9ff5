#pragma once

#include "model/checkpoint/layers.hpp"

namespace epsim {

/// The keys of a model's description that give its number formats. `scheme` is the checkpoint's
/// quantization_config, or the same from hf_quant_config.json.
ConfigJson::Entries describe_formats(const ConfigJson& config, const CheckpointLayers& layers,
                                     const ConfigJson& scheme);

}  // namespace epsim
