#include "analysis/launch/shell_words.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "analysis/launch/shell_text.hpp"
#include "core/text.hpp"

namespace epsim::launch {
namespace {

bool is_among(char c, std::string_view set) { return set.find(c) != std::string_view::npos; }

}  // namespace

void ShellMemory::count(std::size_t bytes, const Location& where) {
  if ((expanded_bytes += bytes) <= max_script_bytes) return;
  throw InputError(where, "the commands are longer than 1 MiB",
                   "give only those that start the servers and the router");
}

std::string_view ShellWords::take(std::size_t size) {
  return text_.substr(std::min(std::exchange(at_, at_ + size), text_.size()), size);
}

Location ShellWords::here() {
  const std::size_t to = std::min(at_, text_.size());
  where_.line += std::count(text_.begin() + counted_, text_.begin() + to, '\n');
  counted_ = to;
  return where_;
}

bool ShellWords::skip_gap() {
  if (next() == '\\' && is_among(next(1), " \t\n")) {
    at_ = std::min(text_.find_first_not_of(" \t", at_ + 1), text_.size());
    if (next_is_among("#\n")) at_ = line_end() + 1;
    return true;
  }
  return next_is_among(" \t") && !take(1).empty();
}

std::string_view ShellWords::take_line() { return take(line_end() - at_); }

/// The length of a placeholder such as <HOST> that starts here, or 0.
std::size_t ShellWords::placeholder_size() const {
  std::size_t size = 1;
  while (next() == '<' && (is_name_letter(next(size)) || next(size) == '-')) ++size;
  return size > 1 && next(size) == '>' ? size + 1 : 0;
}

bool ShellWords::is_at_redirection() const {
  return (next_is_among("<>") && placeholder_size() == 0) ||
         (next_is_among("12&") && next(1) == '>');
}

std::string ShellWords::read_word() {
  std::string word;
  while (!is_at_end()) {
    const char c = next();
    if (const std::size_t size = placeholder_size(); size > 0) {
      word += take(size);
    } else if (is_among(c, " \t\n;&|()<>")) {
      break;
    } else if (c == '\'' || c == '"') {
      word += read_quoted();
    } else if (c == '\\') {
      if (next(1) != '\n') word += next(1);
      at_ += 2;
    } else if (c == '$' || c == '`') {
      word += read_expansion(true);
    } else {
      word += take(1);
    }
  }
  return word;
}

std::string ShellWords::read_array() {
  std::string items;
  for (++at_; !is_at_end() && next() != ')';) {
    if (next() == '#') take_line();
    if (skip_gap()) continue;
    const std::size_t start = at_;
    items += read_word() + word_break;
    if (at_ == start) ++at_;
  }
  ++at_;
  return items;
}

std::string ShellWords::read_arithmetic() {
  const std::string_view inside = read_brackets('(', ')');
  std::string expanded(inside);
  if (depth_ < max_shell_depth && inside.find("${") != inside.npos) {
    expanded.clear();
    for (ShellWords inner(inside, here(), *memory_, depth_ + 1); !inner.is_at_end();)
      inner.read_expanding(expanded);
  }
  const std::optional<std::int64_t> value = shell_arithmetic(expanded, memory_->variables);
  return value ? std::to_string(*value) : fmt::format("$({})", inside);
}

std::string ShellWords::read_document(const std::string& end, bool expands) {
  const Location start = here();
  std::string text;
  while (!is_at_end() && trimmed(text_.substr(at_, line_end() - at_)) != end) {
    for (const std::size_t last = line_end(); at_ <= last && !is_at_end();) {
      if (expands) {
        read_expanding(text);
      } else {
        text += take(1);
      }
    }
  }
  if (is_at_end()) {
    throw InputError(start, "a here-document never ends",
                     "end it with a line that has only " + in_quotes(end));
  }
  at_ = line_end() + 1;
  return text;
}

std::string ShellWords::read_quoted() {
  const Location start = here();
  const char quote = text_[at_++];
  std::string word;
  while (!is_at_end() && next() != quote) {
    if (quote == '"') {
      read_expanding(word);
    } else {
      word += take(1);
    }
  }
  if (take(1).empty())
    throw InputError(start, "a quote is never closed", "paste the whole command");
  return word;
}

/// Adds the next piece of text that stands in double quotes or in a here-document.
void ShellWords::read_expanding(std::string& text) {
  if (next() == '\\' && is_among(next(1), "\"\\$`\n")) {
    if (next(1) != '\n') text += next(1);
    at_ += 2;
  } else if (next_is_among("$`")) {
    text += read_expansion(false);
  } else {
    text += take(1);
  }
}

/// Moves past the bracket or backtick that closes the one here, and returns what lies between.
std::string_view ShellWords::read_brackets(char opening, char closing) {
  const Location start = here();
  const std::size_t first = at_ + 1;
  for (int open = 1; open > 0;) {
    if (++at_ >= text_.size()) {
      throw InputError(start, fmt::format("a {} is never closed", opening),
                       "paste the whole command");
    }
    open += next() == closing ? -1 : next() == opening ? 1 : 0;
  }
  return text_.substr(first, at_++ - first);
}

std::string ShellWords::read_expansion(bool splits) {
  const std::size_t start = at_;
  std::optional<std::string> value;
  if (next() == '`') {
    const std::string_view command = read_brackets('`', '`');
    // A comment in backticks is the way to comment inside a continued line.
    value = command.starts_with('#') ? "" : output_of(command);
  } else if (++at_, next() == '(') {
    value = next(1) == '(' ? std::optional(read_arithmetic()) : output_of(read_brackets('(', ')'));
    if (value && value->starts_with('$')) return *value;
  } else if (next() == '{') {
    value = value_of(read_brackets('{', '}'));
  } else {
    while (is_name_letter(next())) ++at_;
    value = value_of(text_.substr(start + 1, at_ - start - 1));
  }
  if (!value) return std::string(text_.substr(start, at_ - start));
  memory_->count(value->size(), here());
  for (char& c : *value) c = splits && is_among(c, " \t\n") ? word_break : c;
  return *value;
}

/// Only that of `seq` is known.
std::optional<std::string> ShellWords::output_of(std::string_view command) {
  if (!command.starts_with("seq ") || depth_ >= max_shell_depth) return {};
  std::string expanded;
  for (ShellWords inner(command, here(), *memory_, depth_ + 1); !inner.is_at_end();)
    inner.read_expanding(expanded);
  const auto numbers = counted_range(expanded, max_loop_rounds);
  if (!numbers || numbers->size() > max_loop_rounds) return {};
  return fmt::to_string(fmt::join(*numbers, " "));
}

/// Of NAME, NAME[@], NAME:-DEFAULT and the like.
std::optional<std::string> ShellWords::value_of(std::string_view variable) const {
  const std::string name(variable.begin(),
                         std::find_if_not(variable.begin(), variable.end(), is_name_letter));
  const std::string_view form = variable.substr(name.size());
  const bool has_default = form.starts_with(":-") || form.starts_with(":=");
  const auto known = memory_->variables.find(name);
  if (form.starts_with('-'))
    return known != memory_->variables.end() ? known->second : std::string(form.substr(1));
  if (known != memory_->variables.end() &&
      (form.empty() || form == "[@]" || form.starts_with(":?") ||
       (has_default && !known->second.empty())))
    return known->second;
  if (!has_default) return {};
  std::string value(form.substr(2));
  if (value.starts_with('"') && value.ends_with('"')) std::erase(value, '"');
  return value;
}

}  // namespace epsim::launch
