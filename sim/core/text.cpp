#include "core/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <numeric>
#include <utility>

namespace epsim {
namespace {

constexpr std::size_t longest_quote = 80;

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = std::exchange(row[j], std::min({replaced, row[j] + 1, row[j - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::string_view trimmed(std::string_view text) {
  const auto is_space = [](char c) { return c == ' ' || (c >= '\t' && c <= '\r'); };
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return lower;
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts(1);
  for (const char c : text) {
    if (c == separator) {
      parts.emplace_back();
    } else {
      parts.back() += c;
    }
  }
  return parts;
}

std::optional<double> parse_number(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{} || end != text.data() + text.size() || !std::isfinite(number)) return {};
  return number;
}

std::string in_quotes(std::string_view text) {
  std::string shown(text.substr(0, longest_quote));
  std::replace_if(
      shown.begin(), shown.end(), [](unsigned char c) { return std::iscntrl(c); }, '?');
  return fmt::format("'{}{}'", shown, text.size() > longest_quote ? "..." : "");
}

std::string suggest(std::string_view name, const std::vector<std::string>& known) {
  const std::string typed = lower_case(name.substr(0, longest_quote));
  const std::string* nearest = nullptr;
  std::size_t least = typed.size() <= 2 ? 2 : std::max<std::size_t>(2, typed.size() / 3) + 1;
  for (const std::string& candidate : known) {
    const bool abbreviates = typed.size() >= 4 && candidate.starts_with(typed);
    const std::size_t distance = abbreviates ? 2 : edit_distance(typed, lower_case(candidate));
    if (distance < least) {
      least = distance;
      nearest = &candidate;
    }
  }
  if (nearest != nullptr) return fmt::format("did you mean '{}'?", *nearest);
  return fmt::format("use one of: {}", fmt::join(known, ", "));
}

std::string csv_text(std::string_view text) {
  const bool is_formula = text.find_first_of("=+-@\t\r") == 0 && !parse_number(text);
  std::string field = is_formula ? "'" : "";
  for (const char c : text) field.append(c == '"' ? 2 : 1, c);
  return field.find_first_of(",;\"\t\r\n") == std::string::npos ? field : '"' + field + '"';
}

std::string with_commas(double number) {
  std::string digits = fmt::format("{:.0f}", std::abs(number));
  for (std::size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, ",");
  return number <= -0.5 ? "-" + digits : digits;
}

std::string amount_text(double amount) {
  // The first rounding sheds the error of a difference that should be 0.
  return amount < 100 ? fmt::format("{:.3g}", std::abs(std::round(1e3 * amount)) / 1e3)
                      : with_commas(amount);
}

std::string counted(double amount, const std::string& noun) {
  const std::string number = amount_text(amount);
  return fmt::format("{} {}{}", number, noun, number == "1" ? "" : "s");
}

std::string abbreviated(double number) {
  for (const auto& [size, suffix] : {std::pair{1e12, 'T'}, {1e9, 'B'}, {1e6, 'M'}, {1e3, 'k'}}) {
    if (std::abs(number) >= size) return fmt::format("{:.1f}{}", number / size, suffix);
  }
  return fmt::format("{:.3g}", number);
}

std::string text_table(const std::vector<std::vector<std::string>>& rows,
                       std::string_view alignment, std::string_view indent) {
  const auto width_of = [](const std::string& cell) {
    const auto starts_character = [](unsigned char byte) { return (byte & 0xc0) != 0x80; };
    return static_cast<std::size_t>(std::count_if(cell.begin(), cell.end(), starts_character));
  };
  std::vector<std::size_t> widths(alignment.size());
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i)
      widths.at(i) = std::max(widths.at(i), width_of(row[i]));
  }
  std::string table;
  for (const auto& row : rows) {
    std::string line(indent);
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - width_of(row[i]), ' ');
      line += (alignment[i] == 'r' ? padding + row[i] : row[i] + padding) + "  ";
    }
    table += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  }
  return table;
}

}  // namespace epsim
