#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "workload/opening.hpp"

namespace epsim {

/// A batch being filled with requests and their hash ids.
class Batch {
 public:
  void clear() {
    requests_.clear();
    ids_.clear();
  }

  bool is_full() const { return requests_.size() >= batch_requests || ids_.size() >= batch_blocks; }

  /// Adds `request` with room for `blocks` ids, which the caller fills at once.
  std::span<std::uint64_t> add(const Request& request, std::size_t blocks) {
    if (ids_.size() + blocks > ids_.capacity()) grow(ids_.size() + blocks);
    requests_.push_back(request);
    ids_.resize(ids_.size() + blocks);
    const std::span<std::uint64_t> ids = std::span(ids_).last(blocks);
    requests_.back().blocks = ids;
    return ids;
  }

  std::span<const Request> requests() const { return requests_; }

 private:
  void grow(std::size_t size) {
    ids_.reserve(2 * size);
    const std::uint64_t* next = ids_.data();
    for (Request& request : requests_) {
      request.blocks = {next, request.blocks.size()};
      next += request.blocks.size();
    }
  }

  std::vector<Request> requests_;
  std::vector<std::uint64_t> ids_;
};

}  // namespace epsim
