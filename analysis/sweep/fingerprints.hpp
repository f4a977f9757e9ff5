#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "analysis/sweep/grid.hpp"

namespace epsim {

/// Names each run of a grid by all that its result depends on: its settings, the contents of the
/// files that they name, the program and its plug-ins. Its place in the grid does not count, so a
/// grid can grow.
class Fingerprints {
 public:
  explicit Fingerprints(const Grid& grid);

  std::string of(std::size_t run) const;
  /// Throws if an input file has been written to since it was read here.
  void check_unchanged() const;

 private:
  struct Input {
    std::uint64_t digest = 0;
    std::filesystem::file_time_type written;
  };

  std::uint64_t digest_node(const Node& node, int depth);
  std::uint64_t digest_input(const Path& file, int depth);

  const Grid& grid_;
  std::map<Path, Input> inputs_;
  std::uint64_t common_ = 0;
  std::vector<std::vector<std::uint64_t>> values_;  // [axis][position]
};

}  // namespace epsim
