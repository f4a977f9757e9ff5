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

/// The formats of the parts that the model has, and nothing of how its file came to them.
std::vector<double> formats_in_use(const Model& model) {
  const MatrixFormat experts =
      model.formats.of(model.is_dense() ? WeightPart::dense_ffn : WeightPart::experts);
  return {size_of(model).weights.value, element_size(experts.activations).value,
          experts.has_tensor_scales ? 1.0 : 0.0};
}

}  // namespace

TEST_CASE("every public config gives its built-in model or is refused by name") {
  const std::map<std::string, std::pair<std::string, std::string>> modelled{
      {"DeepSeek-V3", {"deepseek-v3", ""}},
      {"DeepSeek-V3.1-NVFP4", {"deepseek-v3", "nvfp4"}},
      {"DeepSeek-V3.2", {"deepseek-v3.2", ""}},
      {"DeepSeek-V4-Flash", {"deepseek-v4-flash", ""}},
      {"DeepSeek-V4-Pro", {"deepseek-v4-pro", ""}},
      {"GLM-5-FP8", {"glm-5", ""}},
      {"GLM-5-NVFP4", {"glm-5", "nvfp4"}},
      {"Kimi-K2", {"kimi-k2", ""}},
      {"Kimi-K2.5", {"kimi-k2.5", ""}},
      {"Kimi-K2.5-NVFP4", {"kimi-k2.5", "nvfp4"}},
      {"Llama-3.1-70B", {"llama-3.3-70b", ""}},
      {"MiniMax-M2.5", {"minimax-m2.5", ""}},
      {"MiniMax-M2.5-NVFP4", {"minimax-m2.5", "nvfp4"}},
      {"Qwen3-235B-A22B", {"qwen3-235b", "bf16"}},
      {"Qwen3-235B-A22B-FP8", {"qwen3-235b", ""}},
      {"Qwen3.5-397B-A17B", {"qwen3.5-397b", ""}},
      {"Qwen3.5-397B-A17B-NVFP4", {"qwen3.5-397b", "nvfp4"}},
      {"gpt-oss-120b", {"gpt-oss-120b", ""}}};
  const std::map<std::string, std::string> refused{{"Kimi-K3", "delta attention"},
                                                   {"MiniMax-M3", "block-sparse attention"},
                                                   {"Llama-4-Maverick", "chunked attention"}};
  std::size_t seen = 0;
  for (const Path& path : std::filesystem::directory_iterator(public_data("models"))) {
    const std::string name = is_directory(path) ? path.filename() : path.stem();
    CAPTURE(name);
    ++seen;
    if (refused.contains(name)) {
      CHECK_THAT(refusal([&] { load_model(path); }), Contains("not modelled") &&
                                                         Contains(refused.at(name)) &&
                                                         !Contains("did you mean"));
      continue;
    }
    Model model = load_model(path);
    if (name == "Qwen3-32B") {  // published, and not built in
      CHECK(size_of(model).parameters == Approx(32.8e9).epsilon(0.005));
      continue;
    }
    const auto& [own, weights] = modelled.at(name);
    const Model expected = model_from(fmt::format("base: {}\nname: {}\n{}{}", own, name,
                                                  weights.empty() ? "" : "weights: ", weights));
    CHECK(formats_in_use(model) == formats_in_use(expected));
    model.formats = expected.formats;
    CHECK((model == expected));
  }
  CHECK(seen == modelled.size() + refused.size() + 1);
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
  CHECK_THAT(refusal([&] { load(small_config + ",\n\"decoder_sparse_step\": 2}"); }),
             Contains("not modelled"));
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
       {R"("quantization_config": {"quant_method": "gptq", "bits": 8})", "8-bit integer"},
       {R"("quantization_config": {"quant_method": "fp8", "ignore": ["layers.0"]})",
        "only 1 of 2 layers"},
       {R"("layer_types": ["full_attention", "mamba"])", "mamba"},
       {R"("use_sliding_window": true)", "sliding-window"},
       {R"("attention_chunk_size": 8192)", "chunked attention"},
       {R"("mlp_only_layers": [1])", "dense layers between"},
       {R"("torch_dtype": "float8_e4m3fn")", "float8_e4m3fn"}}));
  CHECK_THAT(refusal([&, more = keys] { small_checkpoint(more); }),
             Contains("not modelled") && Contains(feature) && !Contains("did you mean"));
}

}  // namespace epsim::testing
