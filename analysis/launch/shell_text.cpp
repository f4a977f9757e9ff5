#include "analysis/launch/shell_text.hpp"

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <utility>

#include "analysis/launch/shell_arithmetic.hpp"
#include "core/text.hpp"

namespace epsim::launch {
namespace {

/// Blanks out Markdown's backticks, which a shell would take for command substitution.
void blank_code_marks(std::string& text) {
  for (std::size_t at = 0; (at = text.find("```", at)) != std::string::npos;) {
    const auto marks_end =
        std::find_if(text.begin() + at, text.end(), [](char c) { return c != '`'; });
    const auto word_end = std::find_if_not(marks_end, text.end(), is_name_letter);
    const bool names_language = word_end != text.end() && *word_end == '\n';
    std::fill(text.begin() + at, names_language ? word_end : marks_end, ' ');
  }
  const std::string_view whole = trimmed(text);
  if (whole.starts_with('`') && whole.find('`', 1) == whole.size() - 1) std::erase(text, '`');
}

}  // namespace

void mend_paste(std::string& text) {
  for (const auto& [typeset, typed] : {std::pair{"\r\n", "\n"},
                                       {"\r", "\n"},
                                       {"\u00a0", " "},
                                       {"\ufeff", ""},
                                       {" \u2013", " --"},
                                       {" \u2014", " --"},
                                       {"\u2018", "'"},
                                       {"\u2019", "'"},
                                       {"\u201c", "\""},
                                       {"\u201d", "\""}}) {
    boost::replace_all(text, typeset, typed);
  }
  blank_code_marks(text);
}

std::optional<std::vector<std::string>> counted_range(std::string_view text, std::size_t most) {
  const bool is_seq = text.starts_with("seq ");
  if (!is_seq && !(text.starts_with('{') && text.ends_with('}'))) return {};
  std::vector<std::int64_t> numbers;
  for (const std::string& word :
       is_seq ? split(text.substr(4), ' ') : split(text.substr(1, text.size() - 2), '.')) {
    if (word.empty()) continue;
    const std::optional<std::int64_t> number = shell_arithmetic(word, {});
    if (!number) return {};
    numbers.push_back(*number);
  }
  if (is_seq && numbers.size() == 1) numbers.insert(numbers.begin(), 1);
  if (numbers.size() == 3 && is_seq) std::swap(numbers[1], numbers[2]);  // its step comes second
  if (numbers.size() == 2) numbers.push_back(1);
  if (numbers.size() != 3 || numbers[2] < 1 || (!is_seq && numbers[0] > numbers[1])) return {};
  std::vector<std::string> words;
  for (std::int64_t at = numbers[0]; at <= numbers[1] && words.size() <= most; at += numbers[2])
    words.push_back(std::to_string(at));
  return words;
}

std::string comment_lines(std::string_view text, std::string_view indent) {
  constexpr std::size_t width = 100;
  std::string plain(text);
  for (char& c : plain) c = std::iscntrl(static_cast<unsigned char>(c)) != 0 ? ' ' : c;
  std::string lines;
  std::string line = "#" + std::string(indent);
  for (const std::string& word : split(plain, ' ')) {
    if (line.size() + word.size() >= width && line.size() > indent.size() + 1)
      lines += std::exchange(line, "#" + std::string(indent.size(), ' ')) + "\n";
    line += " " + word;
  }
  return lines + line + "\n";
}

}  // namespace epsim::launch
