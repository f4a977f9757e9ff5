#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "model/model.hpp"

namespace epsim {

/// The spread of a generated load, as coefficients of variation within a layer.
struct Skew {
  double experts = 0.88;
  double groups = 0.42;
};

struct ExpertSettings {
  enum class Load { typical, uniform, recorded };

  Load load = Load::typical;
  Path file;  // of a recorded load
  bool eplb = true;
  Skew skew;
  std::optional<Seconds> drift;
};

void declare(Settings& settings, Skew& skew);
void declare(Settings& settings, ExpertSettings& experts);

/// A row for each layer, with a number for each expert.
using LoadMatrix = std::vector<std::vector<double>>;

/// The `logical_count` of an SGLang expert-distribution file, summed over its steps if it has any.
LoadMatrix read_logical_count(const Path& file);
/// Throws unless it has a row for each of the model's layers, or for each that has experts.
void check_load_shape(const LoadMatrix& load, const Model& model, const Path& file);

/// Each expert's share of the routed tokens, for each MoE layer, at the time `now`.
LoadMatrix expert_popularity(const Model& model, const ExpertSettings& settings, std::uint64_t seed,
                             Seconds now);

/// The settings under which a generated load is as skewed as `load`.
Skew measure_skew(const LoadMatrix& load, int groups);

}  // namespace epsim
