#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <new>

namespace epsim {

/// An allocator for a large array that is read at random, where with small pages nearly every
/// access would miss the TLB.
template <class T>
struct HugePages {
  using value_type = T;
  static constexpr std::size_t page = 2 << 20;

  T* allocate(std::size_t count) {
    void* memory = ::operator new (count * sizeof(T), std::align_val_t{page});
    madvise(memory, count * sizeof(T) / page * page, MADV_HUGEPAGE);  // only advice
    return static_cast<T*>(memory);
  }
  void deallocate(T* memory, std::size_t /*count*/) {
    ::operator delete (memory, std::align_val_t{page});
  }
  bool operator==(const HugePages&) const = default;
};

}  // namespace epsim
