#pragma once

#include <queue>

#include "core/units.hpp"
#include "prefix/prefix_directory.hpp"

namespace epsim {

/// The blocks that are still being written to a store. They take their room there as soon as their
/// write is queued, or else the queue would act as extra capacity, but cannot be read until it
/// ends.
class PendingWrites {
 public:
  /// A write of `prefix`, of which the store had room for the first `placed` tokens already.
  void add(Prefix prefix, std::uint32_t placed, Seconds end) {
    for (std::size_t index = 0, depth = prefix.depth(); index < depth; ++index) {
      const Branch written{prefix.branches[index].id, prefix.end_of(index)};
      // If another write of these tokens is under way, this one may end first.
      if (written.end <= placed && !branches_.contains(written.id)) continue;
      ++branches_.try_emplace(written.id, Progress{placed}).first.value().writes;
      writes_.push({end, written});
    }
  }

  /// How much can be read of a prefix that has its room.
  std::uint32_t readable(Prefix prefix, Seconds now) {
    for (; !writes_.empty() && writes_.top().end <= now; writes_.pop()) {
      const auto entry = branches_.find(writes_.top().written.id);
      entry.value().readable = std::max(entry->second.readable, writes_.top().written.end);
      if (--entry.value().writes == 0) branches_.erase(entry);
    }
    for (std::size_t index = 0, depth = prefix.depth(); index < depth; ++index) {
      const auto entry = branches_.find(prefix.branches[index].id);
      if (entry != branches_.end() && entry->second.readable < prefix.end_of(index))
        return std::max(entry->second.readable, prefix.start_of(index));
    }
    return prefix.tokens;
  }

 private:
  struct Progress {
    std::uint32_t readable = 0;
    int writes = 0;
  };
  struct Write {
    Seconds end;
    Branch written;
    bool operator<(const Write& other) const { return end > other.end; }
  };

  tsl::robin_map<std::uint64_t, Progress, BranchHash> branches_;
  std::priority_queue<Write> writes_;
};

}  // namespace epsim
