#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <vector>

#include "core/random.hpp"

namespace epsim {

/// Finds the rows that a later row with the same response id replaces. A client that logs every
/// piece of a streamed answer repeats its usage, and only the last row has the final count.
class ResponseIds {
 public:
  void add(std::string_view id) { rows_.emplace_back(Random(0, id)(), rows_.size()); }

  /// For each call of `add`, whether its row is replaced; empty if none is.
  std::vector<bool> replaced() {
    std::sort(rows_.begin(), rows_.end());
    std::vector<bool> is_replaced;
    for (std::size_t i = 1; i < rows_.size(); ++i) {
      if (rows_[i - 1].first != rows_[i].first) continue;
      is_replaced.resize(rows_.size());
      is_replaced[rows_[i - 1].second] = true;
    }
    return is_replaced;
  }

 private:
  std::vector<std::pair<std::uint64_t, std::size_t>> rows_;  // an id's hash, and its place
};

}  // namespace epsim
