#pragma once

#include <optional>

#include "model/model.hpp"

namespace epsim {

/// What proposes the tokens that a step of speculative decoding checks.
enum class Drafting { none, mtp, eagle, model, ngram };

struct MtpSettings {
  int draft_tokens = 0;
  double acceptance = 0.85;
  // At most one of these takes the place of the MTP layer.
  std::optional<EagleHead> eagle;
  std::optional<Path> model;
  bool ngram = false;

  Drafting drafting() const;
  /// Whether weights run, and so have a KV cache, to make the drafts.
  bool runs_layers() const { return draft_tokens > 0 && !ngram; }
  /// What a decode step gives a request on average: a draft counts if all before it were accepted.
  double tokens_per_step() const;
};

void declare(Settings& settings, MtpSettings& mtp);

/// As results name it, such as "EAGLE".
const char* drafting_title(Drafting drafting);

/// The model with the layers that draft for it. Throws a SettingError, with a key such as
/// "mtp.model", if they cannot.
Model with_drafter(Model model, const MtpSettings& mtp);

}  // namespace epsim
