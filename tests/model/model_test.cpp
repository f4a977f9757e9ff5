#include <fmt/core.h>

#include <catch2/catch.hpp>
#include <nlohmann/json.hpp>

#include "config/yaml.hpp"
#include "instance/instance_settings.hpp"
#include "model/models.hpp"

namespace epsim {
namespace {

using Catch::Contains;
using testing::built_in;
using testing::model_from;
using testing::refusal;

const std::string one_b300_node =
    testing::little_traffic + "platform: b300\nsoftware: ideal\ncolocated: {gpus: 8}\n";

Layout decode_layout(const std::string& model, const std::string& unit) {
  const InstanceSettings settings =
      read_settings(parse_yaml(unit, "unit"), default_instance(Role::decode));
  return lay_out(built_in(model), {*settings.ep, *settings.attention_tp, *settings.ep}, true,
                 settings.redundant_experts, settings, 8);
}

}  // namespace

TEST_CASE("parameter counts and KV sizes match the shapes") {
  // V3 by hand: attention 187,105,280 a layer, an expert 44,040,192, a dense FFN 396,361,728.
  const double v3 = 61 * (187105280.0 + 16384) + 58 * (257 * 44040192.0 + 256 * 7168) +
                    3 * 396361728.0 + 2 * 129280 * 7168.0 + 7168;
  CHECK(size_of(built_in("deepseek-v3")).parameters == v3);
  CHECK(v3 == Approx(671.0e9).epsilon(1e-4));
  CHECK(size_of(built_in("kimi-k2")).parameters == Approx(1.026e12).epsilon(1e-3));
  CHECK(size_of(built_in("qwen3-235b")).parameters == Approx(235.1e9).epsilon(1e-3));
  CHECK(cache_size(built_in("deepseek-v3"), Precision::bf16).per_token.value == 70272);
  CHECK(cache_size(built_in("kimi-k2"), Precision::fp8).per_token.value == 35136);
  const Model grouped = built_in("qwen3-235b");
  CHECK(cache_size(grouped, Precision::bf16).per_token.value == 192512);
  CHECK(cache_size(grouped, Precision::bf16, 8).per_token.value ==
        94 * 512);  // one replicated head
  CHECK(weights_per_gpu(built_in("deepseek-v3"), decode_layout("deepseek-v3", "ep: 144")) /
            gigabyte ==
        Approx(24).margin(0.5));
}

TEST_CASE("check gives each built-in model's parameters within 1%") {
  // In billions, worked out from each model's config.json and its authors' description.
  const auto [name, total, active] =
      GENERATE(table<std::string, double, double>({{"deepseek-v4-pro", 1573.0, 48.85},
                                                   {"deepseek-v4-flash", 284.3, 13.27},
                                                   {"glm-5", 743.9, 40.8},
                                                   {"qwen3.5-397b", 396.3, 16.3},
                                                   {"minimax-m2.5", 228.7, 10.4},
                                                   {"gpt-oss-120b", 116.8, 5.13},
                                                   {"deepseek-v3.2", 671.9, 37.5},
                                                   {"kimi-k2.5", 1026.4, 31.7}}));
  CAPTURE(name);
  const Json sizes = testing::epsim_json(
      {"check", testing::TempDir().write("s.yaml", one_b300_node + "model: " + name)})["sizes"];
  CHECK(sizes["parameters"].get<double>() / 1e9 == Approx(total).epsilon(0.01));
  CHECK(sizes["active_parameters"].get<double>() / 1e9 == Approx(active).epsilon(0.01));
  // These two sizes take all but the experts as FP8, where embeddings and compressors are BF16.
  if (name.starts_with("deepseek-v4"))
    CHECK(sizes["weights_gb"].get<double>() == Approx(total > 1000 ? 848 : 154).epsilon(0.02));
}

TEST_CASE("step gives the published KV sizes at a million tokens within 3%") {
  const auto gibibytes = [](const std::string& model, const std::string& format) {
    const testing::TempDir dir;
    const Json step = testing::epsim_json(
        {"step", dir.write("s.yaml", one_b300_node + "model: " + model + "\nkv_cache: " + format),
         "--phase", "decode", "--per-rank", "--batch", "1", "--context", "1048576"});
    return step["memory"]["kv_gb"].get<double>() * gigabyte / gibibyte;
  };
  CHECK(gibibytes("deepseek-v3.2", "bf16") == Approx(83.9).epsilon(0.03));
  CHECK(gibibytes("deepseek-v4-pro", "bf16") == Approx(9.62).epsilon(0.03));
  // Published as 10%: by its entries, (30 x (584 + 68) / 4 + 31 x 584 / 128) / (61 x (656 + 132)).
  CHECK(gibibytes("deepseek-v4-pro", "fp8") / gibibytes("deepseek-v3.2", "fp8") ==
        Approx(0.1047).epsilon(0.03));
}

TEST_CASE("windows and states are held once for a request") {
  const CacheSize v4 = cache_size(built_in("deepseek-v4-pro"), Precision::fp8);
  CHECK(v4.per_request.value == Approx(61 * 128 * 584 + 18.7e6).epsilon(0.005));

  const Model qwen = built_in("qwen3.5-397b");
  const CacheSize whole = cache_size(qwen, Precision::bf16);
  CHECK(whole.per_token.value == 15 * 2 * 2 * 256 * 2);
  CHECK(whole.per_request.value == 45 * (64 * 128 * 128 * 4 + 3 * (2 * 2048 + 8192) * 2));
  // Eight GPUs split the states, but only two ways the KV heads.
  CHECK(cache_size(qwen, Precision::bf16, 8).per_request.value == whole.per_request.value / 8);
  CHECK(cache_size(qwen, Precision::bf16, 8).per_token.value == whole.per_token.value / 2);

  const Model oss = built_in("gpt-oss-120b");
  constexpr double layer = 2 * 8 * 64 * 2;
  CHECK(cache_size(oss, Precision::bf16).of(1000).value == 18 * layer * (1000 + 128));
  CHECK(cache_size(oss, Precision::bf16, 1, false, false).of(1000).value == 36 * layer * 1000);
}

TEST_CASE("each format's weights have their scales") {
  const auto bytes = [](const std::string& keys) {
    return expert_weights(model_from("base: qwen3-235b\nname: m\n" + keys)).value /
           (3 * 4096 * 1536);
  };
  CHECK(bytes("weights: bf16") == 2);
  CHECK(bytes("weights: fp8") == 1 + 4.0 / (128 * 128));
  CHECK(bytes("weights: nvfp4") == 9.0 / 16);
  CHECK(bytes("weights: mxfp4") == 17.0 / 32);
  CHECK(bytes("weights: int4") == (4 + 16.0 / 32) / 8);
  CHECK(bytes("weights: int4\nint4_group: 128\nint4_zero_points: true") == (4 + 20.0 / 128) / 8);
  CHECK(bytes("weights: nvfp4\nformats: {nvfp4: {experts: bf16}}") == 2);
  CHECK(bytes("weights: mxfp4\nformats: {nvfp4: {experts: bf16}}") == 17.0 / 32);
}

TEST_CASE("a model file's faults are refused with their cause") {
  const auto why = [](const std::string& attention, const std::string& more = "") {
    return refusal([&] {
      model_from(
          "{name: m, context_limit: 4096, layers: 4, dense_width: 64, hidden: 64, "
          "vocabulary: 100, attention: " +
          attention + ", " + more + "}");
    });
  };
  const std::string heads = "heads: 8, head_size: 8, value_size: 8";
  const std::string full = "{" + heads + ", kv_heads: 2}";
  const auto window = [&](const std::string& tokens) {
    return "{name: w" + tokens + ", kind: window, window: " + tokens + ", kv_heads: 2, " + heads +
           "}";
  };
  CHECK(why(full) == "(accepted)");
  CHECK(why("{" + heads + ", kv_heads: 2, q_rank: 0}") == "(accepted)");
  for (const std::string keys :
       {"kv_heads: 2, rope_size: 4", "kv_heads: 2, q_rank: 4", "kv_rank: 8, kv_heads: 2"})
    CHECK_THAT(why(fmt::format("{{{}, {}}}", heads, keys)),
               Contains("belongs to") && !Contains("did you mean"));
  CHECK_THAT(why("{kind: sparse, kv_rank: 8, " + heads + "}"), Contains("index_heads"));
  CHECK_THAT(why("{kind: linear, key_heads: 2, " + heads + "}"), Contains("only recurrent states"));
  CHECK_THAT(why("[" + full + ", " + window("16") + "]", "layer_pattern: [gqa]"),
             Contains("no layer has"));
  CHECK_THAT(why(full, "layer_pattern: [mla]"), Contains("no attention is named"));
  CHECK_THAT(why("[" + full + ", " + window("1") + ", " + window("2") + ", " + window("3") + "]",
                 "layer_pattern: [gqa, w1, w2, w3]"),
             Contains("3 different windows"));
}

TEST_CASE("auto redundancy is the least that fits at every size") {
  for (const char* name : {"deepseek-v3", "kimi-k2", "qwen3-235b"}) {
    const Model model = built_in(name);
    for (int ep = 8; ep <= 512; ep += 8) {
      const Layout layout = lay_out(model, {ep, 1, ep}, true, {}, {}, 8);
      CHECK(layout.slots_per_gpu * ep == model.experts.routed + layout.redundant_experts);
      CHECK(layout.redundant_experts >= model.experts.routed / 8);
      CHECK(layout.redundant_experts - ep < model.experts.routed / 8);
    }
  }
}

TEST_CASE("impossible layouts name a remedy") {
  const auto why = [](const char* model, const char* unit) {
    return refusal([&] { decode_layout(model, unit); });
  };
  CHECK_THAT(why("deepseek-v3", "{ep: 80, redundant_experts: 32}"), Contains("64 or auto"));
  CHECK_THAT(why("deepseek-v3", "ep: 36"), Contains("whole nodes"));
  CHECK_THAT(why("deepseek-v3", "attention_tp: 3"), Contains("divisor"));
  CHECK_THAT(why("deepseek-v3", "eplb_policy: hierarchical"), Contains("global"));
  CHECK_THAT(why("qwen3-235b", "overlap: shared_expert"), Contains("no shared expert"));
}

TEST_CASE("a draft counts only after those before it") {
  CHECK(decode_layout("deepseek-v3", "mtp: {draft_tokens: 3, acceptance: 0.5}")
            .mtp.tokens_per_step() == 1.875);
}

}  // namespace epsim
