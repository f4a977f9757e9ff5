#pragma once

#include <stdexcept>
#include <string>

namespace epsim {

/// A place in the user's input: a file or a command-line flag, and a line from 1 (0 if none).
struct Location {
  std::string file;
  long long line = 0;
};

/// Bad input: exit status 2. It reads "FILE:LINE: PROBLEM; REMEDY".
class InputError : public std::runtime_error {
 public:
  InputError(const Location& where, std::string what_is_wrong, std::string what_to_do);

  std::string problem;
  std::string remedy;
};

/// Bad input found by code that knows the setting's dotted key but not the file it came from.
/// Whoever holds the parsed file adds the line: see `locating` in config/node.hpp.
class SettingError : public InputError {
 public:
  SettingError(std::string dotted_key, std::string what_is_wrong, std::string what_to_do);

  std::string key;
};

}  // namespace epsim
