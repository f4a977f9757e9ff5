#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "config/settings.hpp"
#include "core/quantities.hpp"
#include "core/units.hpp"

/// The kinds of value that a setting can have. Ranges include both ends.
namespace epsim::values {

Value<int> integer(int min, int max);
Value<std::int64_t> big_integer(std::int64_t min, std::int64_t max);
Value<double> number(double min, double max);
/// Also takes a percentage, "85%".
Value<double> fraction(double min = 0, double max = 1);
Value<Dollars> dollars();
Value<bool> boolean();
Value<std::string> text();
/// Seconds, Bytes, Bandwidth, FlopRate or Watts, with its unit.
template <class Q>
Value<Q> quantity(Q min, Q max);
/// "14:00", as the time since midnight.
Value<Seconds> clock_time();
/// "14:00" or "+2h".
Value<Moment> moment();
/// An existing file, relative to the file that names it.
Value<Path> file();
/// The name of one of the built-ins in `folder`, or else a file.
Value<Path> builtin_or_file(const std::string& folder);
/// One of `names`, in any letter case.
Value<std::string> one_of(const std::vector<std::string>& names);

/// Whether `node` is the scalar `word`, in any letter case.
bool is_word(const Node& node, const std::string& word);

/// One of several spellings, each standing for a value.
template <class T>
Value<T> choice(const std::vector<std::pair<std::string, T>>& options) {
  std::vector<std::string> names;
  names.reserve(options.size());
  for (const auto& option : options) names.push_back(option.first);
  const Value<std::string> name = one_of(names);
  return {[=](const Node& node, const std::string& key, T& field) {
            std::string chosen;
            name.read(node, key, chosen);
            field = options[std::find(names.begin(), names.end(), chosen) - names.begin()].second;
          },
          [=](const T& field) {
            const auto matches = [&](const auto& option) { return option.second == field; };
            return name.show(std::find_if(options.begin(), options.end(), matches)->first);
          },
          [=](const T& /*field*/) { return name.describe(""); }};
}

/// A value, or `word` (such as "auto" or "none") for its absence.
template <class T>
Value<std::optional<T>> or_word(const std::string& word, const Value<T>& value) {
  return {[=](const Node& node, const std::string& key, std::optional<T>& field) {
            if (is_word(node, word)) {
              field.reset();
            } else {
              Node given = node;
              if (is_word({.text = node.text}, word)) given.text.clear();  // keys were set under it
              value.read(given, key, field ? *field : field.emplace());
            }
          },
          [=](const std::optional<T>& field) {
            return field ? value.show(*field) : Node{.kind = Node::Kind::text, .text = word};
          },
          [=](const std::optional<T>& field) {
            SettingInfo info = value.describe(field.value_or(T{}));
            info.accepts += ", or " + word;
            info.words.push_back(word);
            return info;
          }};
}

template <class T>
Value<std::vector<T>> list_of(const Value<T>& item) {
  return {[=](const Node& node, const std::string& key, std::vector<T>& field) {
            if (node.kind != Node::Kind::list && node.kind != Node::Kind::empty) {
              throw InputError(node.where, key + " must be a list",
                               "write [a, b], or start each item's line with '- '");
            }
            field.assign(node.children.size(), T{});
            for (std::size_t i = 0; i < field.size(); ++i) {
              item.read(node.children[i], key + "." + std::to_string(i), field[i]);
            }
          },
          [=](const std::vector<T>& field) {
            Node list{.kind = Node::Kind::list};
            for (const T& each : field) list.children.push_back(item.show(each));
            return list;
          },
          [=](const std::vector<T>& /*field*/) {
            const SettingInfo each = item.describe(T{});
            return SettingInfo{
                .accepts = "list of " + each.accepts, .json_types = {"array"}, .children = {each}};
          }};
}

/// A map whose keys `declare(Settings&, T&)` names.
template <class T>
Value<T> record() {
  return {[](const Node& node, const std::string& key, T& field) {
            // A scalar is wrong here even if --set has put keys under it.
            settings_of(field).read(node.text.empty() ? node : scalar_under(node), key);
          },
          [](const T& field) { return show_settings(field); },
          [](const T& field) { return describe_settings(field); }};
}

}  // namespace epsim::values
