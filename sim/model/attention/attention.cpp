#include "model/attention/attention.hpp"

#include <fmt/format.h>

#include <map>

#include "config/values.hpp"
#include "config/yaml.hpp"
#include "core/text.hpp"

namespace epsim {
namespace {

using AttentionKinds = std::map<std::string, std::function<std::shared_ptr<Attention>()>>;

AttentionKinds& registered_kinds() {
  static AttentionKinds kinds;
  return kinds;
}

Value<std::string> kind_value() { return values::one_of(attention_kinds()); }

Settings layer_settings(AttentionLayer& layer) {
  Settings settings;
  settings.add("name", layer.name, values::text(),
               "The name by which first_layers and layer_pattern refer to it.");
  settings.add("kind", layer.kind, kind_value(), "The kind of attention.");
  layer.shapes->declare_shapes(settings);
  return settings;
}

bool has_shape(const std::string& kind, const std::string& key) {
  AttentionLayer layer{.shapes = registered_kinds().at(kind)()};
  const std::vector<SettingInfo> keys = layer_settings(layer).describe().children;
  return std::any_of(keys.begin(), keys.end(),
                     [&](const SettingInfo& each) { return each.key == key; });
}

/// Refuses a key that belongs to another kind of attention, and says which kind.
void refuse_foreign_keys(const Node& shapes, const std::string& kind, const std::string& path) {
  for (const Node& child : shapes.children) {
    if (has_shape(kind, child.key)) continue;
    for (const auto& other : registered_kinds()) {
      if (!has_shape(other.first, child.key)) continue;
      throw InputError(child.where,
                       fmt::format("{}.{} belongs to {} attention, and this is {}", path, child.key,
                                   other.first, kind),
                       "remove it, or change `kind`");
    }
  }
}

AttentionLayer read_layer(const Node& shapes, const std::string& path) {
  AttentionLayer layer;
  layer.kind = shapes.find("kv_rank") != nullptr ? "mla" : "gqa";
  if (const Node* kind = shapes.find("kind")) kind_value().read(*kind, path + ".kind", layer.kind);
  layer.name = layer.kind;
  layer.shapes = registered_kinds().at(layer.kind)();
  refuse_foreign_keys(shapes, layer.kind, path);
  layer_settings(layer).read(shapes, path);
  try {
    layer->check();
  } catch (const SettingError& error) {
    throw InputError(shapes.locate(error.key),
                     fmt::format("{}.{}: {}", path, error.key, error.problem), error.remedy);
  }
  return layer;
}

Node show_layer(AttentionLayer layer) { return layer_settings(layer).show(); }

}  // namespace

std::vector<std::string> attention_kinds() {
  std::vector<std::string> names;
  for (const auto& kind : registered_kinds()) names.push_back(kind.first);
  return names;
}

bool AttentionLayer::operator==(const AttentionLayer& other) const {
  return to_yaml(show_layer(*this)) == to_yaml(show_layer(other));
}

Value<std::vector<AttentionLayer>> attention_value() {
  using Layers = std::vector<AttentionLayer>;
  return {[](const Node& node, const std::string& key, Layers& layers) {
            constexpr std::size_t most = 16;
            layers.clear();
            if (node.kind != Node::Kind::list) return layers.push_back(read_layer(node, key));
            if (node.children.empty() || node.children.size() > most) {
              throw InputError(node.where, fmt::format("{} needs 1 to {} entries", key, most),
                               "give one for each kind of layer");
            }
            for (const Node& child : node.children)
              layers.push_back(read_layer(child, fmt::format("{}.{}", key, layers.size())));
          },
          [](const Layers& layers) {
            Node list{.kind = Node::Kind::list};
            for (const AttentionLayer& layer : layers) list.children.push_back(show_layer(layer));
            return list;
          },
          [](const Layers& /*layers*/) {
            return SettingInfo{.accepts = "the shapes of one kind of attention, or a list of them",
                               .json_types = {"object", "array"}};
          }};
}

Value<int> shape_value(int least) { return values::integer(least, 16384); }

void register_attention(const char* kind, std::function<std::shared_ptr<Attention>()> make) {
  registered_kinds()[kind] = std::move(make);
}

}  // namespace epsim
