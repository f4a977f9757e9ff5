#pragma once

#include <string>
#include <string_view>

#include "analysis/launch/shell_arithmetic.hpp"
#include "core/error.hpp"

namespace epsim::launch {

inline constexpr std::size_t max_script_bytes = 1 << 20;  // also after variables and loops expand
inline constexpr std::size_t max_loop_rounds = 1024;
inline constexpr int max_shell_depth = 4;
/// Marks where an expansion splits a word. The text itself has none.
inline constexpr char word_break = '\0';

/// What a script shares with those that it passes to `bash -c`.
struct ShellMemory {
  ShellVariables variables;
  std::size_t expanded_bytes = 0;

  /// Refuses a script that grows beyond `max_script_bytes`.
  void count(std::size_t bytes, const Location& where);
};

/// A place in a script, from which words are read with their quotes and expansions.
class ShellWords {
 public:
  ShellWords(std::string_view text, Location start, ShellMemory& memory, int depth)
      : text_(text), where_(std::move(start)), memory_(&memory), depth_(depth) {}

  bool is_at_end() const { return at_ >= text_.size(); }
  /// A line break, beyond the end.
  char next(std::size_t ahead = 0) const {
    return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\n';
  }
  bool next_is_among(std::string_view set) const { return set.find(next()) != set.npos; }
  std::string_view take(std::size_t size);
  std::size_t position() const { return at_; }
  int depth() const { return depth_; }
  Location here();

  /// Skips a space or a line continuation. Manuals put spaces and comments after the backslash, and
  /// a paste into one line leaves only a space there.
  bool skip_gap();
  std::string_view take_line();
  bool is_at_redirection() const;

  std::string read_word();
  /// The items in the brackets here, each followed by a `word_break`.
  std::string read_array();
  /// The value of the ((...)) here, or else its text after a $.
  std::string read_arithmetic();
  /// The lines before the one that has only `end`.
  std::string read_document(const std::string& end, bool expands);

 private:
  std::size_t line_end() const { return std::min(text_.find('\n', at_), text_.size()); }
  std::size_t placeholder_size() const;
  std::string read_quoted();
  void read_expanding(std::string& text);
  std::string_view read_brackets(char opening, char closing);
  std::string read_expansion(bool splits);
  std::optional<std::string> output_of(std::string_view command);
  std::optional<std::string> value_of(std::string_view variable) const;

  std::string_view text_;
  Location where_;
  ShellMemory* memory_;
  int depth_;
  std::size_t at_ = 0;
  std::size_t counted_ = 0;  // how much of the text `where_` has counted the lines of
};

}  // namespace epsim::launch
