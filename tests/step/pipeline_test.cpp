// How pp, cp and dcp divide an instance's layers, memory and time.

#include <catch2/catch.hpp>

#include "step/instances.hpp"
#include "step/passage.hpp"

namespace epsim::testing {
namespace {

TestInstance on_h200(const std::string& pool, const std::string& model = "deepseek-v3") {
  return {Role::colocated, pool, "load: uniform", "ideal", "h200", model};
}

double kv_bytes_on_gpu(const TestInstance& instance) {
  return instance.design.memory.cache_on_gpu.per_token.value;
}

/// The passage of the last of `chunks`, each of which sets out as soon as it can.
Passage last_of(int chunks, const LegTimes& legs) {
  Passage passage;
  for (int chunk = 0; chunk < chunks; ++chunk)
    passage.plan(legs, {}, chunk > 0 ? &passage : nullptr);
  return passage;
}

}  // namespace

TEST_CASE("equal chunks with free sends leave the bubble of the formula") {
  const int stages = GENERATE(2, 4, 7);
  const int chunks = GENERATE(1, 3, 40);
  LegTimes legs(step_leg(stages));
  for (int stage = 0; stage < stages; ++stage) legs[step_leg(stage)] = second;
  CHECK(1 - chunks * second / last_of(chunks, legs).end() ==
        Approx((stages - 1.0) / (stages - 1 + chunks)));
}

TEST_CASE("the slowest leg of a pipeline sets its pace") {
  const LegTimes legs{second, 3 * second, 2 * second, Seconds{}};
  CHECK(last_of(10, legs).end() == (6 + 9 * 3) * second);
  CHECK(round_of(legs, 1) == 6 * second);
  CHECK(round_of(legs, 3) == 9 * second);
}

TEST_CASE("each engine gives the spare layers to stages of its own") {
  const auto cut = [](const std::string& software, const std::string& more = "") {
    const TestInstance instance(Role::colocated, "{gpus: 32, pp: 4" + more + "}", "load: uniform",
                                software, "h200");
    std::vector<int> counts(4);
    for (int stage = 0; stage < 4; ++stage)
      counts[stage] = stage_layers(instance.design.model, instance.design.layout, stage).count;
    return counts;
  };
  CHECK(cut("vllm") == std::vector{15, 15, 16, 15});
  CHECK(cut("sglang") == std::vector{15, 15, 15, 16});
  CHECK(cut("trtllm") == std::vector{16, 15, 15, 15});
  CHECK(cut("vllm", ", pp_layers: [19, 14, 14, 14]") == std::vector{19, 14, 14, 14});
}

TEST_CASE("a GPU holds the KV of its own layers and its own tokens") {
  const double latent = 576 * 2;  // of a token in one of V3's 61 layers
  CHECK(kv_bytes_on_gpu(on_h200("{gpus: 8}")) == 61 * latent);
  CHECK(kv_bytes_on_gpu(on_h200("{gpus: 32, pp: 4}")) == 16 * latent);
  CHECK(kv_bytes_on_gpu(on_h200("{gpus: 8, cp: 8}")) == 61 * latent);
  CHECK(kv_bytes_on_gpu(on_h200("{gpus: 8, dcp: 8}")) == 61 * latent / 8);
  // TP16 holds each of Llama's 8 KV heads twice.
  const double head = 80 * 2 * 128 * 2;
  CHECK(kv_bytes_on_gpu(on_h200("{gpus: 16}", "llama-3.3-70b")) == head);
  CHECK(kv_bytes_on_gpu(on_h200("{gpus: 16, dcp: 2}", "llama-3.3-70b")) == head / 2);
}

TEST_CASE("one batch takes as long through the stages as it would on one of them") {
  const StepLoad load = on_h200("{gpus: 4}", "llama-3.3-70b").load(2048, 8192);
  StepModel whole = on_h200("{gpus: 4}", "llama-3.3-70b").model();
  StepModel staged = on_h200("{gpus: 16, pp: 4}", "llama-3.3-70b").model();
  const LegTimes legs = staged.legs(load);
  Seconds steps;
  for (int stage = 0; stage < 4; ++stage) steps += legs[step_leg(stage)];
  CHECK(steps.value == Approx(whole.time(load).value).epsilon(0.01));
  // Between the nodes, each of 4 GPUs sends its part of the hidden states and residuals through a
  // NIC of 400 Gb/s, of which the profile's kernels reach 88.8%.
  CHECK(legs[send_leg(1)].value == Approx(8192.0 * 4 * 8192 / 4 / (0.888 * 50e9)).epsilon(0.01));
  CHECK(legs[send_leg(0)] < legs[send_leg(1)] / 4);
}

}  // namespace epsim::testing
