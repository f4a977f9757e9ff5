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
  int shared_width = 0;  // of each shared expert; 0 for a routed one's
  int latent = 0;        // the size to which tokens are projected for the routed ones; 0 for none

  /// The shared experts run as one FFN of this inner size.
  int all_shared_width() const { return shared * (shared_width > 0 ? shared_width : width); }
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

/// Dense layers that draft tokens in place of an MTP layer: an EAGLE head, or a small model.
struct Drafter {
  int layers = 1;
  int hidden = 0;
  int width = 0;
  bool gated_ffn = true;
  int vocabulary = 0;
  /// Those of the model that it is fed. With none it is a model of its own, and reads prompts too.
  int hidden_states = 0;
  bool has_embedding = false;  // beside its LM head
  WeightFormats formats{.weights = Precision::bf16};

  bool operator==(const Drafter&) const = default;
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
/// is all of them. The first `bare_layers` of those have no FFN at all.
struct Model {
  std::string name;
  std::string model_type;     // as in a config.json, by which an engine picks its implementation
  bool is_type_known = true;  // or else its config.json was read by its keys alone
  int context_limit = 0;
  int layers = 0;
  int dense_layers = 0;
  int bare_layers = 0;
  bool is_interleaved = false;  // the real model has them among the others, which costs the same
  int dense_width = 0;
  bool gated_ffn = true;
  int mtp_layers = 0;
  int hidden = 0;
  int residual_streams = 1;
  int residual_block = 0;  // layers whose sum is kept for later ones to attend to; 0 for none
  int vocabulary = 0;
  bool tied_embeddings = false;
  WeightFormats formats;
  std::vector<AttentionLayer> attentions;
  /// An index into `attentions` for each layer, and then for the layer that drafts.
  std::vector<int> layer_attention;
  Knees knees;
  Experts experts;
  VisionTower vision;
  std::optional<Drafter> drafter;
  std::optional<StateFormat> state_cache;  // not a key: the scenario's

  AttentionSite site(int tp, Precision kv) const { return {hidden, tp, kv, state_cache}; }
  int moe_layers() const { return layers - dense_layers; }
  bool is_dense() const { return moe_layers() == 0; }
  /// The main layers are those with experts or, in a dense model, those with an FFN.
  int first_main_layer() const { return is_dense() ? bare_layers : dense_layers; }
  int main_layers() const { return layers - first_main_layer(); }
  /// How many of the layers have that entry of `attentions`.
  int layers_with(int attention) const;
  bool has_attention(const std::string& kind) const;
  /// Whether the drafting layer has a dense FFN. An MTP layer copies the model's last layer.
  bool drafts_densely() const { return is_dense() || drafter; }
  bool has_draft_model() const { return drafter && drafter->hidden_states == 0; }
  /// The size of a token as the routed experts get it.
  int expert_hidden() const { return experts.latent > 0 ? experts.latent : hidden; }

  bool operator==(const Model&) const = default;
};

void declare(Settings& settings, Experts& experts);
void declare(Settings& settings, EagleHead& head);
void declare(Settings& settings, VisionTower& tower);

/// The matrices that lead into an FFN.
constexpr int up_matrices(bool is_gated) { return is_gated ? 2 : 1; }

/// How many hidden-size vectors the drafting layer concatenates and projects into one.
inline int draft_inputs(const Model& model) {
  return model.drafter ? model.drafter->hidden_states : 2;
}

inline constexpr const char* model_folder = "workloads/models";

/// A model's YAML description, a Hugging Face config.json, or a checkpoint's folder.
Model load_model(const Path& file);

}  // namespace epsim
