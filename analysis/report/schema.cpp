#include "analysis/report/schema.hpp"

#include <nlohmann/json.hpp>

#include "analysis/sweep/grid.hpp"
#include "config/yaml.hpp"

namespace epsim {
namespace {

Json setting_schema(const SettingInfo& info);

Json typed_schema(const SettingInfo& info, const std::string& type) {
  Json schema = {{"type", type}};
  if (type == "integer" || type == "number") {
    if (info.minimum) schema["minimum"] = *info.minimum;
    if (info.maximum) schema["maximum"] = *info.maximum;
  } else if (type == "array") {
    if (!info.children.empty() && info.children[0].key.empty())
      schema["items"] = setting_schema(info.children[0]);
  } else if (type == "object" && !info.children.empty() && info.children[0].key == any_name) {
    schema["additionalProperties"] = setting_schema(info.children[0]);
  } else if (type == "object") {
    for (const SettingInfo& child : info.children) {
      schema["properties"][child.key] = setting_schema(child);
      if (child.required) schema["required"].push_back(child.key);
    }
    schema["additionalProperties"] = info.children.empty();
  }
  return schema;
}

Json setting_schema(const SettingInfo& info) {
  Json forms = Json::array();
  if (!info.words.empty()) forms.push_back({{"enum", info.words}});
  for (const std::string& type : info.json_types) {
    forms.push_back(typed_schema(info, type));
    // Shares and prices can also be written as 85% and $2.
    if (type == "number" && info.maximum > 0)
      forms.push_back({{"type", "string"}, {"pattern", "^([$][0-9.]+|[0-9.]+ ?%)$"}});
  }
  Json schema = forms.size() == 1 ? forms[0] : Json{{"anyOf", forms}};
  if (!info.help.empty()) {
    schema["description"] =
        info.children.empty() ? info.help + " Takes " + info.accepts + "." : info.help;
  }
  if (!info.required && !info.initial.text.empty()) schema["default"] = to_json(info.initial);
  return schema;
}

}  // namespace

SettingInfo describe_scenario_files() {
  SettingInfo keys = describe_scenario();
  SettingInfo& sweep = keys.children.emplace_back(describe_settings<SweepSettings>());
  sweep.key = "sweep";
  sweep.help = "Makes the file a sweep file, which only `epsim sweep` takes.";
  return keys;
}

Json json_schema(const SettingInfo& keys) {
  Json schema = {{"$schema", "http://json-schema.org/draft-07/schema#"},
                 {"title", "epsim scenario"}};
  schema.update(setting_schema(keys));
  return schema;
}

}  // namespace epsim
