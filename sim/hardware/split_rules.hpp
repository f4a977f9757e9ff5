#pragma once

// How an engine runs a pipeline, and prompts or contexts that are split over GPUs.

#include <string>
#include <vector>

#include "config/settings.hpp"
#include "model/layout.hpp"

namespace epsim {

struct PipelineRules {
  SpareLayers spare_layers = SpareLayers::last;
  /// Each stage repeats the scheduler's work, between its steps, and has no graphs for prompts.
  /// Each batch in flight has an equal part of the batch limit.
  bool own_schedulers = false;
  int extra_batches = 0;  // in flight, beyond one for each stage

  bool operator==(const PipelineRules&) const = default;
};

/// The lists are of kinds of attention.
struct PromptSplitRules {
  /// The CUDA graphs that it keeps.
  enum class Graphs { decode, pieces };

  std::vector<std::string> attention = attention_kinds();
  std::vector<std::string> without_tp;
  std::vector<std::string> without_dp;
  std::vector<std::string> within_a_node;
  std::vector<std::string> with_all_to_all;
  Graphs graphs = Graphs::decode;

  bool operator==(const PromptSplitRules&) const = default;
};

/// As in Layout.
struct KvSplitRules {
  bool repeats_queries = false;
  bool merges_outputs = false;

  bool operator==(const KvSplitRules&) const = default;
};

void declare(Settings& settings, PipelineRules& rules);
void declare(Settings& settings, PromptSplitRules& rules);
void declare(Settings& settings, KvSplitRules& rules);

}  // namespace epsim
