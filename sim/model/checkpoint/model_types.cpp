#include "model/checkpoint/model_types.hpp"

#include <algorithm>

#include "config/yaml.hpp"
#include "core/text.hpp"

namespace epsim {
namespace {

// Published: each type's configuration and model classes in Transformers, vLLM or SGLang. A type
// has the keys of every entry that names it.
constexpr const char* model_types = R"(
- types: llama mistral ministral ministral3 phi3 granite granitemoe granitemoehybrid mimo
    mimo_v2_flash qwen2 qwen2_vl qwen2_vl_text qwen2_5_vl qwen2_5_vl_text glm4 glm4_moe
    glm4_moe_lite glm4v_moe_text glm_moe_dsa deepseek_v2 deepseek_v3 deepseek_v32 gpt_oss
- {types: phi, plain_ffn: true}
- {types: kimi_k2, runs_as: deepseek_v3}
- types: deepseek_v4 deepseek_ref
  runs_as: deepseek_v4
  modules: {layers: layers, attention: attn.wq_b, attention_output: attn.wo_b, head: head,
            shared_experts: ffn.shared_experts.w2, experts: ffn.experts.0.w2}
- types: qwen3 qwen3_moe qwen3_vl_text qwen3_vl_moe_text qwen3_next qwen3_5_text qwen3_5_moe_text
    gemma3_text gemma4_text
  use_qk_norm: true
- types: qwen2_moe qwen3_next qwen3_5_moe_text
  modules: {shared_experts: mlp.shared_expert.down_proj}
- types: qwen3_next
  attn_output_gate: true
  full_attention_interval: 4
  modules: {linear_attention: linear_attn.in_proj_qkvz}
- types: mixtral phimoe minimax_m2 minimax_m3 minimax_m3_vl kimi_linear
  modules: {linear_attention: self_attn.q_proj, experts: block_sparse_moe.experts.0.w2,
            shared_experts: block_sparse_moe.shared_experts.down_proj}
- {types: minimax_m3_vl, runs_as: minimax_m3}
- {types: gemma gemma2 gemma3_text gemma4_text, tie_word_embeddings: true, head_dim: 256}
- {types: gemma2, sliding_window_pattern: 2}
- {types: gemma3_text, sliding_window_pattern: 6, sliding_window: 4096, vocab_size: 262208,
   num_attention_heads: 8, num_key_value_heads: 4, max_position_embeddings: 131072,
   fixed_context: true}
- {types: gemma4_text, modules: {shared_experts: mlp.down_proj, experts: experts.0.down_proj}}
- types: llama4_text
  n_shared_experts: 1
  no_rope_layer_interval: 4
  modules: {dense_ffn: feed_forward.down_proj, experts: feed_forward.experts.0.down_proj,
            shared_experts: feed_forward.shared_expert.down_proj}
- types: nemotron_h
  plain_ffn: true
  modules: {layers: backbone.layers, attention: mixer.q_proj, attention_output: mixer.o_proj,
            linear_attention: mixer.in_proj, dense_ffn: mixer.down_proj,
            shared_experts: mixer.shared_experts.down_proj, experts: mixer.experts.0.down_proj}
)";

}  // namespace

std::optional<Node> implied_keys(const std::string& model_type) {
  static const Node entries = parse_yaml(model_types, {});
  std::optional<Node> keys;
  for (const Node& entry : entries.children) {
    if (std::ranges::count(split(entry.find("types")->text, ' '), model_type) == 0) continue;
    if (!keys) keys = Node{.kind = Node::Kind::map};
    overlay(*keys, entry);
  }
  if (keys) erase_key(*keys, "types");
  return keys;
}

}  // namespace epsim
