#include "config/values.hpp"

#include <fmt/format.h>

#include <cmath>
#include <map>
#include <memory>

#include "core/inputs.hpp"
#include "core/text.hpp"

namespace epsim::values {
namespace {

/// What a value accepts, and what to tell a user who gave something else.
struct Wording {
  SettingInfo info;
  std::string remedy = "give " + info.accepts;
};

/// A single value. `parse` gives nothing for text that the remedy should correct. Reading a profile
/// declares thousands of these, so `wording` is a function, called only when it is needed.
template <class T, class Word, class Parse, class Show>
Value<T> scalar(Word wording, Node::Kind shown_as, Parse parse, Show show) {
  return {[=](const Node& node, const std::string& key, T& field) {
            if (node.kind != Node::Kind::text && node.kind != Node::Kind::literal) {
              const bool is_empty = node.kind == Node::Kind::empty;
              throw InputError(node.where,
                               key + (is_empty ? " has no value" : " takes a single value"),
                               wording().remedy);
            }
            const std::optional<T> parsed = parse(node, key);
            if (!parsed)
              throw InputError(node.where, key + " cannot be " + in_quotes(node.text),
                               wording().remedy);
            field = *parsed;
          },
          [=](const T& field) { return Node{.kind = shown_as, .text = show(field)}; },
          [=](const T& /*field*/) { return wording().info; }};
}

/// A value that its text alone decides.
template <class T, class Parse, class Show>
Value<T> spelled(const std::string& accepts, Parse parse, Show show) {
  return scalar<T>(
      [=] { return Wording{{.accepts = accepts, .json_types = {"string"}}}; }, Node::Kind::text,
      [=](const Node& node, const std::string& /*key*/) { return parse(node.text); }, show);
}

/// A number in a range; `parse` reads its spelling.
template <class T, class Parse>
Value<T> ranged(T min, T max, Parse parse) {
  constexpr bool whole = std::is_integral_v<T>;
  const auto wording = [=] {
    return Wording{{.accepts = fmt::format("{} from {} to {}",
                                           whole ? "a whole number" : "a number", min, max),
                    .json_types = {whole ? "integer" : "number"},
                    .minimum = static_cast<double>(min),
                    .maximum = static_cast<double>(max)}};
  };
  return scalar<T>(
      wording, Node::Kind::literal,
      [=](const Node& node, const std::string& /*key*/) -> std::optional<T> {
        const std::optional<double> value = parse(trimmed(node.text));
        if (!value || *value < static_cast<double>(min) || *value > static_cast<double>(max))
          return {};
        if (whole && *value != std::floor(*value)) return {};
        return static_cast<T>(*value);
      },
      [](T value) { return fmt::format("{}", value); });
}

/// A value is copied into every one that is built on it. One that holds a list of names is
/// therefore kept in one place, and its copies point there.
template <class T>
Value<T> shared(Value<T> value) {
  const auto kept = std::make_shared<const Value<T>>(std::move(value));
  return {
      [kept](const Node& node, const std::string& key, T& field) { kept->read(node, key, field); },
      [kept](const T& field) { return kept->show(field); },
      [kept](const T& field) { return kept->describe(field); }};
}

Value<Path> existing_file(const std::string& folder, const std::vector<std::string>& names) {
  const std::string accepts =
      names.empty() ? "a file" : fmt::format("{}, or a file", fmt::join(names, ", "));
  Value<Path> file = scalar<Path>(
      [=] { return Wording{{.accepts = accepts, .json_types = {"string"}, .words = names}}; },
      Node::Kind::text,
      [=](const Node& node, const std::string& key) -> std::optional<Path> {
        for (const std::string& name : names) {
          if (is_word(node, name)) return find_builtin_or_file(folder, name);
        }
        if (node.text.empty()) return {};
        const Path path = resolve_path(node.text, node.base);
        std::error_code counts_as_absent;
        if (is_builtin(path) || std::filesystem::exists(path, counts_as_absent)) {
          record_input(path);  // even if this command has no need to open it
          return path;
        }
        if (names.empty() || node.text.find('/') != std::string::npos || path.has_extension()) {
          throw InputError(node.where, fmt::format("{}: there is no file {}", key, path.string()),
                           "a path starts from the file that names it, or on the command line from "
                           "the working folder");
        }
        throw InputError(
            node.where,
            fmt::format("{}: {} is neither built in nor a file", key, in_quotes(node.text)),
            suggest(node.text, names));
      },
      [=](const Path& path) {
        return (!names.empty() && path.parent_path() == builtin_path(folder) ? path.stem() : path)
            .string();
      });
  file.show = [show = file.show](const Path& path) {
    Node shown = show(path);
    shown.is_path = true;
    return shown;
  };
  return file;
}

}  // namespace

bool is_word(const Node& node, const std::string& word) {
  return node.children.empty() && lower_case(trimmed(node.text)) == lower_case(word);
}

Value<int> integer(int min, int max) { return ranged(min, max, parse_number); }

Value<std::int64_t> big_integer(std::int64_t min, std::int64_t max) {
  return ranged(min, max, parse_number);
}

Value<double> number(double min, double max) { return ranged(min, max, parse_number); }

Value<double> fraction(double min, double max) {
  return ranged(min, max, [](std::string_view spelling) {
    if (!spelling.ends_with('%')) return parse_number(spelling);
    const std::optional<double> percent =
        parse_number(trimmed(spelling.substr(0, spelling.size() - 1)));
    return percent ? std::optional(*percent / 100) : std::nullopt;
  });
}

Value<Dollars> dollars() {
  const Value<double> amount = ranged(0.0, 1e9, [](std::string_view spelling) {
    return parse_number(spelling.substr(spelling.starts_with('$') ? 1 : 0));
  });
  return {[=](const Node& node, const std::string& key, Dollars& field) {
            amount.read(node, key, field.value);
          },
          [=](const Dollars& field) { return amount.show(field.value); },
          [=](const Dollars& field) { return amount.describe(field.value); }};
}

Value<bool> boolean() {
  return scalar<bool>(
      [] { return Wording{{.accepts = "true or false", .json_types = {"boolean"}}}; },
      Node::Kind::literal,
      [](const Node& node, const std::string& /*key*/) -> std::optional<bool> {
        if (is_word(node, "true") || is_word(node, "yes") || is_word(node, "on")) return true;
        if (is_word(node, "false") || is_word(node, "no") || is_word(node, "off")) return false;
        return {};
      },
      [](bool value) { return value ? "true" : "false"; });
}

Value<std::string> text() {
  const auto same = [](const std::string& value) { return value; };
  return spelled<std::string>("text", same, same);
}

template <class Q>
Value<Q> quantity(Q min, Q max) {
  const auto wording = [=] {
    const std::string range = fmt::format("{} to {}", exact_text(min), exact_text(max));
    return Wording{
        {.accepts = range, .json_types = {"string", "number"}, .minimum = 0, .maximum = 0},
        fmt::format("give {}, with one of the units {}", range, unit_names<Q>())};
  };
  return scalar<Q>(
      wording, Node::Kind::text,
      [=](const Node& node, const std::string& /*key*/) {
        const std::optional<Q> value = parse_quantity<Q>(node.text);
        return value && *value >= min && *value <= max ? value : std::nullopt;
      },
      exact_text<Q>);
}
template Value<Seconds> quantity(Seconds, Seconds);
template Value<Bytes> quantity(Bytes, Bytes);
template Value<Bandwidth> quantity(Bandwidth, Bandwidth);
template Value<FlopRate> quantity(FlopRate, FlopRate);
template Value<Watts> quantity(Watts, Watts);

Value<Seconds> clock_time() {
  return spelled<Seconds>("a clock time such as 14:00", parse_clock, clock_text);
}

Value<Moment> moment() {
  return spelled<Moment>("a clock time such as 14:00 or an offset such as +2h", parse_moment,
                         moment_text);
}

Value<Path> file() { return existing_file({}, {}); }

Value<Path> builtin_or_file(const std::string& folder) {
  static std::map<std::string, Value<Path>> by_folder;
  const auto [entry, is_new] = by_folder.try_emplace(folder);
  if (is_new) entry->second = shared(existing_file(folder, builtin_names(folder)));
  return entry->second;
}

Value<std::string> one_of(const std::vector<std::string>& names) {
  const std::string accepts = fmt::format("{}", fmt::join(names, ", "));
  return shared(scalar<std::string>(
      [=] {
        return Wording{{.accepts = accepts, .words = names}, "use one of: " + accepts};
      },
      Node::Kind::text,
      [=](const Node& node, const std::string& key) -> std::optional<std::string> {
        for (const std::string& name : names) {
          if (is_word(node, name)) return name;
        }
        throw InputError(node.where, key + " cannot be " + in_quotes(node.text),
                         suggest(node.text, names));
      },
      [](const std::string& name) { return name; }));
}

}  // namespace epsim::values
