#pragma once

#include <span>
#include <vector>

namespace epsim {

struct EplbShape {
  int slots = 0;
  int groups = 1;
  int nodes = 1;
  int gpus = 0;
};

/// DeepSeek's Expert Parallelism Load Balancer, for one layer: the expert in each slot, GPU by GPU.
/// Where the nodes divide the groups it keeps each group on one node (the hierarchical policy), and
/// otherwise it ignores both (the global one). The groups must divide the experts, the nodes the
/// GPUs, and the GPUs the slots.
std::vector<int> place_experts(std::span<const double> load, EplbShape shape);

}  // namespace epsim
