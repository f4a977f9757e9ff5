#pragma once

// What an engine leaves of a GPU's memory for its cache, counted as the engine counts it.

#include "step/instance_design.hpp"

namespace epsim {

/// The size of DeepEP's low-latency buffer on a GPU that may send `tokens` at once.
Bytes low_latency_buffer(const Model& model, const Layout& layout, double tokens);

/// For a design that has all but its `memory`.
MemoryBudget memory_budget(const InstanceDesign& design);

}  // namespace epsim
