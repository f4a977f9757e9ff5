#pragma once

// A setting is declared once, with its kind, range and help; its default is the field's initial
// value. Reading, showing, the reference and the JSON Schema all follow from that declaration:
//
//   struct Mtp { int draft_tokens = 0; };
//   void declare(Settings& s, Mtp& mtp) {
//     s.add("draft_tokens", mtp.draft_tokens, values::integer(0, 3), "Tokens drafted per step.");
//   }

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "config/node.hpp"

namespace epsim {

/// The key, in a SettingInfo, that stands for any name that the user chooses.
inline constexpr const char* any_name = "NAME";

/// What a setting accepts, for documentation and editors.
struct SettingInfo {
  std::string key;
  std::string help;
  std::string accepts;                  // in words: "integer, 0 to 3"
  std::vector<std::string> json_types;  // JSON Schema's names
  std::vector<std::string> words;       // fixed spellings, beside any value of `json_types`
  std::optional<double> minimum;
  std::optional<double> maximum;
  bool required = false;
  bool is_listed_elsewhere = false;  // so that a reference need not repeat it
  Node initial;
  std::vector<SettingInfo> children;  // an object's keys, or an array's one kind of item
};

/// How one kind of value is read, shown and described; config/values.hpp has the kinds.
/// `read` gets the dotted key for its messages, and `show` gives what `read` takes back.
template <class T>
struct Value {
  std::function<void(const Node&, const std::string& key, T&)> read;
  std::function<Node(const T&)> show;
  std::function<SettingInfo(const T&)> describe;
};

/// The keys of one YAML map, bound to the fields of one struct.
class Settings {
 public:
  template <class T>
  void add(const char* key, T& field, Value<T> value, const char* help) {
    entries_.push_back(
        {key, help,
         [&field, read = std::move(value.read)](const Node& node, const std::string& path) {
           read(node, path, field);
         },
         [&field, show = std::move(value.show)] { return show(field); },
         [&field, describe = std::move(value.describe)] { return describe(field); }});
  }

  /// As `add`, for a key with no default.
  template <class T>
  void require(const char* key, T& field, const Value<T>& value, const char* help) {
    add(key, field, value, help);
    entries_.back().required = true;
  }

  /// A map of keys that are bound already, as they must be if their fields are in several structs.
  void add_section(const char* key, const Settings& section, const char* help);

  /// Sets the fields that `map` gives. An unknown or missing key is an InputError.
  void read(const Node& map, const std::string& path) const;
  Node show() const;
  SettingInfo describe() const;

 private:
  struct Entry {
    std::string key;
    const char* help;
    std::function<void(const Node&, const std::string&)> read;
    std::function<Node()> show;
    std::function<SettingInfo()> describe;
    bool required = false;
  };

  std::vector<Entry> entries_;
};

template <class T>
Settings settings_of(T& target) {
  Settings settings;
  declare(settings, target);
  return settings;
}

/// `initial` with the keys that `map` gives.
template <class T>
T read_settings(const Node& map, T initial = {}) {
  settings_of(initial).read(map, "");
  return initial;
}

/// Every setting with its value, in a form that `read_settings` takes back.
template <class T>
Node show_settings(T target) {
  return settings_of(target).show();
}

template <class T>
SettingInfo describe_settings(T initial = {}) {
  return settings_of(initial).describe();
}

}  // namespace epsim
