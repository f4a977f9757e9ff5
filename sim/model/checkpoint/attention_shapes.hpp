#pragma once

#include "model/checkpoint/layers.hpp"

namespace epsim {

/// The keys `attention`, `first_layers` and `mtp_attention` of a model's description.
ConfigJson::Entries describe_attention(const ConfigJson& config, const CheckpointLayers& layers);

}  // namespace epsim
