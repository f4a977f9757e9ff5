#include "model/checkpoint/hub.hpp"

#include <catch2/catch.hpp>
#include <nlohmann/json.hpp>

#include "io/output_file.hpp"
#include "model/models.hpp"

namespace epsim::testing {

TEST_CASE("a name on Hugging Face gives its built-in model, format and context") {
  const auto [name, model, weights, context] =
      GENERATE(table<std::string, std::string, std::string, int>(
          {{"Qwen/Qwen3-8B", "qwen3-8b", "bf16", 40960},
           {"Qwen/Qwen3-32B-AWQ", "qwen3-32b", "int4", 40960},
           {"Qwen/Qwen3-30B-A3B-Thinking-2507-FP8", "qwen3-30b-a3b-2507", "fp8", 262144},
           {"Qwen/Qwen3-235B-A22B", "qwen3-235b", "bf16", 40960},
           {"RedHatAI/Meta-Llama-3.1-8B-Instruct-quantized.w8a8", "llama-3.1-8b", "int8", 131072},
           {"meta-llama/Meta-Llama-3-8B-Instruct", "llama-3-8b", "bf16", 8192},
           {"deepseek-ai/DeepSeek-R1-0528", "deepseek-r1", "fp8", 163840},
           {"nvidia/DeepSeek-R1-0528-NVFP4-v2", "deepseek-r1", "nvfp4", 163840},
           {"zai-org/GLM-5.2", "glm-5.2", "bf16", 1048576}}));
  CAPTURE(name);
  const std::optional<ModelChoice> found = find_checkpoint(name);
  REQUIRE(found);
  const Model loaded = load_model(found.value_or(ModelChoice{}).model);
  CHECK(loaded.name == model);
  CHECK(format_of(found.value_or(ModelChoice{}).weights.value_or(loaded.formats.weights)).name ==
        weights);
  CHECK(loaded.context_limit == context);
}

TEST_CASE("a format in a name outranks a method, which tells if activations are quantised") {
  const auto [suffix, weights, is_weight_only] =
      GENERATE(table<std::string, Precision, bool>({{"GPTQ-Int8", Precision::int8, true},
                                                    {"Int8-GPTQ", Precision::int8, true},
                                                    {"FP8-W8A8", Precision::fp8, false},
                                                    {"NVFP4-AWQ", Precision::nvfp4, false},
                                                    {"W8A8", Precision::int8, false}}));
  const ModelChoice found = find_checkpoint("x/Qwen3-8B-" + suffix).value_or(ModelChoice{});
  CHECK(found.weights == weights);
  CHECK(found.is_weight_only == is_weight_only);
}

TEST_CASE("export launches the checkpoint that was named, while it is still the model") {
  const TempDir dir;
  const std::string name = GENERATE("Qwen/Qwen3-Coder-30B-A3B-Instruct", "Qwen/Qwen3-32B-AWQ");
  REQUIRE(run_epsim(
              {"init", "--launch", "vllm serve " + name, "--gpu", "h200", "--out", dir / "s.yaml"})
              .status == 0);
  const auto exported = [&](const std::string& change) {
    return run_epsim({"export", dir / "s.yaml", "--for", "vllm", "--set", change}).out;
  };
  CHECK_THAT(exported("seed=2"), Catch::Contains("vllm serve " + name));
  CHECK_THAT(exported("model=qwen3-8b"), !Catch::Contains(name));
}

TEST_CASE("a name that only begins like a built-in model's is not taken for it") {
  const std::string name = GENERATE(
      "deepseek-ai/DeepSeek-R1-Distill-Llama-70B", "microsoft/Phi-4-mini-instruct",
      "zai-org/GLM-4.5-Air", "Qwen/Qwen2.5-7B-Instruct-1M", "mistralai/Mistral-7B-Instruct-v0.1");
  CHECK_FALSE(find_checkpoint(name));
}

TEST_CASE("a scenario finds a name in the Hugging Face cache before the built-in models") {
  const TempDir dir;
  const Path repository = dir / "models--Qwen--Qwen3-8B-FP8";
  create_directories(repository / "refs");
  create_directories(repository / "snapshots/abc");
  write_file(repository / "refs/main", "abc");
  create_symlink(dir.write("blob", R"({"model_type": "llama", "hidden_size": 64, "vocab_size": 1000,
    "num_hidden_layers": 2, "num_attention_heads": 8, "intermediate_size": 128,
    "max_position_embeddings": 4096})"),
                 repository / "snapshots/abc/config.json");
  const Path scenario =
      dir.write("s.yaml", "model: Qwen/Qwen3-8B-FP8\nplatform: h100\n" + little_traffic);
  const auto check_with = [&](const Path& cache) {
    return run_program({"env", "HF_HUB_CACHE=" + cache.string(), program_path(), "check", scenario})
        .out;
  };
  CHECK_THAT(check_with(dir.path()),
             Catch::Contains("# Qwen3-8B-FP8: ") && Catch::Contains("in bf16"));
  CHECK_THAT(check_with(dir / "empty"),
             Catch::Contains("# qwen3-8b: 8.2B") && Catch::Contains("in fp8"));
  CHECK_THAT(run_epsim({"check", scenario, "--set", "model=some/Other-7B"}).err,
             Catch::Contains("hf download some/Other-7B"));
}

}  // namespace epsim::testing
