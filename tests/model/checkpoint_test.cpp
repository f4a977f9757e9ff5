#include <fmt/core.h>

#include <catch2/catch.hpp>
#include <nlohmann/json.hpp>

#include "model/models.hpp"

namespace epsim::testing {
namespace {

using Catch::Contains;

const std::string small_config = R"({"model_type": "qwen3_moe", "hidden_size": 64,
  "num_hidden_layers": 2, "num_attention_heads": 8, "num_key_value_heads": 2,
  "num_experts": 16, "num_experts_per_tok": 2, "moe_intermediate_size": 32,
  "max_position_embeddings": 4096, "vocab_size": 1000, "sliding_window": null)";

Model small_checkpoint(const std::string& more) {
  return model_from(small_config + ", " + more + "}", "small.json");
}

Model quantised(const std::string& scheme) {
  return small_checkpoint(R"("quantization_config": {)" + scheme + "}");
}

/// Without its names, the formats of parts that it lacks, and the order of its layers.
Model apart_from_order(Model model) {
  model.name.clear();
  model.formats = {.weights = model.formats.weights};
  model.vision = {};  // some configs come without their tower
  for (AttentionLayer& layer : model.attentions) layer.name.clear();
  const auto layers = model.layer_attention.begin();
  std::sort(layers, layers + model.dense_layers);
  std::sort(layers + model.dense_layers, layers + model.layers);
  return model;
}

}  // namespace

TEST_CASE("every public config of a built-in model gives that model") {
  const auto [file, own, weights] = GENERATE(table<std::string, std::string, std::string>(
      {{"models/DeepSeek-V3.json", "deepseek-v3", ""},
       {"models/DeepSeek-V3.1-NVFP4", "deepseek-v3", "nvfp4"},
       {"models/DeepSeek-V3.2.json", "deepseek-v3.2", ""},
       {"models/DeepSeek-V4-Flash.json", "deepseek-v4-flash", ""},
       {"models/DeepSeek-V4-Pro.json", "deepseek-v4-pro", ""},
       {"models/GLM-5-FP8.json", "glm-5", ""},
       {"models/GLM-5-NVFP4", "glm-5", "nvfp4"},
       {"models/Kimi-K2.json", "kimi-k2", ""},
       {"models/Kimi-K2.5.json", "kimi-k2.5", ""},
       {"models/Kimi-K2.5-NVFP4.json", "kimi-k2.5", "nvfp4"},
       {"models/Kimi-K3.json", "kimi-k3", ""},
       {"models/Llama-3.1-70B.json", "llama-3.3-70b", ""},
       {"models/Llama-4-Maverick.json", "llama-4-maverick", ""},
       {"models/MiniMax-M2.5.json", "minimax-m2.5", ""},
       {"models/MiniMax-M2.5-NVFP4", "minimax-m2.5", "nvfp4"},
       {"models/MiniMax-M3.json", "minimax-m3", ""},
       {"models/Qwen3-32B.json", "qwen3-32b", ""},
       {"models/Qwen3-235B-A22B.json", "qwen3-235b", "bf16"},
       {"models/Qwen3-235B-A22B-FP8.json", "qwen3-235b", ""},
       {"models/Qwen3.5-397B-A17B.json", "qwen3.5-397b", ""},
       {"models/Qwen3.5-397B-A17B-NVFP4", "qwen3.5-397b", "nvfp4"},
       {"models/gpt-oss-120b.json", "gpt-oss-120b", ""},
       {"checkpoints/MiniMaxAI--MiniMax-M2.7", "minimax-m2.7", ""},
       {"checkpoints/Qwen--Qwen3-VL-8B-Instruct", "qwen3-vl-8b", ""},
       {"checkpoints/Qwen--Qwen3.5-27B", "qwen3.5-27b", ""},
       {"checkpoints/google--gemma-4-26B-A4B", "gemma-4-26b-a4b", ""},
       {"checkpoints/mistralai--Mixtral-8x7B-v0.1", "mixtral-8x7b", ""},
       {"checkpoints/nvidia--Gemma-4-31B-IT-NVFP4", "gemma-4-31b", "nvfp4"},
       {"checkpoints/nvidia--NVIDIA-Nemotron-3-Nano-30B-A3B-BF16", "nemotron-3-nano", ""},
       {"checkpoints/nvidia--NVIDIA-Nemotron-3-Super-120B-A12B-FP8", "nemotron-3-super", "fp8"},
       {"checkpoints/nvidia--Qwen3.6-35B-A3B-NVFP4", "qwen3.5-35b-a3b", "nvfp4"},
       {"checkpoints/zai-org--GLM-5.2-FP8", "glm-5.2", ""},
       {"memory/models/Qwen3-0.6B", "qwen3-0.6b", ""},
       {"memory/models/Qwen3.5-9B", "qwen3.5-9b", ""},
       {"memory/models/granite-3.3-8b-instruct", "granite-3.3-8b", ""},
       {"memory/models/phi-4", "phi-4", ""},
       {"traffic/models/Llama-3.1-405B.json", "llama-3.1-405b", ""},
       {"traffic/models/Llama-3.1-8B.json", "llama-3.1-8b", ""},
       {"traffic/models/Llama-4-Scout.json", "llama-4-scout", ""},
       {"traffic/models/Mistral-Nemo.json", "mistral-nemo", ""},
       {"traffic/models/Mixtral-8x22B.json", "mixtral-8x22b", ""},
       {"traffic/models/Qwen2.5-7B.json", "qwen2.5-7b", ""},
       {"traffic/models/Qwen3-14B.json", "qwen3-14b", ""},
       {"traffic/models/Qwen3-30B-A3B.json", "qwen3-30b-a3b", ""},
       {"traffic/models/Qwen3-30B-A3B-Instruct-2507.json", "qwen3-30b-a3b-2507", ""},
       {"traffic/models/Qwen3-8B.json", "qwen3-8b", ""},
       {"traffic/models/Qwen3-Coder-480B.json", "qwen3-coder-480b", ""},
       {"traffic/models/gpt-oss-20b.json", "gpt-oss-20b", ""}}));
  CAPTURE(file);
  const Model read = load_model(public_data(file));
  const Model expected = model_from(
      fmt::format("base: {}\nname: own\n{}{}", own, weights.empty() ? "" : "weights: ", weights));
  CHECK(size_of(read).weights.value == Approx(size_of(expected).weights.value).epsilon(1e-9));
  CHECK((apart_from_order(read) == apart_from_order(expected)));
}

// Published: each model's card, for its language model without an MTP layer.
TEST_CASE("checkpoints and built-in models have their published parameters") {
  const auto [name, billions] =
      GENERATE(table<std::string, double>({{"gemma-3-27b", 27.0},     {"gemma-4-26b-a4b", 25.2},
                                           {"gemma-4-31b", 30.7},     {"glm-4.5", 355},
                                           {"glm-5.2", 744},          {"gpt-oss-20b", 20.9},
                                           {"kimi-k3", 2800},         {"llama-3.2-1b", 1.23},
                                           {"llama-3.2-3b", 3.21},    {"llama-4-maverick", 400},
                                           {"llama-4-scout", 109},    {"minimax-m3", 428},
                                           {"mistral-7b", 7.25},      {"mixtral-8x7b", 46.7},
                                           {"nemotron-3-nano", 31.6}, {"nemotron-3-super", 120.6},
                                           {"phi-4", 14.7},           {"qwen2.5-72b", 72.7},
                                           {"qwen3-1.7b", 1.7},       {"qwen3-4b", 4.0},
                                           {"qwen3-next-80b", 80},    {"qwen3.5-27b", 27},
                                           {"qwen3.5-35b-a3b", 35},   {"qwen3.5-122b", 122}}));
  CAPTURE(name);
  CHECK(size_of(built_in(name)).parameters == Approx(billions * 1e9).epsilon(0.02));
}

TEST_CASE("a config may be nested and its faults have their lines") {
  const TempDir dir;
  const auto load = [&](const std::string& text) {
    return load_model(dir.write("config.json", text));
  };
  // Two layers of two KV heads, whose size is the hidden size over the query heads.
  CHECK(cache_size(load(small_config + "}"), Precision::fp8).per_token.value == 2 * 2 * (8 + 8));
  CHECK((load("{\n\t\"model_type\":\"vision\",\n\t\"text_config\":" + small_config + "}}") ==
         load(small_config + "}")));
  CHECK_THAT(refusal([&] { load(small_config + ",\n\"n_group\": 3}"); }),
             Contains("config.json:5"));
  CHECK_THAT(refusal([&] { load(R"({"model_type": "mamba"})"); }), Contains("mamba"));
  CHECK_THAT(refusal([&] { load(R"({"model_type": "qwen3_moe"})"); }), Contains("missing"));
}

TEST_CASE("a checkpoint's precision decides whether it fits") {
  const TempDir dir;
  const auto check = [&](int width, const std::string& more, const std::string& weights = "model") {
    dir.write("config.json", R"({"model_type": "qwen3_moe", "hidden_size": 4096, "head_dim": 128,
      "num_hidden_layers": 80, "num_attention_heads": 32, "num_key_value_heads": 4,
      "num_experts": 128, "num_experts_per_tok": 8, "max_position_embeddings": 8192,
      "vocab_size": 100000, "moe_intermediate_size": )" +
                                 std::to_string(width) + more + "}");
    return run_epsim(
        {"check", "--json",
         dir.write("s.yaml", little_traffic + "model: config.json\nweights: " + weights +
                                 "\nprefill: {ep: 64}\ndecode: {ep: 8, redundant_experts: 0}")});
  };
  const auto weights_gb = [](const ProcessResult& result) {
    return Json::parse(result.out)["memory"]["decode"]["weights_gb"].get<double>();
  };
  // A GPU has 16 experts and all of attention. Embeddings and gates stay in BF16.
  const auto by_hand = [](double width, double bytes) {
    return (80 * 4096 * (16 * 3 * width + 2 * (32 + 4) * 128) * bytes +
            4096 * (2e5 + 80 * 128) * 2) /
           1e9;
  };
  const ProcessResult bf16 = check(3072, "");
  CHECK(bf16.status == 2);
  CHECK_THAT(bf16.err, Contains("104.4 GB") && Contains("`weights: fp8`"));
  CHECK(by_hand(3072, 2) == Approx(104.4).margin(0.05));
  CHECK(weights_gb(check(3072, "", "fp8")) == Approx(by_hand(3072, 1)).epsilon(0.001));
  CHECK(weights_gb(check(
            5120,
            R"(, "quantization_config": {"quant_method": "awq", "bits": 4, "group_size": 128})")) ==
        Approx(by_hand(5120, (4 + 20.0 / 128) / 8)).epsilon(0.001));
}

TEST_CASE("rope scaling stretches the length that a model was trained on") {
  const auto limit = [](const std::string& scaling) {
    return small_checkpoint(R"("rope_scaling": {)" + scaling + "}").context_limit;
  };
  CHECK(limit(R"("rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 3000)") ==
        12000);
  CHECK(limit(R"("type": "yarn", "factor": 4, "original_max_position_embeddings": 1024)") == 4096);
  CHECK(limit(R"("type": "linear", "factor": 2)") == 8192);
  CHECK(limit(R"("rope_type": "llama3", "factor": 8)") == 4096);
}

TEST_CASE("exclusions are read as names and globs and regular expressions") {
  const std::string excluded = GENERATE(
      R"("self_attn")", R"("model.layers.*.self_attn*")", R"("re:.*self_attn.*")",
      R"("language_model.model.layers.0.self_attn*", "model.language_model.layers.1.self_attn")");
  const WeightFormats formats =
      quantised(R"("quant_algo": "NVFP4", "ignore": ["gate", )" + excluded + "]").formats;
  CHECK(formats.of(WeightPart::attention).weights == Precision::bf16);
  CHECK(formats.of(WeightPart::attention_output).weights == Precision::bf16);
  CHECK(formats.of(WeightPart::experts).weights == Precision::nvfp4);
}

TEST_CASE("no regular expression among the exclusions takes long to match") {
  const auto attention = [](const std::string& pattern) {
    return quantised(R"("quant_algo": "NVFP4", "ignore": ["re:)" + pattern + "\"]")
        .formats.of(WeightPart::attention)
        .weights;
  };
  CHECK(attention("(.*)*X") == Precision::nvfp4);
  CHECK(attention("(?!.*mlp)model.layers.[0-9]{1,3}.(.*)*attn") == Precision::bf16);
  for (const char* pattern : {"((.?){200}){200}X", "(?=.*(?=.*(?=.*(?=.*X))))", R"((.*)*\\1X)"})
    CHECK_THAT(refusal([&] { attention(pattern); }),
               Contains("small.json:4") && Contains("list the modules by name"));
}

TEST_CASE("a folder's quantisation may stand beside its config") {
  const TempDir dir;
  dir.write("config.json", small_config + "}");
  CHECK(load_model(dir.path()).formats.weights == Precision::bf16);
  dir.write("hf_quant_config.json",
            R"({"quantization": {"quant_algo": "NVFP4", "kv_cache_quant_algo": "FP8"}})");
  CHECK(load_model(dir.path()).formats.weights == Precision::nvfp4);
  CHECK(load_model(dir.path()).formats.kv_cache() == Precision::fp8);
  CHECK_THAT(refusal([] { load_model(TempDir().path()); }), Contains("config.json"));
}

TEST_CASE("a resumed sweep sees that a checkpoint's folder has changed") {
  const TempDir dir;
  const TempDir out;
  dir.write("config.json", small_config + "}");
  const auto weights_gb = [&] {
    return epsim_json({"sweep", dir.write("s.yaml", "model: .\ncolocated: {gpus: 1}"), "--phase",
                       "decode", "--context", "9", "--vary", "batch=1,2", "--out",
                       out.path()})["points"][0]["memory.weights_gb"]
        .get<double>();
  };
  const double in_bf16 = weights_gb();
  dir.write("hf_quant_config.json", R"({"quantization": {"quant_algo": "FP8"}})");
  CHECK(weights_gb() < in_bf16);
}

TEST_CASE("what is not modelled is refused by name and not as a typing error") {
  const auto [keys, feature] = GENERATE(table<std::string, std::string>(
      {{R"("quantization_config": {"quant_method": "bitsandbytes"})", "bitsandbytes"},
       {R"("quantization_config": {"quant_method": "gptq", "bits": 3})", "3-bit integer"},
       {R"("layer_types": ["full_attention", "conv"])", "'conv'"},
       {R"("num_kv_shared_layers": 1)", "share another's KV"},
       {R"("hidden_size_per_layer_input": 256)", "embeddings for each layer"},
       {R"("cross_attention_layers": [1])", "cross-attention"},
       {R"("attn_type_list": [0, 1])", "lightning"},
       {R"("hybrid_override_pattern": "EM")", "an FFN with no attention"},
       {R"("torch_dtype": "float8_e4m3fn")", "float8_e4m3fn"}}));
  CHECK_THAT(refusal([&, more = keys] { small_checkpoint(more); }),
             Contains("not modelled") && Contains(feature) && !Contains("did you mean"));
}

TEST_CASE("an unknown type is read by its keys, unless one may change the answer") {
  const auto unknown = [](const std::string& more) {
    std::string text = small_config + ", " + more + "}";
    return model_from(text.replace(text.find("qwen3_moe"), 9, "brand_new"), "new.json");
  };
  const Model read = unknown(
      R"("hidden_act": "silu", "use_qk_norm": true, "tie_word_embeddings": false, "rms_norm_eps": 1e-6)");
  CHECK_FALSE(read.is_type_known);
  CHECK(unknown(R"("hidden_act": "silu")").tied_embeddings);
  CHECK(size_of(read).parameters == size_of(small_checkpoint(R"("a": 1)")).parameters);
  CHECK_THAT(refusal([&] { unknown(R"("hidden_act": "gelu")"); }), Contains("'gelu'"));
  CHECK_THAT(refusal([&] { unknown(R"("hidden_act": "silu", "zero_expert_num": 8)"); }),
             Contains("'zero_expert_num'"));
}

TEST_CASE("dense layers between those with experts are counted, however they are given") {
  const std::string keys =
      GENERATE(R"("decoder_sparse_step": 2)", R"("mlp_only_layers": [1])",
               R"("moe_layer_freq": [1, 0])", R"("mlp_layer_types": ["sparse", "dense"])");
  const Model model = small_checkpoint(keys + R"(, "intermediate_size": 100)");
  CHECK(model.dense_layers == 1);
  const double lost = 16 * (3 * 64 * 32 + 64);  // the experts and their gate
  CHECK(size_of(model).parameters ==
        size_of(small_checkpoint(R"("a": 1)")).parameters - lost + 3 * 64 * 100);
}

TEST_CASE("Mamba blocks keep a state, and need no FFN") {
  const Model model = model_from(R"({"model_type": "nemotron_h", "hybrid_override_pattern": "MM-*-",
    "hidden_size": 64, "intermediate_size": 100, "num_attention_heads": 4, "num_key_value_heads": 2,
    "mamba_num_heads": 8, "mamba_head_dim": 16, "n_groups": 2, "ssm_state_size": 32,
    "conv_kernel": 4, "max_position_embeddings": 4096, "vocab_size": 1000})",
                                 "mamba.json");
  CHECK(model.layers == 3);
  CHECK(model.bare_layers == 1);
  const double convolved = 8 * 16 + 2 * 2 * 32;
  const CacheSize cache = cache_size(model, Precision::bf16);
  CHECK(cache.per_request.value == 2 * (8 * 16 * 32 * 4 + 3 * convolved * 2));
  CHECK(cache.per_token.value == 2 * 2 * 16 * 2);
  const double mamba = 64 * (convolved + 8 * 16 + 8) + 8 * 16 * 64;
  const double attention = 64 * (64 + 2 * 32) + 64 * 64;
  CHECK(size_of(model).parameters ==
        Approx(2 * 1000 * 64 + 2 * mamba + attention + 2 * 2 * 64 * 100).epsilon(0.005));
}

TEST_CASE("mixed precision gives each part its format, and its layers' mean size") {
  const Model model = quantised(R"("quant_algo": "MIXED_PRECISION", "quantized_layers": {
    "model.layers.0.mlp.experts": {"quant_algo": "NVFP4"},
    "model.layers.1.mlp.experts": {"quant_algo": "NVFP4"},
    "model.layers.0.self_attn.q_proj": {"quant_algo": "FP8"},
    "lm_head": {"quant_algo": "FP8"}})");
  const WeightFormats& formats = model.formats;
  CHECK(formats.weights == Precision::nvfp4);
  CHECK(formats.of(WeightPart::attention).weight_size.value == Approx(1.5).epsilon(0.001));
  CHECK(formats.of(WeightPart::attention_output).weights == Precision::bf16);
  CHECK(formats.of(WeightPart::head).weights == Precision::fp8);
}

TEST_CASE("INT8 weights are multiplied in INT8 only if the activations are quantised too") {
  const auto experts = [](const std::string& scheme) {
    return quantised(scheme).formats.of(WeightPart::experts);
  };
  const MatrixFormat both = experts(R"("quant_method": "compressed-tensors", "config_groups": {"g":
    {"targets": ["Linear"], "weights": {"num_bits": 8, "type": "int"}, "input_activations": {"num_bits": 8}}})");
  CHECK(both.weight_size.value == 1);
  CHECK(both.activations == Precision::int8);
  CHECK(experts(R"("quant_method": "gptq", "bits": 8)").activations == Precision::bf16);
  CHECK(experts(R"("quant_method": "gptq", "bits": 8, "dynamic": {"-:.*experts.*": {}})").weights ==
        Precision::bf16);
}

}  // namespace epsim::testing
