#include "policy/registry.hpp"

#include "config/yaml.hpp"

namespace epsim {
namespace {

Settings own_settings(Policy& policy) {
  Settings settings;
  policy.declare_settings(settings);
  return settings;
}

Value<std::string> policy_name(const PolicyTable& table) {
  std::vector<std::string> names;
  for (const auto& entry : table) names.push_back(entry.first);
  Value<std::string> name = values::one_of(names);
  name.read = [read = name.read](const Node& node, const std::string& key, std::string& field) {
    try {
      read(node, key, field);
    } catch (const InputError& error) {
      throw InputError(node.where, error.problem,
                       error.remedy + " (a policy of your own needs --plugin FILE.so)");
    }
  };
  return name;
}

void read_choice(const PolicyTable& table, const Node& node, const std::string& key,
                 PolicyChoice& choice) {
  choice.settings.clear();
  if (node.kind != Node::Kind::map) return policy_name(table).read(node, key, choice.name);
  if (const Node* named = node.find("policy")) {
    policy_name(table).read(*named, key + ".policy", choice.name);
  } else if (!node.text.empty()) {  // --set has put keys under the name
    policy_name(table).read(scalar_under(node), key, choice.name);
  } else if (choice.name.empty()) {
    throw InputError(node.where, key + " does not name its policy",
                     "add `policy:` with one of " + policy_name(table).describe("").accepts);
  }
  const std::unique_ptr<Policy> policy = table.at(choice.name)();
  Settings settings = own_settings(*policy);
  const bool has_settings = !settings.show().children.empty();
  Settings with_name = settings;
  with_name.add("policy", choice.name, policy_name(table), "");
  with_name.read(node, key);
  if (has_settings) choice.settings = to_yaml(settings.show());
}

Node show_choice(const PolicyTable& table, const PolicyChoice& choice) {
  Node name = policy_name(table).show(choice.name);
  if (choice.settings.empty()) return name;
  Node map = own_settings(*make_policy(table, choice)).show();
  name.key = "policy";
  map.children.insert(map.children.begin(), name);
  return map;
}

SettingInfo describe_choice(const PolicyTable& table) {
  SettingInfo info = policy_name(table).describe("");
  SettingInfo name = info;
  for (const auto& [policy, make] : table) {
    for (SettingInfo& setting : own_settings(*make()).describe().children) {
      const auto same = std::ranges::find(info.children, setting.key, &SettingInfo::key);
      if (same != info.children.end() && same->help.ends_with(setting.help)) {
        same->help.insert(same->help.size() - setting.help.size() - 2, ", `" + policy + "`");
        continue;
      }
      setting.help = "Of `" + policy + "`. " + setting.help;
      info.children.push_back(std::move(setting));
    }
  }
  if (info.children.empty()) return info;
  name.key = "policy";
  name.help = "The policy that the other keys belong to.";
  info.children.insert(info.children.begin(), name);
  info.accepts += ", or keys";
  info.json_types.emplace_back("object");
  return info;
}

}  // namespace

Value<PolicyChoice> policy_value(const PolicyTable& table) {
  return {[&table](const Node& node, const std::string& key, PolicyChoice& choice) {
            read_choice(table, node, key, choice);
          },
          [&table](const PolicyChoice& choice) { return show_choice(table, choice); },
          [&table](const PolicyChoice& /*choice*/) { return describe_choice(table); }};
}

std::unique_ptr<Policy> make_policy(const PolicyTable& table, const PolicyChoice& choice) {
  std::unique_ptr<Policy> policy = table.at(choice.name)();
  if (!choice.settings.empty()) own_settings(*policy).read(parse_yaml(choice.settings, {}), "");
  return policy;
}

}  // namespace epsim
