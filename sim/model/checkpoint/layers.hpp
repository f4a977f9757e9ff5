#pragma once

#include "model/checkpoint/config_json.hpp"

namespace epsim {

/// One layer of a checkpoint: attention or a recurrence, and the FFN after it.
struct CheckpointLayer {
  enum class Mixer { full, window, chunked, recurrent };
  enum class Ffn { none, dense, experts };

  Mixer mixer = Mixer::full;
  Ffn ffn = Ffn::none;
  // Their numbers in the config's lists and the weights' names. Nemotron counts each by itself.
  int mixer_number = 0;
  int ffn_number = 0;
};
using CheckpointLayers = std::vector<CheckpointLayer>;

/// Those with no FFN come first, then the dense ones, and then those with experts. A step takes as
/// long in that order as in the checkpoint's own.
CheckpointLayers layers_of(const ConfigJson& config);

inline const std::vector<std::string> routed_experts_keys{"n_routed_experts", "num_experts",
                                                          "num_local_experts"};

}  // namespace epsim
