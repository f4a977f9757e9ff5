#pragma once

// How an engine divides its cache memory between the KV of every token, and windows and states.

#include "step/instance_design.hpp"

namespace epsim {

/// The tokens in a KV block, when the engine is asked for `asked`.
int kv_block_for(const Model& model, const Gpu& gpu, const EngineMemory& engine,
                 const Layout& layout, int asked);

/// Turns `memory.kv_capacity` into blocks of KV and room for snapshots.
void lay_out_cache(const InstanceDesign& design, MemoryBudget& memory);

}  // namespace epsim
