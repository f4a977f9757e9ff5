#pragma once

namespace epsim {

/// Starts fetching memory that will soon be needed.
inline void prefetch_memory(const void* address) {
  __builtin_prefetch(address);
  asm volatile("");  // GCC takes a function that only prefetches for pure, and drops its calls
}

}  // namespace epsim
