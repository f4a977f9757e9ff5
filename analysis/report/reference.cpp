#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>
#include <map>

#include "analysis/report/schema.hpp"
#include "config/yaml.hpp"
#include "core/quantities.hpp"
#include "core/text.hpp"

namespace epsim {
namespace {

constexpr const char* reference_introduction = R"(# Scenario reference

A scenario is a YAML file. Only `workload` is required, and `epsim init` writes one to start from.
An unknown key or a value out of range is refused with its line. `epsim check FILE` prints a
scenario with every default filled in.

- **Units.** A time, size or bandwidth carries its unit, as in `60ms`, `1h30min`, `80GiB` or
  `400Gbps`. Times take {}. GB is 10⁹ bytes and GiB is 2³⁰.
  A share is `0.85` or `85%`. Prices are in dollars. A moment is a clock time (`"14:00"`) or an
  offset from the start of the run (`+2h`).
- **Paths** start from the folder of the file that names them, and on the command line or in
  `/dev/stdin` from the working folder. Built-in names, such as `h800`, work from any folder.
- **`base`** names a scenario to start from, so that a what-if holds only what it changes.
- **`--set KEY=VALUE`** overrides a key on the command line, by the dotted name in the tables below:
  `--set decode.mtp.draft_tokens=1`. `N` in a name is the position in a list, from 0. A value in
  brackets is YAML: `--set 'slo={{ttft: 5s, tpot: 50ms}}'`.
- **Editors** that support JSON Schema for YAML complete and check keys from `epsim schema`.
  `epsim init` writes that schema beside the scenario and names it in the first line.

This page is generated from the settings' declarations by
`build/epsim schema --markdown > docs/scenario.md`.
)";

constexpr const char* reference_table_head =
    "\n| Key | Default | Takes | Meaning |\n|---|---|---|---|\n";

bool is_list(const SettingInfo& info) {
  return info.children.size() == 1 && info.children[0].key.empty();
}

std::string default_text(const SettingInfo& info) {
  if (info.required) return "required";
  const Node& initial = info.initial;
  const bool is_plain_list = initial.kind == Node::Kind::list && !initial.children.empty() &&
                             initial.children[0].children.empty();
  if (is_plain_list) return fmt::format("`{}`", trimmed(to_yaml(initial)));
  return initial.text.empty() ? "" : "`" + initial.text + "`";
}

class ReferenceWriter {
 public:
  /// The table rows of a setting and of the keys inside it.
  std::string rows(const SettingInfo& info, const std::string& key) {
    const std::string inner = ReferenceWriter().inner_rows(info, "");
    if (inner.empty()) return row(info, key, "");
    const auto [first, is_new] = first_key_with_.emplace(inner, key);
    if (!is_new) return row(info, key, fmt::format(" Its keys are those of `{}`.", first->second));
    return row(info, key, "") + inner_rows(info, key);
  }

  std::string inner_rows(const SettingInfo& info, const std::string& key) {
    if (is_list(info)) return inner_rows(info.children[0], key + ".N");
    std::string text;
    for (const SettingInfo& child : info.children) {
      if (!child.is_listed_elsewhere) text += rows(child, key + "." + child.key);
    }
    return text;
  }

 private:
  static std::string row(const SettingInfo& info, const std::string& key, const std::string& more) {
    const auto cell = [](const std::string& text) {
      return boost::replace_all_copy(text, "|", "\\|");
    };
    return fmt::format("| `{}` | {} | {} | {}{} |\n", key, default_text(info), cell(info.accepts),
                       cell(info.help), more);
  }

  std::map<std::string, std::string> first_key_with_;  // by the rows of its inner keys
};

}  // namespace

std::string reference_markdown(const SettingInfo& keys) {
  ReferenceWriter writer;
  std::string top_level;
  std::string sections;
  for (const SettingInfo& info : keys.children) {
    if (info.children.empty()) {
      top_level += writer.rows(info, info.key);
    } else {
      sections += fmt::format("\n## `{}`\n\n{}\n{}{}", info.key, info.help, reference_table_head,
                              writer.inner_rows(info, info.key));
    }
  }
  return fmt::format(reference_introduction, unit_names<Seconds>()) + "\n## Top level\n" +
         reference_table_head + top_level + sections;
}

}  // namespace epsim
