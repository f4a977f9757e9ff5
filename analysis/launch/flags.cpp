#include "analysis/launch/flags.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <set>
#include <span>

#include "core/text.hpp"

namespace epsim::launch {
namespace {

template <class Test>
std::vector<const Flag*> rows_where(const FlagTable& table, const Test& test) {
  std::vector<const Flag*> rows;
  for (const Flag& flag : table) {
    bool fits = false;
    for (std::string_view names = flag.names; !fits && !names.empty();) {
      const std::string_view name = names.substr(0, names.find(' '));
      fits = test(name);
      names.remove_prefix(std::min(name.size() + 1, names.size()));
    }
    if (fits) rows.push_back(&flag);
  }
  return rows;
}

/// Whether `plain_name(name)` starts with `start`. It makes no copy, since every option is
/// compared with a whole table.
bool starts_plainly(std::string_view name, const std::string& start) {
  name.remove_prefix(std::min(name.find_first_not_of('-'), name.size()));
  if (name.size() < start.size()) return false;
  return std::equal(start.begin(), start.end(), name.begin(), [](char plain, unsigned char c) {
    return plain == (c == '_' ? '-' : static_cast<char>(std::tolower(c)));
  });
}

std::optional<std::vector<std::string>> values_for(const Flag& flag, const std::string& value) {
  using Values = std::vector<std::string>;
  if (flag.words.empty()) return parse_number(value) ? std::optional(Values{value}) : std::nullopt;
  if (flag.words == any_text)
    return flag.fact.ends_with("urls") ? split(value, ' ') : Values{value};
  for (const auto& [word, meaning] : flag.words) {
    if (meaning == value) return word.empty() ? Values{} : Values{word};
  }
  return std::nullopt;
}

/// vLLM and SGLang take 8k for 8,000 and 8K for 8,192, and millions likewise.
std::optional<double> number_with_suffix(std::string_view text) {
  static const std::map<char, double> units = {
      {'k', 1e3}, {'K', 1 << 10}, {'m', 1e6}, {'M', 1 << 20}};
  const double unit = !text.empty() && units.contains(text.back()) ? units.at(text.back()) : 1;
  const std::optional<double> number =
      parse_number(text.substr(0, text.size() - (unit > 1 ? 1 : 0)));
  return number ? std::optional(*number * unit) : std::nullopt;
}

class FlagReader {
 public:
  FlagReader(const FlagTable& table, const Location& where) : table_(table), where_(where) {}

  void read(Option option) {
    if (option.name.empty()) return keep_loose(option.values);
    std::vector<const Flag*> rows = rows_named(table_, option.name);
    const std::string plain = plain_name(option.name);
    const bool is_negated = rows.empty() && plain.starts_with("no-");
    if (is_negated) {
      rows = rows_named(table_, plain.substr(3));
      option.values.insert(option.values.begin(), "false");
    }
    if (rows.empty()) {
      keep_unset_variables(option);
      return reading_.not_modelled.push_back(option.name);
    }
    for (const Flag* flag : rows) {
      if (const std::optional<std::size_t> taken = apply(*flag, option))
        return keep_loose(std::span(option.values).subspan(*taken));
    }
    reading_.not_modelled.push_back(option.name + " " + in_quotes(option.values.front()));
  }

  FlagReading take() { return std::move(reading_); }

 private:
  void keep_loose(std::span<const std::string> words) {
    reading_.loose_words.insert(reading_.loose_words.end(), words.begin(), words.end());
  }

  /// What follows a flag's value, as in `--host a $MORE`, may stand for other flags.
  void keep_unset_variables(const Option& option) {
    for (std::size_t index = 1; index < option.values.size(); ++index) {
      if (option.values[index].starts_with('$'))
        reading_.loose_words.push_back(option.values[index]);
    }
  }

  void state(const Flag& flag, const Option& option, const std::string& value) {
    if (value.empty()) {
      reading_.facts.erase(flag.fact);
      reading_.stated_by.erase(flag.fact);
    } else {
      reading_.facts[flag.fact] = value;
      reading_.stated_by[flag.fact] = option.name;
    }
  }

  /// How many of the option's values the row took; nothing if it has no such word.
  std::optional<std::size_t> apply(const Flag& flag, const Option& option) {
    if (flag.fact.empty()) {
      reading_.no_bearing.push_back(option.name);
      if (flag.words.empty()) {
        keep_unset_variables(option);
        return option.values.size();
      }
    }
    if (!flag.words.empty() && flag.words.front().first.empty()) return apply_switch(flag, option);
    if (option.values.empty())
      throw InputError(where_, in_quotes(option.name) + " has no value", "write it after the flag");
    if (flag.words.empty()) return apply_number(flag, option);
    if (flag.words == any_text) return apply_text(flag, option);
    const std::string given = plain_name(option.values.front());
    for (const auto& [word, meaning] : flag.words) {
      if (word.starts_with('*') ? !given.ends_with(plain_name(word.substr(1)))
                                : given != plain_name(word))
        continue;
      state(flag, option, meaning);
      return 1;
    }
    return std::nullopt;
  }

  /// In a file, or after an equals sign, a switch has a value.
  std::size_t apply_switch(const Flag& flag, const Option& option) {
    const std::string given = option.values.empty() ? "" : lower_case(option.values.front());
    const bool is_off = given == "false" || given == "no" || given == "0" || given == "null";
    const std::string& meaning = flag.words.front().second;
    if (!flag.fact.empty() && !is_off) state(flag, option, meaning);
    if (!flag.fact.empty() && is_off && (meaning == "true" || meaning == "false")) {
      // A switch set to false cancels an earlier use of the same switch, but not another flag that
      // set the same fact. It is never reported as having no effect.
      const std::vector<const Flag*> earlier =
          rows_named(table_, fact(reading_.stated_by, flag.fact));
      if (!earlier.empty() && earlier.front() == &flag) state(flag, option, "");
      reading_.facts.try_emplace(flag.fact, meaning == "true" ? "false" : "true");
    }
    return is_off || given == "true" || given == "yes" || given == "1" ? 1 : 0;
  }

  /// For a list, such as CUDA graph sizes, the largest counts. A negative number has a special
  /// meaning to the engine, and is reported as not modelled.
  std::optional<std::size_t> apply_number(const Flag& flag, const Option& option) {
    const std::string& first = option.values.front();
    if (first == "null") return 1;
    double largest = -1;
    std::size_t taken = 0;
    for (; taken < option.values.size(); ++taken) {
      const std::optional<double> number = number_with_suffix(option.values[taken]);
      if (!number) break;
      largest = std::max(largest, *number);
    }
    if (taken == 0) {
      throw InputError(where_,
                       fmt::format("{} takes a number, not {}", option.name, in_quotes(first)),
                       first.find('$') == std::string::npos
                           ? "correct it"
                           : "write the number, or set the variable on a line before");
    }
    if (largest < 0) return std::nullopt;
    state(flag, option, fmt::format("{}", largest));
    return taken;
  }

  /// Addresses add up over repeats of their flag, and SGLang's may each have a port after them.
  std::size_t apply_text(const Flag& flag, const Option& option) {
    if (flag.fact == "pp_layers") {  // a list in a file, and else one word
      state(flag, option, fmt::to_string(fmt::join(option.values, ",")));
      return option.values.size();
    }
    if (!flag.fact.ends_with("urls")) {
      state(flag, option, option.values.front());
      return 1;
    }
    std::string& urls = reading_.facts[flag.fact];
    for (const std::string& url : option.values) {
      if (!parse_number(url) && url != "none") urls += (urls.empty() ? "" : " ") + url;
    }
    return option.values.size();
  }

  const FlagTable& table_;
  const Location& where_;
  FlagReading reading_;
};

}  // namespace

std::string plain_name(std::string_view name) {
  std::string plain = lower_case(name.substr(std::min(name.find_first_not_of('-'), name.size())));
  std::replace(plain.begin(), plain.end(), '_', '-');
  return plain;
}

std::vector<const Flag*> rows_named(const FlagTable& table, const std::string& name) {
  const std::string plain = plain_name(name);
  std::vector<const Flag*> rows = rows_where(table, [&](std::string_view known) {
    return starts_plainly(known, plain) && plain_name(known) == plain;
  });
  // Python's argparse takes any start of a flag that fits no other, as in --mem-fraction. A very
  // short one would also fit flags that the table lacks.
  if (!rows.empty() || !name.starts_with("--") || plain.size() < 5) return rows;
  rows = rows_where(table, [&](std::string_view known) {
    return known.starts_with("--") && known.find('.') == std::string::npos &&
           starts_plainly(known, plain);
  });
  if (rows.size() > 1) rows.clear();
  return rows;
}

bool is_group(const FlagTable& table, const std::string& name) {
  const std::string start = plain_name(name) + ".";
  return !rows_where(table, [&](std::string_view known) {
            return starts_plainly(known, start);
          }).empty();
}

std::vector<Option> write_flags(const FlagTable& table, const Facts& facts, const Facts& defaults) {
  std::vector<Option> options;
  std::set<std::string> written;
  for (const Flag& flag : table) {
    const std::string value = fact(facts, flag.fact);
    if (value.empty() || value == fact(defaults, flag.fact) || written.contains(flag.fact))
      continue;
    const std::vector<std::string> when = split(flag.when, '=');
    if (flag.when == read_only || (when.size() == 2 && fact(facts, when[0]) != when[1])) continue;
    if (const auto values = values_for(flag, value)) {
      options.push_back({split(flag.names, ' ').front(), *values});
      written.insert(flag.fact);
    }
  }
  return options;
}

FlagReading read_flags(const FlagTable& table, const std::vector<Option>& options,
                       const Location& where) {
  FlagReader reader(table, where);
  for (const Option& option : options) reader.read(option);
  return reader.take();
}

}  // namespace epsim::launch
