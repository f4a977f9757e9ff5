#pragma once

#include <string>
#include <vector>

#include "analysis/sweep/fingerprints.hpp"
#include "core/json.hpp"

namespace epsim {

/// The results of a grid's runs, one file each under DIR/points, named by fingerprint. A file
/// appears only when it is whole, so any number of processes on any machines can fill the folder.
class PointStore {
 public:
  /// Fails now if `folder` cannot be written to.
  PointStore(const Grid& grid, const Path& folder);

  const Grid& grid() const { return grid_; }
  const Path& folder() const { return folder_; }
  std::string fingerprint(std::size_t run) const { return fingerprints_.of(run); }

  /// Removes the records of crashes, which may not happen again, and files that cannot be read.
  void forget_failures() const;
  /// The runs with no record.
  std::vector<std::size_t> pending() const;

  /// Simulates runs that have the same `Grid::instance_of`, each in a process of its own, and keeps
  /// what came of them.
  void simulate(const std::vector<std::size_t>& runs) const;
  /// A flat object: `status`, `reason`, and any figures under their dotted names. Null if absent.
  Json record(std::size_t run) const;

 private:
  Path path_of(std::size_t run) const;
  void simulate_one(std::size_t run, const LoneInstance* loaded) const;

  const Grid& grid_;
  Fingerprints fingerprints_;
  Path folder_;
};

}  // namespace epsim
