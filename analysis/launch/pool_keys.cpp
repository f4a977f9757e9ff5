// From a pool's facts to a scenario's keys, for launch commands and for the rows of a runs file.

#include "analysis/launch/checkpoints.hpp"
#include "analysis/launch/import.hpp"
#include "core/text.hpp"

namespace epsim::launch {
namespace {

/// A name that stands for no model is kept, for the scenario to refuse with its remedy.
std::string draft_model_of(const Facts& facts) {
  std::string name = fact(facts, "draft_model");
  const std::optional<ModelChoice> found = identify_checkpoint(name);
  if (!found || found->weights.value_or(Precision::bf16) != Precision::bf16) return name;
  return name_or_path(found->model);
}

}  // namespace

std::vector<PoolKey> pool_keys(Role role, Facts facts, const Facts& usual,
                               const Software& profile) {
  std::vector<PoolKey> keys;
  const auto text = [](std::string value) {
    return Node{.kind = Node::Kind::text, .text = std::move(value)};
  };
  const auto list = [&](const std::string& items, char separator) {
    Node node{.kind = Node::Kind::list};
    for (const std::string& item : split(items, separator))
      node.children.push_back(text(std::string(trimmed(item))));
    return node;
  };
  const auto copy = [&](const std::string& name, const std::string& key = "") {
    if (facts.contains(name)) keys.push_back({key.empty() ? name : key, text(facts[name]), name});
  };
  const auto is_usual = [&](const std::string& name) {
    return fact(facts, name).empty() || facts[name] == fact(usual, name);
  };
  const auto copy_unusual = [&](const std::string& name, const std::string& key = "") {
    if (!is_usual(name)) copy(name, key);
  };

  for (const char* name : {"gpus", "attention_tp", "ep", "units"}) copy(name);
  for (const char* name : {"pp", "cp", "dcp"}) copy_unusual(name);
  if (facts.contains("pp_layers"))
    keys.push_back({"pp_layers", list(facts["pp_layers"], ','), "pp_layers"});
  const std::string exchange = fact(facts, "exchange");
  if (facts["ep"] != "1") {
    copy("redundant_experts");
    if (role == Role::decode || facts["eplb_policy"] != "auto") copy("eplb_policy");
    if (!exchange.empty())
      keys.push_back({"all_to_all", text(exchange == "none" ? "false" : "true")});
  }
  if (exchange != "none") {
    copy("overlap");
    if (fact(facts, "dispatch") != "fp8") copy("dispatch");
    if (fact(facts, "combine") != "bf16") copy("combine");
    if (!exchange.empty())
      facts["software.nvlink_all_to_all"] = exchange == "nvlink" ? "true" : "false";
  }

  const std::string drafter = facts["drafter"];
  // A prefill pool has no key for drafts, but they lower the engine's own limit there too.
  if (const std::optional<int> limit = profile.rules.max_batch_with_drafts;
      limit && role == Role::prefill && drafter != "none")
    facts.try_emplace("max_batch", std::to_string(*limit));
  if (prefills(role)) copy_unusual("token_budget");
  copy_unusual("max_batch", role == Role::decode ? "batch_limit" : "max_batch");
  for (const char* name : {"memory_fraction", "kv_block", "window_ratio", "state_ratio",
                           "state_slots", "max_model_len"})
    copy_unusual(name);
  if (decodes(role) && drafter != "none") {
    for (const char* name : {"mtp.draft_tokens", "mtp.acceptance"}) copy(name);
    if (drafter == "eagle") keys.push_back({"mtp.eagle", {.kind = Node::Kind::map}});
    if (drafter == "ngram") keys.push_back({"mtp.ngram", text("true")});
    if (drafter == "model")
      keys.push_back({"mtp.model", text(draft_model_of(facts)), "draft_model"});
  }

  const bool has_own_batching =
      role == Role::colocated && std::any_of(facts.begin(), facts.end(), [&](const auto& each) {
        return each.first.starts_with("batching.") && !is_usual(each.first);
      });
  if (role == Role::decode)
    copy_unusual("batching.preempts", "software.scheduler.batching.preempts");
  for (const std::string name : {"batching.order", chunking_facts[0], chunking_facts[1]}) {
    if (role == Role::prefill) copy_unusual(name, "software.scheduler." + name);
  }
  if (has_own_batching) copy("batching.policy");
  for (const auto& [name, value] : facts) {
    if (name.starts_with("batching.") && has_own_batching) copy(name);
    if (name.starts_with("software.")) copy_unusual(name);
  }
  if (facts.contains("kernels"))
    keys.push_back({"software.first_moe_backends", list(facts["kernels"], '+')});
  return keys;
}

}  // namespace epsim::launch
