#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/files.hpp"
#include "core/json.hpp"
#include "core/process.hpp"

namespace epsim::testing {

/// A path in the source tree.
Path source_path(const std::string& relative);
/// The epsim program of this build.
Path program_path();

/// Ends the process so that CTest reports the test as skipped.
[[noreturn]] void skip_test(const std::string& reason);
void skip_if_sanitized(const std::string& reason);
/// A file of the public data, kept in ../shared/data or $EPSIM_DATA_DIR; skips where it is absent.
Path public_data(const std::string& relative);

/// A fresh folder that is removed afterwards.
class TempDir {
 public:
  TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir();

  Path operator/(const std::string& name) const { return path_ / name; }
  const Path& path() const { return path_; }
  /// Writes a file in the folder and returns its path.
  Path write(const std::string& name, const std::string& text) const;

 private:
  Path path_;
};

ProcessResult run_epsim(std::vector<std::string> arguments);
/// Runs epsim with --json and parses its answer; throws if it fails.
Json epsim_json(std::vector<std::string> arguments);

/// The message of the InputError that `work` throws, or "(accepted)".
std::string refusal(const std::function<void()>& work);

}  // namespace epsim::testing
