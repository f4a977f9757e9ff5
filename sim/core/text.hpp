#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace epsim {

std::string_view trimmed(std::string_view text);
std::string lower_case(std::string_view text);
std::vector<std::string> split(std::string_view text, char separator);

/// A finite number that fills the whole text.
std::optional<double> parse_number(std::string_view text);

/// Users' text inside a message: in quotes, shortened, and without control characters.
std::string in_quotes(std::string_view text);

/// The remedy for a name that is not among `known`: the nearest one, or else all of them.
std::string suggest(std::string_view name, const std::vector<std::string>& known);

/// One CSV field of users' text, quoted where needed, which no spreadsheet takes for a formula.
std::string csv_text(std::string_view text);

/// "1,234,567", rounded to a whole number.
std::string with_commas(double number);
/// For what need not be whole: "0.5", "2.67" or "1,230".
std::string amount_text(double amount);

/// "1 run", "1,200 runs" or "0.5 node-hours".
std::string counted(double amount, const std::string& noun);

/// "608.0B", "14.8k", "312".
std::string abbreviated(double number);

/// Rows as aligned columns, each line after `indent`. `alignment` has an 'l' or 'r' per column.
std::string text_table(const std::vector<std::vector<std::string>>& rows,
                       std::string_view alignment, std::string_view indent = "  ");

}  // namespace epsim
