#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/launch/shell_control.hpp"
#include "analysis/launch/shell_words.hpp"
#include "core/error.hpp"
#include "io/shell_word.hpp"

namespace epsim::launch {

struct ShellCommand {
  std::vector<std::string> words;
  Location where;
  Verdict runs;  // never false: such a command is left out
};

struct ShellScript {
  std::vector<ShellCommand> commands;
  std::map<std::string, std::string> files;  // those that here-documents write, by base name
  std::vector<std::string> comments;
  /// The variables that a branch may or may not have set, and what would decide that.
  std::map<std::string, std::string> undecided;
  bool has_functions = false;  // whose commands are read once, where they are defined
};

/// Splits pasted text as a shell would, and forgives what pasting does to it. Conditions and loops
/// are followed, but nothing is run, and a variable that neither the text nor `environment` sets
/// stays as it is written.
ShellScript read_shell(std::string text, const Location& start,
                       const ShellVariables& environment = {});

/// The NAME of a word NAME=VALUE or NAME+=VALUE, or nothing.
std::string_view assigned_name(std::string_view word);

/// The first variable of `ShellScript::undecided` that `word` holds, or nothing.
std::string undecided_name(std::string_view word);

/// Whether `word` starts a command that only sets variables, as `export` does.
bool is_declaration(std::string_view word);

}  // namespace epsim::launch
