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

}  // namespace epsim
