#include "instance/instance_settings.hpp"

#include "config/values.hpp"
#include "hardware/engine_rules.hpp"

namespace epsim {
namespace {

template <class T>
Value<std::optional<T>> or_auto(const Value<T>& value) {
  return values::or_word("auto", value);
}

Value<Overlap> overlap_value() {
  Value<Overlap> overlap = values::choice<Overlap>({{"true", Overlap::two_microbatches},
                                                    {"false", Overlap::none},
                                                    {"shared_expert", Overlap::shared_expert},
                                                    {"auto", Overlap::fastest}});
  // In YAML and JSON, true and false are booleans and not words.
  overlap.read = [read = overlap.read](Node node, const std::string& key, Overlap& value) {
    if (values::is_word(node, "on") || values::is_word(node, "yes")) node.text = "true";
    if (values::is_word(node, "off") || values::is_word(node, "no")) node.text = "false";
    read(node, key, value);
  };
  overlap.show = [show = overlap.show](const Overlap& value) {
    const bool on = value == Overlap::two_microbatches;
    return on || value == Overlap::none ? values::boolean().show(on) : show(value);
  };
  overlap.describe = [describe = overlap.describe](const Overlap& value) {
    SettingInfo info = describe(value);
    info.json_types.emplace_back("boolean");
    return info;
  };
  return overlap;
}

void declare_layout(Settings& settings, InstanceSettings& instance) {
  const bool is_colocated = instance.role == Role::colocated;
  const auto count = or_auto(values::integer(1, max_instance_gpus));
  settings.add("gpus", instance.gpus, count,
               is_colocated
                   ? "GPUs of one instance: whole nodes, or an even part of one. auto is a "
                     "node, or `ep` or `attention_tp` if that is more, for each stage of `pp`."
                   : "GPUs of one instance: whole nodes, or an even part of one. auto is "
                     "`ep`, or `attention_tp` if that is more, for each stage of `pp`.");
  settings.add(
      "attention_tp", instance.attention_tp, or_auto(values::integer(1, 128)),
      "GPUs that split the attention heads of the same requests, and so form one rank. 1 is "
      "DP attention, and auto is all of a stage's that `cp` leaves.");
  settings.add("ep", instance.ep, count,
               is_colocated
                   ? "The parts into which the experts are divided. With 1 every expert is "
                     "split over the GPUs, and with as many as the GPUs (auto) each is whole."
                   : "The parts into which the experts are divided. With 1 every expert is "
                     "split over the GPUs, and with as many as the GPUs (auto) each is "
                     "whole. Where `gpus` is given, the default is auto.");
  settings.add("redundant_experts", instance.redundant_experts, or_auto(values::integer(0, 8192)),
               "Extra expert slots a layer, for replicas of hot experts. auto takes the fewest "
               "that fit the EP size and are at least 1/8 of the experts.");
  settings.add("eplb_policy", instance.eplb_policy,
               values::choice<EplbPolicy>({{"auto", EplbPolicy::automatic},
                                           {"hierarchical", EplbPolicy::hierarchical},
                                           {"global", EplbPolicy::global}}),
               "hierarchical keeps each expert group on one node, and global ignores groups. auto "
               "is hierarchical where the nodes divide the groups.");
  settings.add("all_to_all", instance.all_to_all, or_auto(values::boolean()),
               "Whether tokens go only to their experts, as with DeepEP, and not to every GPU. It "
               "needs whole experts. auto follows the software profile.");
  settings.add(
      "overlap", instance.overlap, overlap_value(),
      "With an all-to-all: true runs two microbatches, one computing while the other's "
      "tokens travel. shared_expert runs one, with the shared expert during dispatch. auto "
      "takes the fastest schedule at each step, if the engine can choose so.");
  settings.add("dispatch", instance.dispatch, precision_value(),
               "Precision of tokens on their way to the experts in an all-to-all.");
  settings.add("combine", instance.combine, precision_value(),
               "Precision of the experts' outputs on their way back.");
}

void declare_splits(Settings& settings, InstanceSettings& instance) {
  settings.add("pp", instance.pp, values::integer(1, 128),
               "Pipeline stages, which divide the layers and the GPUs. `attention_tp`, `ep` and "
               "`cp` are then those of one stage.");
  settings.add("pp_layers", instance.pp_layers, or_auto(values::list_of(values::integer(1, 512))),
               "The layers of each stage. auto cuts them as the engine does.");
  settings.add("cp", instance.cp, values::integer(1, 128),
               "Context parallelism for prefill: the groups of `attention_tp` GPUs that split the "
               "tokens of the same prompts. Each holds attention's weights and all the KV.");
  settings.add("dcp", instance.dcp, values::integer(1, 128),
               "Context parallelism for decode: the GPUs among those of `attention_tp` that split "
               "each request's KV, of which they would otherwise each hold a copy.");
}

void declare_limits(Settings& settings, InstanceSettings& instance) {
  if (prefills(instance.role)) {
    settings.add("token_budget", instance.token_budget, or_auto(token_budget_value()),
                 "Most tokens in a step, as the engine takes it: for each rank, or in SGLang "
                 "divided among them. auto is `tokens_per_gpu`, or else the profile's.");
    settings.add("tokens_per_gpu", instance.tokens_per_gpu, or_auto(values::integer(1, 1 << 20)),
                 "The same limit for each GPU, over both microbatches. Give one of the two.");
  }
  constexpr PerRole<const char*> batch_help{
      {"The most prompts that hold KV memory, counted as `token_budget` is. none leaves only the "
       "engine's own limit.",
       "The most requests per GPU, beside the limit that KV memory sets. none leaves only the "
       "engine's own limit.",
       "The most requests being served, counted as `token_budget` is. auto is the profile's."}};
  settings.add(
      "max_batch", instance.max_batch,
      values::or_word(instance.role == Role::colocated ? "auto" : "none", max_batch_value()),
      batch_help[instance.role]);
  if (instance.role == Role::decode) {
    settings.add("batch_limit", instance.batch_limit, values::or_word("none", max_batch_value()),
                 "The same limit as the engine takes it: for each rank, or in SGLang divided among "
                 "them. Give one of the two.");
  }
  settings.add(
      "max_model_len", instance.max_model_len, or_auto(values::integer(2, 1 << 27)),
      instance.role == Role::prefill
          ? "The longest prompt. A longer one is rejected. auto is the model's context, or "
            "what KV memory holds."
          : "The most tokens in a request, prompt and output together. A longer one is "
            "rejected. auto is the model's context, or what KV memory holds.");
  settings.add("memory_fraction", instance.memory_fraction, or_auto(memory_fraction_value()),
               "The share of the HBM that is used, or in TensorRT-LLM of what the weights leave. "
               "auto is the profile's.");
  settings.add("kv_block", instance.kv_block, or_auto(kv_block_value()),
               "Tokens in a block of KV memory, of which a request holds whole ones. auto is the "
               "profile's. The engine raises it if the model or the GPU needs more.");
  settings.add("window_ratio", instance.window_ratio, or_auto(window_ratio_value()),
               "In SGLang, the tokens in the pool of sliding windows, over those in the KV's. auto "
               "is the profile's.");
  settings.add("state_ratio", instance.state_ratio, or_auto(state_ratio_value()),
               "In SGLang, the memory of the pool of recurrent states, over the KV's. auto is the "
               "profile's.");
  settings.add("state_slots", instance.state_slots, or_auto(max_batch_value()),
               "The states that this pool holds, divided among the ranks, in place of "
               "`state_ratio`.");
}

}  // namespace

InstanceSettings default_instance(Role role) {
  InstanceSettings instance{.role = role};
  if (role == Role::colocated) {
    instance.ep = 1;
    instance.redundant_experts = 0;
    instance.overlap = Overlap::fastest;
    return instance;
  }
  instance.attention_tp = 1;
  if (role == Role::prefill) {
    instance.ep = 32;
  } else {
    instance.ep = 144;
    instance.eplb_policy = EplbPolicy::global;
  }
  return instance;
}

void declare(Settings& settings, InstanceSettings& instance) {
  declare_layout(settings, instance);
  declare_splits(settings, instance);
  declare_limits(settings, instance);
  if (decodes(instance.role)) {
    settings.add("mtp", instance.mtp, values::record<MtpSettings>(),
                 "Speculative decoding, by default with the model's multi-token prediction layer.");
  }
}

}  // namespace epsim
