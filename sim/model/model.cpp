#include "model/model.hpp"

#include <fmt/core.h>

#include <set>

#include "config/bases.hpp"
#include "config/values.hpp"
#include "config/yaml.hpp"
#include "core/text.hpp"
#include "model/checkpoint/hugging_face.hpp"

namespace epsim {
namespace {

constexpr int max_width = 1 << 20;

void check_shapes(const Model& model) {
  const Experts& experts = model.experts;
  if (model.dense_layers > model.layers || model.is_dense() != (experts.routed == 0)) {
    throw SettingError("dense_layers",
                       fmt::format("{} dense layers of {} do not go with {} routed experts",
                                   model.dense_layers, model.layers, experts.routed),
                       "for a dense model leave out both dense_layers and experts; otherwise give "
                       "fewer dense layers than layers");
  }
  const bool has_dense_ffn = model.dense_layers > model.bare_layers;
  if (model.bare_layers > 0 &&
      (model.is_dense() ? !has_dense_ffn : model.bare_layers != model.dense_layers)) {
    throw SettingError("bare_layers",
                       "the layers that have an FFN must be all dense or all with experts",
                       "give fewer than `layers`, and with experts as many as dense_layers");
  }
  if (has_dense_ffn && model.dense_width == 0) {
    throw SettingError("dense_width", "dense layers need a width", "give their FFN's inner size");
  }
  if (experts.routed % experts.groups != 0 || experts.groups_per_token > experts.groups) {
    throw SettingError("experts.groups",
                       fmt::format("a token cannot pick {} of {} equal groups of {} experts",
                                   experts.groups_per_token, experts.groups, experts.routed),
                       "the groups must divide the experts, and be no fewer than a token picks");
  }
  const int within_reach = experts.routed / experts.groups * experts.groups_per_token;
  if (experts.per_token > within_reach) {
    throw SettingError("experts.per_token",
                       fmt::format("a token cannot pick {} of the {} experts in its groups",
                                   experts.per_token, within_reach),
                       "lower per_token, or raise groups_per_token");
  }
}

/// A model as its file describes it, with layers by name.
struct Description {
  Model model;
  std::vector<std::string> first_layers;
  std::vector<std::string> layer_pattern;
  std::string mtp_attention;
};

void declare(Settings& settings, Description& description) {
  Model& model = description.model;
  settings.require("name", model.name, values::text(), "The name shown in results.");
  settings.add("model_type", model.model_type, values::text(),
               "As in its config.json, for the engines' rules.");
  settings.add("known_type", model.is_type_known, values::boolean(),
               "Whether these shapes were checked against the model's code. If not, runs say so.");
  settings.require("context_limit", model.context_limit, values::integer(2, 1 << 27),
                   "Most tokens in a request, prompt and output together.");
  settings.require("layers", model.layers, values::integer(1, 512), "Transformer layers.");
  settings.add("dense_layers", model.dense_layers, values::integer(0, 512),
               "Layers that have no experts. They are taken to come first.");
  settings.add("bare_layers", model.bare_layers, values::integer(0, 512),
               "Those of them that have no FFN at all.");
  settings.add("interleaved", model.is_interleaved, values::boolean(),
               "Whether the checkpoint has dense layers after one with experts.");
  settings.add("gated_ffn", model.gated_ffn, values::boolean(),
               "Whether FFNs and experts have three matrices, as with SwiGLU, and not two.");
  settings.add("dense_width", model.dense_width, values::integer(0, max_width),
               "Inner size of a dense FFN.");
  settings.add("mtp_layers", model.mtp_layers, values::integer(0, 16),
               "Multi-token prediction layers.");
  settings.require("hidden", model.hidden, values::integer(1, max_width), "Hidden size.");
  settings.add("residual_streams", model.residual_streams, values::integer(1, 64),
               "Residual streams, which are mixed around attention and the FFN (mHC).");
  settings.add("residual_block", model.residual_block, values::integer(0, 512),
               "With attention over residuals, the layers whose outputs are kept as one sum.");
  settings.require("vocabulary", model.vocabulary, values::integer(1, 1 << 24), "Vocabulary size.");
  settings.add("tied_embeddings", model.tied_embeddings, values::boolean(),
               "Whether the LM head is the embedding matrix.");
  declare(settings, model.formats);
  settings.require("attention", model.attentions, attention_value(), "Attention shapes.");
  settings.add("first_layers", description.first_layers, values::list_of(values::text()),
               "The attention of the first layers, by name.");
  settings.add("layer_pattern", description.layer_pattern, values::list_of(values::text()),
               "The attention of the layers after those, repeated to the last.");
  settings.add("mtp_attention", description.mtp_attention, values::text(),
               "The attention of the MTP layer, if it is not that of the last layer.");
  settings.add("experts", model.experts, values::record<Experts>(),
               "Expert shapes. A dense model has none.");
  settings.add("vision", model.vision, values::record<VisionTower>(),
               "The shapes of a vision tower, which only takes memory.");
}

int attention_named(const Model& model, const std::string& name, const std::string& key) {
  std::vector<std::string> names;
  for (const AttentionLayer& layer : model.attentions) names.push_back(lower_case(layer.name));
  const auto found = std::find(names.begin(), names.end(), lower_case(name));
  if (found == names.end())
    throw SettingError(key, "no attention is named " + in_quotes(name), suggest(name, names));
  return static_cast<int>(found - names.begin());
}

std::vector<int> attention_by_layer(const Description& description) {
  const Model& model = description.model;
  std::vector<int> kinds;
  for (const std::string& name : description.first_layers)
    kinds.push_back(attention_named(model, name, "first_layers"));
  std::vector<std::string> pattern = description.layer_pattern;
  if (pattern.empty() && model.attentions.size() == 1) pattern = {model.attentions.front().name};
  if (pattern.empty() ? std::ssize(kinds) != model.layers : std::ssize(kinds) > model.layers) {
    throw SettingError(
        "first_layers",
        fmt::format("{} layers are listed, and the model has {}", kinds.size(), model.layers),
        "list no more than it has, and give the rest as a layer_pattern");
  }
  for (std::size_t next = 0; std::ssize(kinds) < model.layers; ++next)
    kinds.push_back(attention_named(model, pattern[next % pattern.size()], "layer_pattern"));
  kinds.push_back(description.mtp_attention.empty()
                      ? kinds.back()
                      : attention_named(model, description.mtp_attention, "mtp_attention"));
  for (int index = 0; index < std::ssize(model.attentions); ++index) {
    if (std::count(kinds.begin(), kinds.end(), index) > 0) continue;
    throw SettingError(fmt::format("attention.{}", index), "no layer has this attention",
                       "give it a name of its own, and put that in layer_pattern");
  }
  return kinds;
}

Knees knees_of(const Model& model) {
  std::set<double> found;
  bool cache_grows = false;
  for (int index = 0; index < std::ssize(model.attentions); ++index) {
    const AttentionLayer& layer = model.attentions[index];
    const LayerCache cache = layer->cache({model.hidden});
    cache_grows |=
        model.layers_with(index) > 0 && cache.per_token + cache.per_window_token > Bytes{};
    for (const AttentionCore& core : layer->decode_cores({model.hidden}, 1)) {
      for (const Reach& reach : core.reach) found.insert(reach.knee);
    }
  }
  found.erase(no_knee);
  if (!cache_grows) {
    throw SettingError("attention", "a model with only recurrent states is not modelled",
                       "at least one layer must keep keys and values");
  }
  if (found.size() > Knees::most) {
    throw SettingError(
        "attention",
        fmt::format("{} different windows and top-k limits are not modelled", found.size()),
        fmt::format("use at most {} different ones", Knees::most));
  }
  Knees knees;
  for (const double knee : found) knees.at[knees.count++] = knee;
  return knees;
}

}  // namespace

int Model::layers_with(int attention) const {
  return static_cast<int>(
      std::count(layer_attention.begin(), layer_attention.end() - 1, attention));
}

bool Model::has_attention(const std::string& kind) const {
  return std::any_of(attentions.begin(), attentions.end(),
                     [&](const AttentionLayer& layer) { return layer.kind == kind; });
}

void declare(Settings& settings, Experts& experts) {
  settings.require("routed", experts.routed, values::integer(1, 4096), "Routed experts a layer.");
  settings.require("per_token", experts.per_token, values::integer(1, 64),
                   "Routed experts that a token picks.");
  settings.require("width", experts.width, values::integer(1, max_width),
                   "Inner size of one expert.");
  settings.add("shared", experts.shared, values::integer(0, 64),
               "Experts that every token goes through.");
  settings.add("shared_width", experts.shared_width, values::integer(0, max_width),
               "Inner size of each of those; 0 is that of a routed one.");
  settings.add(
      "latent", experts.latent, values::integer(0, max_width),
      "The size to which a token is projected for the routed experts; 0 is the hidden size.");
  settings.add("groups", experts.groups, values::integer(1, 32), "Groups of routed experts.");
  settings.add("groups_per_token", experts.groups_per_token, values::integer(1, 32),
               "Groups that a token may pick from.");
}

void declare(Settings& settings, EagleHead& head) {
  settings.add("width", head.width, values::integer(0, max_width),
               "Inner size of its FFN; 0 is four times the hidden size.");
  settings.add("vocabulary", head.vocabulary, values::integer(1, 1 << 24),
               "The tokens that it can draft.");
}

void declare(Settings& settings, VisionTower& tower) {
  settings.add("layers", tower.layers, values::integer(0, 512), "Transformer layers.");
  settings.add("hidden", tower.hidden, values::integer(0, max_width), "Hidden size.");
  settings.add("width", tower.width, values::integer(0, max_width), "Inner size of an FFN.");
}

Model load_model(const Path& file) {
  const Node source = is_checkpoint(file) ? describe_hugging_face_model(file)
                                          : load_with_bases(StoredFile::model, file, model_folder);
  auto description = read_settings<Description>(source);
  Model& model = description.model;
  if (source.find("experts") == nullptr && source.find("dense_layers") == nullptr)
    model.dense_layers = model.layers;
  locating(source, [&] {
    check_shapes(model);
    model.layer_attention = attention_by_layer(description);
    model.knees = knees_of(model);
  });
  return model;
}

}  // namespace epsim
