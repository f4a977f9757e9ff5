// Each kind of attention against its authors' formulas, summed token by token.

#include <catch2/catch.hpp>

#include "step/instances.hpp"
#include "step/stage_costs.hpp"

namespace epsim::testing {
namespace {

/// One layer's core attention, for a query with a context of S tokens and an FP8 cache.
struct KindOfLayer {
  const char* model;
  int layer;
  std::function<double(double)> prefill_flops;
  std::function<double(double)> decode_bytes;
};

std::vector<KindOfLayer> kinds_of_layer() {
  using std::min;
  const auto picked = [](double s) { return min(s, 128.0) + min(1024.0, s / 4); };
  const auto all = [](double s) { return min(s, 128.0) + s / 128; };
  return {
      {"minimax-m2.5", 0, [](double s) { return 4 * 48 * 128 * s; },
       [](double s) { return 2 * 8 * 128 * s; }},
      {"deepseek-v3", 5, [](double s) { return 640 * 128 * s; }, [](double s) { return 576 * s; }},
      {"gpt-oss-120b", 0, [](double s) { return 4 * 64 * 64 * min(s, 128.0); },
       [](double s) { return 2 * 8 * 64 * min(s, 128.0); }},
      {"deepseek-v3.2", 5, [](double s) { return 2 * 128 * 64 * s + 2176 * 128 * min(s, 2048.0); },
       [](double s) { return 132 * s + 656 * min(s, 2048.0); }},
      {"deepseek-v4-pro", 2,
       [=](double s) { return 4 * 512 * 128 * picked(s) + 2 * 64 * 128 * s / 4; },
       [=](double s) { return 584 * picked(s) + 68 * s / 4; }},
      {"deepseek-v4-pro", 3, [=](double s) { return 4 * 512 * 128 * all(s); },
       [=](double s) { return 584 * all(s); }},
      {"deepseek-v4-flash", 0, [](double s) { return 4 * 512 * 64 * min(s, 128.0); },
       [](double s) { return 584 * min(s, 128.0); }},
      {"minimax-m3", 5, [](double s) { return 2 * 4 * 128 * s + 4 * 64 * 128 * min(s, 2048.0); },
       [](double s) { return 128 * s + 2 * 4 * 128 * min(s, 2048.0); }},
      {"glm-5.2", 3, [](double s) { return 2176 * 64 * min(s, 2048.0); },
       [](double s) { return 656 * min(s, 2048.0); }},
      {"nemotron-3-super", 20, [](double /*s*/) { return 5.0 * 128 * 128 * 64; },
       [](double /*s*/) { return 2.0 * 128 * 128 * 64 * 4; }},
      {"qwen3.5-397b", 0, [](double /*s*/) { return 7.0 * 64 * 128 * 128; },
       [](double /*s*/) { return 2.0 * 64 * 128 * 128 * 4; }}};
}

InstanceDesign wide_design(const std::string& model, Role role, const std::string& more = "") {
  InstanceDesign design = TestInstance(role, "{ep: 16, overlap: false, " + more + "}",
                                       "load: uniform", "ideal", "b300", model)
                              .design;
  design.layout.kv = Precision::fp8;
  return design;
}

Operator core_attention(const InstanceDesign& design, int layer, const RankBatch& batch) {
  const bool has_prompts = batch.prefill.tokens > 0;
  const StageCosts costs(design,
                         execution_for(design.layout, has_prompts, !has_prompts, Overlap::none));
  Operator sum;
  for (const Operator& kernel : costs.operators(
           {.kind = StageKind::attention_core, .attention = design.model.layer_attention[layer]},
           batch)) {
    if (kernel.category != Category::attention) continue;
    sum.flops += kernel.flops;
    sum.bytes += kernel.bytes;
  }
  return sum;
}

}  // namespace

TEST_CASE("each kind of attention bends at its knee as the sum over tokens does") {
  for (const KindOfLayer& kind : kinds_of_layer()) {
    const InstanceDesign design = wide_design(kind.model, Role::decode);
    for (const int length : {1, 127, 128, 129, 2047, 2049, 4096, 4100, 20000}) {
      CAPTURE(kind.model, kind.layer, length);
      double flops = 0;
      for (int token = 1; token <= length; ++token) flops += kind.prefill_flops(token);
      CHECK(core_attention(design, kind.layer, prefill_batch(design.model, 3 * length, length))
                .flops.value == Approx(3 * flops));
      CHECK(core_attention(design, kind.layer, decode_batch(design.model, 3, length)).bytes.value ==
            Approx(3 * kind.decode_bytes(length)));
    }
  }
}

TEST_CASE("chunked attention sees all of the first chunk, and later half a chunk on average") {
  const InstanceDesign design = wide_design("llama-4-scout", Role::decode);
  for (const int length : {5000, 8192, 4 * 8192, 16 * 8192}) {
    double pairs = 0;
    for (int token = 0; token < length; ++token) pairs += token % 8192 + 1;
    CHECK(core_attention(design, 0, prefill_batch(design.model, length, length)).flops.value ==
          Approx(4 * 40 * 128 * pairs).epsilon(0.04));
  }
}

TEST_CASE("drafts share the index and a dense cache but not the picked keys") {
  const auto bytes = [](const char* model) {
    const InstanceDesign design = wide_design(model, Role::decode, "mtp: {draft_tokens: 2}");
    return core_attention(design, 5, decode_batch(design.model, 1, 10000)).bytes.value;
  };
  CHECK(bytes("deepseek-v3") == 576 * 10000);
  CHECK(bytes("deepseek-v3.2") == 132 * 10000 + 3 * 656 * 2048);
  CHECK(bytes("qwen3.5-397b") == (1 + 3) * 64 * 128 * 128 * 4);
}

TEST_CASE("V4-Pro takes about 27% of V3.2's arithmetic at a million tokens as published") {
  const auto flops = [](const char* name) {
    const InstanceDesign design = wide_design(name, Role::decode);
    double sum = 2 * size_of(design.model).active_parameters;
    for (int layer = 0; layer < design.model.layers; ++layer)
      sum += core_attention(design, layer, decode_batch(design.model, 1, 1 << 20)).flops.value;
    return sum;
  };
  CHECK(flops("deepseek-v4-pro") / flops("deepseek-v3.2") == Approx(0.27).margin(0.01));
}

TEST_CASE("an EAGLE head is one dense BF16 layer with a cache of its own") {
  const auto design = [](const std::string& mtp) {
    return TestInstance(Role::colocated, "{gpus: 1, mtp: " + mtp + "}", "load: uniform", "ideal",
                        "b300", "gpt-oss-120b");
  };
  const TestInstance plain = design("{}");
  const TestInstance eagle = design("{draft_tokens: 3, eagle: {width: 10000, vocabulary: 20000}}");
  // Attention, the FFN, the LM head, and the projection of three hidden states.
  const double weights = 2 * 2880.0 * (2 * (64 + 8) * 64 + 3 * 10000 + 20000 + 3 * 2880);
  CHECK((eagle.design.memory.weights - plain.design.memory.weights).value ==
        Approx(weights).epsilon(1e-3));
  CHECK((eagle.design.memory.cache_on_gpu.per_token - plain.design.memory.cache_on_gpu.per_token)
            .value == 2 * 8 * 64 * 2);

  // Each draft reads those weights once, and no expert's.
  StepModel model = eagle.model();
  const StepTrace trace = model.trace(eagle.load(1, 1), {}).slowest();
  const StageCosts costs(eagle.design, trace.execution);
  double read = 0;
  for (const Stage& stage : trace.stages()) {
    if (stage.draft == 0) continue;
    for (const Operator& kernel : costs.operators(stage, eagle.load(1, 1).peak))
      read += kernel.gemm.n * kernel.gemm.k * kernel.gemm.format.weight_size.value;
    CHECK(stage.kind != StageKind::experts);
  }
  CHECK(read == Approx(3 * weights));
}

}  // namespace epsim::testing
