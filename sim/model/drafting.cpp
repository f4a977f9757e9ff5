#include "model/drafting.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "config/values.hpp"
#include "config/yaml.hpp"
#include "core/text.hpp"
#include "model/checkpoint/hub.hpp"

namespace epsim {
namespace {

void add_eagle_head(Model& model, const EagleHead& head) {
  model.drafter = {.hidden = model.hidden,
                   .width = head.width > 0 ? head.width : 4 * model.hidden,
                   .vocabulary = std::min(head.vocabulary, model.vocabulary),
                   .hidden_states = 3};
  // Assumed: the head has the model's own full grouped-query attention, or else a Llama's.
  auto full = std::find_if(model.attentions.begin(), model.attentions.end(),
                           [](const AttentionLayer& layer) { return layer.kind == "gqa"; });
  if (full == model.attentions.end()) {
    const int heads = model.attentions.front()->heads();
    const std::string shapes = fmt::format(
        "{{name: eagle, heads: {}, kv_heads: {}, head_size: 128, value_size: 128, qk_norm: false}}",
        heads, std::gcd(heads, 8));
    std::vector<AttentionLayer> own;
    attention_value().read(parse_yaml(shapes, {}), "eagle", own);
    full = model.attentions.insert(full, own.front());
  }
  model.layer_attention.back() = static_cast<int>(full - model.attentions.begin());
}

void add_draft_model(Model& model, const Model& small) {
  if (!small.is_dense() || small.bare_layers > 0 || small.attentions.size() > 1 ||
      !small.has_attention("gqa")) {
    throw SettingError("mtp.model", small.name + " is not modelled as a draft model",
                       "use a dense model whose layers all have full grouped-query attention");
  }
  if (small.vocabulary != model.vocabulary) {
    throw SettingError(
        "mtp.model",
        fmt::format("{} has a vocabulary of {}, and {} one of {}", small.name,
                    with_commas(small.vocabulary), model.name, with_commas(model.vocabulary)),
        "engines need the same in both, so use a small model of the same family");
  }
  model.drafter = {.layers = small.layers,
                   .hidden = small.hidden,
                   .width = small.dense_width,
                   .gated_ffn = small.gated_ffn,
                   .vocabulary = small.vocabulary,
                   .has_embedding = !small.tied_embeddings,
                   .formats = small.formats};
  model.layer_attention.back() = static_cast<int>(model.attentions.size());
  model.attentions.push_back(small.attentions.front());
}

}  // namespace

Drafting MtpSettings::drafting() const {
  if (draft_tokens == 0) return Drafting::none;
  if (ngram) return Drafting::ngram;
  if (model) return Drafting::model;
  return eagle ? Drafting::eagle : Drafting::mtp;
}

double MtpSettings::tokens_per_step() const {
  double tokens = 1;
  for (int draft = 0; draft < draft_tokens; ++draft) tokens = 1 + acceptance * tokens;
  return tokens;
}

void declare(Settings& settings, MtpSettings& mtp) {
  settings.add("draft_tokens", mtp.draft_tokens, values::integer(0, 7),
               "Tokens drafted for each request in a step; 0 turns speculation off.");
  settings.add("acceptance", mtp.acceptance, values::fraction(),
               "Chance that a draft token is accepted, given that those before it were.");
  settings.add("eagle", mtp.eagle, values::or_word("none", values::record<EagleHead>()),
               "A separate draft head, as in EAGLE-3, in place of the model's MTP layer.");
  settings.add("model", mtp.model, values::or_word("none", model_value()),
               "A small model that drafts, in place of the MTP layer.");
  settings.add(
      "ngram", mtp.ngram, values::boolean(),
      "Whether drafts are looked up in the request's own text, in place of the MTP layer.");
}

const char* drafting_title(Drafting drafting) {
  return std::array{"", "MTP", "EAGLE", "the draft model",
                    "n-gram lookup"}[static_cast<int>(drafting)];
}

Model with_drafter(Model model, const MtpSettings& mtp) {
  if ((mtp.eagle && mtp.model) || ((mtp.eagle || mtp.model) && mtp.ngram)) {
    throw SettingError(mtp.ngram ? "mtp.ngram" : "mtp.model", "only one thing can make the drafts",
                       "keep one of eagle, model and ngram");
  }
  if (mtp.draft_tokens == 0) return model;
  if (mtp.eagle) add_eagle_head(model, *mtp.eagle);
  if (mtp.model) add_draft_model(model, load_model(*mtp.model));
  if (mtp.drafting() == Drafting::mtp && model.mtp_layers == 0) {
    throw SettingError(
        "mtp.draft_tokens", model.name + " has no MTP layer to draft tokens with",
        "set draft_tokens to 0, or add `eagle: {}`, a small `model` or `ngram: true` "
        "under mtp");
  }
  return model;
}

}  // namespace epsim
