#pragma once

#include <array>
#include <string>
#include <vector>

#include "model/attention/attention.hpp"

namespace epsim {

struct Experts {
  int routed = 0;
  int per_token = 0;
  int width = 0;
  int shared = 0;
  int groups = 1;
  int groups_per_token = 1;

  bool operator==(const Experts&) const = default;
};

/// The context lengths, in rising order, beyond which some layer's attention work stops growing:
/// its sliding windows and top-k limits. Between two knees, work is linear in the context.
struct Knees {
  static constexpr int most = 2;
  int count = 0;
  std::array<double, most> at{};

  bool operator==(const Knees&) const = default;
};
/// For each knee, the sum of min(context, knee) over a batch's queries.
using UpToKnees = std::array<double, Knees::most>;

/// A draft head in the manner of EAGLE-3, which is trained apart from the model: one dense layer in
/// BF16, fed with the hidden states of three of the model's layers.
struct EagleHead {
  int width = 0;  // of its FFN; 0 for four times the hidden size
  int vocabulary = 32000;

  bool operator==(const EagleHead&) const = default;
};

/// An image encoder. Engines load it beside the language model, though no simulated request uses
/// it.
struct VisionTower {
  int layers = 0;
  int hidden = 0;
  int width = 0;

  /// Of its layers: four attention matrices and an FFN without a gate.
  double parameters() const { return layers * (4.0 * hidden + 2.0 * width) * hidden; }
  bool operator==(const VisionTower&) const = default;
};

/// The shapes of a transformer whose first `dense_layers` have no experts. In a dense model, that
/// is all of them.
struct Model {
  std::string name;
  std::string model_type;  // as in a config.json, by which an engine picks its implementation
  int context_limit = 0;
  int layers = 0;
  int dense_layers = 0;
  int dense_width = 0;
  int mtp_layers = 0;
  int hidden = 0;
  int residual_streams = 1;
  int vocabulary = 0;
  bool tied_embeddings = false;
  WeightFormats formats;
  std::vector<AttentionLayer> attentions;
  /// An index into `attentions` for each layer, and then for the layer that drafts.
  std::vector<int> layer_attention;
  Knees knees;
  Experts experts;
  VisionTower vision;
  std::optional<EagleHead> eagle;          // drafts in place of an MTP layer
  std::optional<StateFormat> state_cache;  // not a key: the scenario's

  AttentionSite site(int tp, Precision kv) const { return {hidden, tp, kv, state_cache}; }
  int moe_layers() const { return layers - dense_layers; }
  bool is_dense() const { return moe_layers() == 0; }
  /// The main layers are those with experts or, in a dense model, all of them.
  int first_main_layer() const { return is_dense() ? 0 : dense_layers; }
  int main_layers() const { return layers - first_main_layer(); }
  /// How many of the layers have that entry of `attentions`.
  int layers_with(int attention) const;
  bool has_attention(const std::string& kind) const;
  /// Whether the drafting layer has a dense FFN. An MTP layer copies the model's last layer.
  bool drafts_densely() const { return is_dense() || eagle; }

  bool operator==(const Model&) const = default;
};

void declare(Settings& settings, Experts& experts);
void declare(Settings& settings, EagleHead& head);
void declare(Settings& settings, VisionTower& tower);

/// How many hidden-size vectors the drafting layer concatenates and projects into one.
inline int draft_inputs(const Model& model) { return model.eagle ? 3 : 2; }

/// The model with `head` as its drafting layer.
Model with_eagle_head(Model model, EagleHead head);

inline constexpr const char* model_folder = "workloads/models";

/// A model's YAML description, a Hugging Face config.json, or a checkpoint's folder.
Model load_model(const Path& file);

}  // namespace epsim
