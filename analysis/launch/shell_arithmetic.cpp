#include "analysis/launch/shell_arithmetic.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "analysis/launch/shell_text.hpp"
#include "core/text.hpp"

namespace epsim::launch {
namespace {

using Whole = std::optional<std::int64_t>;

struct Operation {
  std::string_view sign;
  int precedence;
  Whole (*apply)(std::int64_t, std::int64_t);
};

constexpr std::int64_t largest_value = std::int64_t{1} << 53;  // so that no sum overflows

// A sign stands before those that it starts with.
constexpr auto operations = std::to_array<Operation>({
    {"==", 1, [](std::int64_t a, std::int64_t b) -> Whole { return a == b; }},
    {"!=", 1, [](std::int64_t a, std::int64_t b) -> Whole { return a != b; }},
    {"<=", 2, [](std::int64_t a, std::int64_t b) -> Whole { return a <= b; }},
    {">=", 2, [](std::int64_t a, std::int64_t b) -> Whole { return a >= b; }},
    {"<", 2, [](std::int64_t a, std::int64_t b) -> Whole { return a < b; }},
    {">", 2, [](std::int64_t a, std::int64_t b) -> Whole { return a > b; }},
    {"+", 3, [](std::int64_t a, std::int64_t b) -> Whole { return a + b; }},
    {"-", 3, [](std::int64_t a, std::int64_t b) -> Whole { return a - b; }},
    {"*", 4,
     [](std::int64_t a, std::int64_t b) {
       return b == 0 || std::abs(a) <= largest_value / std::abs(b) ? Whole(a * b) : Whole();
     }},
    {"/", 4, [](std::int64_t a, std::int64_t b) { return b != 0 ? Whole(a / b) : Whole(); }},
    {"%", 4, [](std::int64_t a, std::int64_t b) { return b != 0 ? Whole(a % b) : Whole(); }},
});

Whole whole_number(std::string_view text) {
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  const bool is_octal = text.size() > 1 && text.front() == '0';
  return error == std::errc{} && end == text.end() && !is_octal ? Whole(value) : Whole();
}

Whole within_range(Whole value) {
  return value && *value <= largest_value && *value >= -largest_value ? value : Whole();
}

/// Precedence climbing.
class Calculator {
 public:
  Calculator(std::string_view text, const ShellVariables& variables)
      : rest_(text), variables_(variables) {}

  Whole whole_text() {
    const Whole value = expression(1, 0);
    return trimmed(rest_).empty() ? value : Whole();
  }

 private:
  bool take(std::string_view sign) {
    rest_ = trimmed(rest_);
    if (!rest_.starts_with(sign)) return false;
    rest_.remove_prefix(sign.size());
    return true;
  }

  Whole expression(int least_precedence, int depth) {
    Whole value = operand(depth);
    while (value) {
      const auto* const next =
          std::find_if(operations.begin(), operations.end(), [&](const Operation& each) {
            return each.precedence >= least_precedence && take(each.sign);
          });
      if (next == operations.end()) break;
      const Whole right = expression(next->precedence + 1, depth);
      value = right ? within_range(next->apply(*value, *right)) : Whole();
    }
    return value;
  }

  Whole operand(int depth) {
    constexpr int deepest = 32;
    if (depth > deepest) return {};
    if (take("(") || take("$(")) {
      const Whole value = expression(1, depth + 1);
      return take(")") ? value : Whole();
    }
    if (take("-")) {
      const Whole value = operand(depth + 1);
      return value ? Whole(-*value) : Whole();
    }
    const bool has_braces = take("${");
    const bool is_variable = has_braces || take("$");
    const std::string word(rest_.begin(),
                           std::find_if_not(rest_.begin(), rest_.end(), is_name_letter));
    rest_.remove_prefix(word.size());
    if (has_braces && !take("}")) return {};
    const auto known = variables_.find(word);
    if (known != variables_.end()) return within_range(whole_number(known->second));
    return is_variable ? Whole() : within_range(whole_number(word));
  }

  std::string_view rest_;
  const ShellVariables& variables_;
};

}  // namespace

std::optional<std::int64_t> shell_arithmetic(std::string_view text,
                                             const ShellVariables& variables) {
  return Calculator(text, variables).whole_text();
}

}  // namespace epsim::launch
