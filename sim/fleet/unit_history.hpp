#pragma once

#include <vector>

#include "core/units.hpp"

namespace epsim {

/// Each pool's instances from `time` on. One that is starting, or was lost, is billed and does not
/// serve.
struct UnitCount {
  Seconds time;
  std::vector<int> billed;
  std::vector<int> serving;
};

/// Every change in a fleet's instances, from time 0.
class UnitHistory {
 public:
  void note(const UnitCount& count);
  const std::vector<UnitCount>& changes() const { return changes_; }
  /// The least of each count between two times, so that a short loss shows in a long interval.
  /// There must be an entry by `from`.
  UnitCount fewest(Seconds from, Seconds to) const;

 private:
  std::vector<UnitCount> changes_;
};

}  // namespace epsim
