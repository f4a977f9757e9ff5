// Speculation without an MTP layer.

#include "run/small_fleet.hpp"

namespace epsim::testing {
namespace {

using Catch::Contains;

Path with_drafts(const TempDir& dir, const std::string& mtp) {
  return dir.write("s.yaml", R"(
model: qwen3-32b
platform: h200
workload: {concurrency: 1, synthetic: {requests: 20, input: 100, output: 2000}}
colocated: {gpus: 1, mtp: )" + mtp +
                                 "}");
}

}  // namespace

TEST_CASE("n-grams cost only the tokens that are verified") {
  const TempDir dir;
  const auto tpot = [&](const std::string& mtp) -> double {
    return epsim_json({"run", with_drafts(dir, mtp), "--no-advice"})["tpot_ms"]["mean"];
  };
  // One request's step is bound by the weights, so four tokens take hardly longer than one.
  CHECK(tpot("{}") / tpot("{ngram: true, draft_tokens: 3, acceptance: 0.5}") ==
        Approx(1 + 0.5 + 0.25 + 0.125).epsilon(0.04));
}

TEST_CASE("a draft model takes memory for its weights and its KV, and a pass for each draft") {
  const TempDir dir;
  const std::string small = "model: qwen3-1.7b, draft_tokens: ";
  const auto memory = [&](const std::string& mtp) {
    return epsim_json({"check", with_drafts(dir, mtp)})["memory"]["colocated"];
  };
  const Json without = memory("{ngram: true, draft_tokens: 3}");
  const Json with = memory("{" + small + "3}");
  CHECK(with["weights_gb"].get<double>() - without["weights_gb"].get<double>() ==
        Approx(2 * 1.72).epsilon(0.01));
  const auto per_token = [](const Json& of) {
    return 1e9 * of["kv_capacity_gb"].get<double>() / of["kv_tokens_per_rank"].get<double>();
  };
  CHECK(per_token(with) == Approx((64 + 28) * 8 * 256 * 2).epsilon(0.001));

  const auto step_ms = [&](const std::string& mtp) -> double {
    return epsim_json({"step", with_drafts(dir, mtp), "--phase", "decode", "--batch", "1",
                       "--context", "100"})["step_ms"];
  };
  const auto drafting = [&](const std::string& drafts) {
    return step_ms("{" + small + drafts + "}") -
           step_ms("{ngram: true, draft_tokens: " + drafts + "}");
  };
  CHECK(drafting("1") > 3.44 / 4800 * 1000);  // to read its weights
  CHECK(drafting("4") - drafting("2") == Approx(2 * (drafting("2") - drafting("1"))).epsilon(0.02));
  CHECK(drafting("2") - drafting("1") > 3.44 / 4800 * 1000);
}

TEST_CASE("a draft model's all-reduces cross the links that the model's own do") {
  const TempDir dir;
  const auto prefill_ms = [&](const std::string& mtp) -> double {
    return epsim_json({"step", with_drafts(dir, mtp), "--phase", "prefill", "--batch", "2048",
                       "--context", "2048", "--set", "platform=l40s", "--set",
                       "colocated.gpus=8"})["step_ms"];
  };
  // On PCIe such a step is nearly all all-reduces, whose bytes go with layers and hidden size.
  CHECK(prefill_ms("{model: qwen3-8b, draft_tokens: 1}") / prefill_ms("{}") ==
        Approx(1 + 36.0 * 4096 / (64 * 5120)).epsilon(0.05));
}

TEST_CASE("what cannot draft is refused with a remedy") {
  const TempDir dir;
  const auto [mtp, cause] = GENERATE(table<std::string, std::string>(
      {{"{draft_tokens: 1}", "no MTP layer"},
       {"{draft_tokens: 1, model: llama-3.2-1b}", "vocabulary"},
       {"{draft_tokens: 1, model: qwen3-30b-a3b}", "dense model"},
       {"{draft_tokens: 1, model: qwen3-0.6b, ngram: true}", "only one"}}));
  CHECK_THAT(run_epsim({"check", with_drafts(dir, mtp)}).err, Contains(cause));
}

TEST_CASE("n-grams and draft models survive a launch command of each engine") {
  const TempDir dir;
  const std::string engine = GENERATE("vllm", "sglang", "trtllm");
  const auto [mtp, key] = GENERATE(table<std::string, std::string>(
      {{"{draft_tokens: 3, ngram: true}", "ngram: true"},
       {"{draft_tokens: 3, model: qwen3-0.6b}", "model: qwen3-0.6b"}}));
  CAPTURE(engine);
  const ProcessResult script =
      run_epsim({"export", with_drafts(dir, mtp), "--for", engine, "--set", "software=" + engine});
  CAPTURE(script.out, script.err);
  REQUIRE(run_epsim({"init", "--launch", dir.write("serve.sh", script.out), "--gpu", "h200",
                     "--out", dir / "back.yaml"})
              .status == 0);
  CHECK_THAT(read_file(dir / "back.yaml"), Contains(key) && Contains("draft_tokens: 3"));
}

}  // namespace epsim::testing
