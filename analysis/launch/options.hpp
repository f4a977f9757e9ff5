#pragma once

// Options as they stand in a command: as flags, as JSON in an argument, and as YAML in a file.

#include <span>

#include "analysis/launch/flags.hpp"
#include "analysis/launch/shell.hpp"

namespace epsim::launch {

/// Refuses more options than the commands of any deployment have together.
void check_option_count(std::size_t count, const Location& where);

/// The options in a program's arguments, with JSON and files opened into their keys. A file is one
/// that the script writes, or else is on the disk. Its options come first, so that flags prevail.
std::vector<Option> parse_options(std::span<const std::string> arguments, const FlagTable& table,
                                  const ShellScript& script, const Location& where);

/// The flags among `options`, each as the text of one line of a command.
std::vector<std::string> flag_lines(const std::vector<Option>& options);

/// The environment variables among `options`, as the lines that go before a command.
std::string variable_lines(const std::vector<Option>& options);

/// A command that writes the other options to the YAML file `name`; nothing if there are none.
std::string file_command(const std::vector<Option>& options, const std::string& name);

/// `start` and `lines`, continued with backslashes.
std::string command_text(const std::string& start, const std::vector<std::string>& lines);

}  // namespace epsim::launch
