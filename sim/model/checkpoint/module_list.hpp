#pragma once

#include <regex>
#include <unordered_set>

#include "model/checkpoint/config_json.hpp"

namespace epsim {

/// Modules of a checkpoint. Quantisation tools name them by a regular expression, a glob, or whole
/// parts of the dotted name.
class ModuleList {
 public:
  /// Reads the list `key`, which may be absent.
  ModuleList(const ConfigJson& scheme, const std::string& key);

  /// `pattern` stands at `key`.
  void add(const std::string& pattern, const ConfigJson& scheme, const std::string& key);
  bool has(const std::string& module) const;

 private:
  std::unordered_set<std::string> names_;
  std::vector<std::string> globs_;
  std::vector<std::regex> expressions_;
};

}  // namespace epsim
