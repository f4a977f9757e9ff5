#pragma once

// A script as text: before it is read, and as it is written.

#include <cctype>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace epsim::launch {

inline bool is_name_letter(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
}

/// Undoes what Markdown, web pages and word processors make of a command.
void mend_paste(std::string& text);

/// The numbers that {1..4}, or `seq` with its arguments, counts through; nothing for other text. It
/// stops after `most` + 1 of them.
std::optional<std::vector<std::string>> counted_range(std::string_view text, std::size_t most);

/// Lines of comment, for a shell or YAML, which no character of `text` can end.
std::string comment_lines(std::string_view text, std::string_view indent = "");

}  // namespace epsim::launch
