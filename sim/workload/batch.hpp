#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "workload/opening.hpp"

namespace epsim {

/// A batch being filled with requests and their branches.
class Batch {
 public:
  void clear() {
    requests_.clear();
    branches_.clear();
  }

  bool is_full() const {
    return requests_.size() >= batch_requests || branches_.size() >= batch_branches;
  }

  /// Adds `request` with a copy of its branches, and `salt` added to their ids.
  void add(const Request& request, std::uint64_t salt = 0) {
    const std::size_t count = request.branches.size();
    if (branches_.size() + count > branches_.capacity()) grow(branches_.size() + count);
    for (const Branch& branch : request.branches)
      branches_.push_back({branch.id + salt, branch.end});
    requests_.emplace_back(request).branches = std::span(branches_).last(count);
  }

  std::span<const Request> requests() const { return requests_; }

 private:
  void grow(std::size_t size) {
    branches_.reserve(2 * size);
    const Branch* next = branches_.data();
    for (Request& request : requests_) {
      request.branches = {next, request.branches.size()};
      next += request.branches.size();
    }
  }

  std::vector<Request> requests_;
  std::vector<Branch> branches_;
};

}  // namespace epsim
