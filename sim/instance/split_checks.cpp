#include "instance/split_checks.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace epsim {
namespace {

class SplitChecker {
 public:
  SplitChecker(const Model& model, const Gpu& gpu, const EngineRules& rules, Role role,
               const Layout& layout)
      : model_(model), gpu_(gpu), rules_(rules), role_(role), layout_(layout) {}

  void check_pipeline() const {
    if (drafts() && rules_.refuses(Refusal::pp_with_drafts))
      refuse("pp", "has no speculative decoding in a pipeline", no_drafts);
    if (layout_.mtp.drafting() == Drafting::mtp && rules_.refuses(Refusal::pp_with_mtp))
      refuse("pp", "does not run MTP in a pipeline", "set mtp.draft_tokens to 0, or use mtp.eagle");
    if (role_ == Role::decode && rules_.refuses(Refusal::pp_in_decode_pool))
      refuse("pp", "hands KV from a pipeline, but not to one", "keep pp to the prefill pool");
    if (role_ == Role::prefill && rules_.refuses(Refusal::pp_with_hybrid_handoff) &&
        cache_size(model_, layout_.kv).per_request > Bytes{}) {
      refuse("pp", "does not hand the windows or states of " + model_.name + " on from a pipeline",
             "use a colocated pool, or another engine");
    }
  }

  void check_prompt_split() const {
    const PromptSplitRules& needs = rules_.cp;
    if (!prefills(role_))
      throw SettingError("cp", "it splits prompts, and a decode pool has none", "use dcp there");
    for (const AttentionLayer& layer : model_.attentions) {
      if (std::ranges::count(needs.attention, layer.kind) == 0)
        refuse("cp", "cannot split prompts for " + layer.kind + " attention", "split them with pp");
    }
    if (layout_.pp > 1 && rules_.refuses(Refusal::cp_with_pp))
      refuse("cp", "does not split prompts in a pipeline", "set one of pp and cp to 1");
    if (drafts() && rules_.refuses(Refusal::cp_with_drafts))
      refuse("cp", "has no speculative decoding where it splits prompts", no_drafts);
    const auto require = [&](const std::vector<std::string>& kinds, bool holds, const char* what,
                             const std::string& remedy) {
      if (holds || !has_attention_among(model_, kinds)) return;
      refuse("cp", fmt::format("splits the prompts of {} only {}", model_.name, what), remedy);
    };
    const int gpus = layout_.stage_gpus();
    require(needs.within_a_node, gpus <= 8, "within eight GPUs", "give further GPUs to pp");
    require(needs.without_tp, layout_.attention_tp == 1, "without splitting its heads",
            fmt::format("set attention_tp to 1 and cp to {}", layout_.rank_gpus()));
    require(needs.without_dp, layout_.ranks() == 1, "without DP attention",
            fmt::format("make cp times attention_tp {}", gpus));
    require(needs.with_all_to_all, layout_.all_to_all || model_.is_dense(),
            "with whole experts behind an all-to-all",
            fmt::format("set ep to {}, and all_to_all to auto", gpus));
  }

  void check_kv_split() const {
    if (rules_.refuses(Refusal::dcp_outside_blackwell_decode) &&
        (role_ != Role::decode || !gpu_.is_blackwell()))
      refuse("dcp", "splits KV only in a decode pool on Blackwell", "use vllm or sglang");
    if (drafts() && gpu_.vendor == Vendor::nvidia &&
        rules_.refuses(Refusal::dcp_with_drafts_on_nvidia))
      refuse("dcp", "has no speculative decoding where it splits KV", no_drafts);
  }

 private:
  static constexpr const char* no_drafts = "set mtp.draft_tokens to 0";

  bool drafts() const { return layout_.mtp.draft_tokens > 0; }
  [[noreturn]] void refuse(const char* key, const std::string& what,
                           const std::string& remedy) const {
    throw SettingError(key, rules_.title() + " " + what, remedy);
  }

  const Model& model_;
  const Gpu& gpu_;
  const EngineRules& rules_;
  Role role_;
  const Layout& layout_;
};

}  // namespace

void check_splits(const Model& model, const Gpu& gpu, const EngineRules& rules, Role role,
                  const Layout& layout) {
  const SplitChecker checker(model, gpu, rules, role, layout);
  if (layout.pp > 1) checker.check_pipeline();
  if (layout.cp > 1) checker.check_prompt_split();
  if (layout.dcp > 1) checker.check_kv_split();
}

}  // namespace epsim
