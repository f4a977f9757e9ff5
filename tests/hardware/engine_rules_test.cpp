#include "hardware/engine_rules.hpp"

#include <catch2/catch.hpp>

#include "hardware/software.hpp"
#include "support/support.hpp"

namespace epsim {
namespace {

EngineRules rules_of(const std::string& profile) {
  return load_software(find_builtin_or_file(software_folder, profile)).rules;
}
Gpu gpu_named(const std::string& name) { return load_gpu(find_builtin_or_file(gpu_folder, name)); }
Model model_in(const std::string& name, Precision weights) {
  Model model = load_model(find_builtin_or_file(model_folder, name));
  model.formats.weights = weights;
  return model;
}

}  // namespace

TEST_CASE("the KV format is the one that the engine would choose") {
  using enum Precision;
  const auto [profile, model, weights, gpu, format] =
      GENERATE(table<const char*, const char*, Precision, const char*, Precision>(
          {{"vllm", "kimi-k2.5", nvfp4, "b200", fp8},  // the checkpoint has scales
           {"vllm", "kimi-k2.5", int4, "b200", bf16},
           {"trtllm", "llama-3.3-70b", fp8, "h100", fp8},
           {"sglang", "deepseek-v3.2", fp8, "b300", fp8},  // sparse attention on Blackwell
           {"sglang", "deepseek-v3.2", fp8, "h200", bf16},
           {"sglang", "deepseek-v3.2", fp8, "mi355x", bf16},
           {"vllm", "deepseek-v3.2", fp8, "b300", bf16},
           {"sglang", "deepseek-v4-flash", mxfp4, "h200", fp8},
           {"deepseek-2025-02", "deepseek-v3", nvfp4, "b200", bf16}}));
  CAPTURE(profile, model, gpu);
  CHECK(rules_of(profile).kv_format(model_in(model, weights), gpu_named(gpu)) == format);
}

TEST_CASE("an engine's limits follow the GPU's memory and its own version") {
  const auto budget = [](const char* profile, double memory) {
    return rules_of(profile).limits_on({.memory = memory * gibibyte}).token_budget;
  };
  CHECK(budget("vllm", 48) == 2048);
  CHECK(rules_of("vllm").limits_on(gpu_named("l40s")).max_batch == 256);
  CHECK(rules_of("vllm").limits_on(gpu_named("a100")).token_budget == 2048);
  CHECK(rules_of("vllm").limits_on(gpu_named("h100")).token_budget == 8192);
  CHECK(budget("vllm", 159) == 8192);
  CHECK(budget("vllm", 160) == 16384);
  CHECK(budget("vllm-2026-06", 160) == 8192);
  CHECK(budget("sglang", 24) == 2048);
  CHECK(budget("sglang", 48) == 4096);
}

TEST_CASE("FP8 blocks are kept whole in every matrix that TP splits") {
  const auto problem = [](const char* profile, const Model& model, const char* gpu,
                          Parallelism parallelism) {
    return testing::refusal([&] {
      rules_of(profile).check_layout(model, gpu_named(gpu),
                                     lay_out(model, parallelism, false, 0, {}, 8));
    });
  };
  const Model v3 = model_in("deepseek-v3", Precision::fp8);
  CHECK(problem("vllm", v3, "h200", {16, 16, 1}) == "(accepted)");  // 2,048 / 16 is one block
  CHECK_THAT(problem("vllm", v3, "h200", {32, 32, 1}), Catch::Contains("an expert's width"));
  CHECK_THAT(problem("vllm", v3, "h200", {32, 32, 32}), Catch::Contains("shared experts' width"));
  CHECK(problem("sglang", v3, "mi355x", {32, 32, 1}) == "(accepted)");
  CHECK(problem("vllm", model_in("deepseek-v3", Precision::bf16), "h200", {32, 32, 1}) ==
        "(accepted)");
}

}  // namespace epsim
