// What a prompt finds of a cached prefix, by each engine's rules.

#include <fmt/format.h>

#include "core/random.hpp"
#include "run/small_fleet.hpp"
#include "support/block_cache.hpp"

namespace epsim::testing {
namespace {

/// A trace in which each request has ended before the next comes. An id stands for 8 tokens.
class SerialPrompts {
 public:
  /// Its first `shared` tokens are those of text 0, and the others those of `text`.
  SerialPrompts& add(std::uint32_t shared, std::uint64_t text, std::uint32_t input,
                     int output = 1) {
    std::vector<std::uint64_t> ids(input / 8, text);
    std::fill_n(ids.begin(), shared / 8, 0);
    rows_ += fmt::format(
        R"({{"arrival_s":{},"input_tokens":{},"output_tokens":{},"block_tokens":8,"hash_ids":[{}]}})"
        "\n",
        60 * prompts.size(), input, output, fmt::join(ids, ","));
    prompts.push_back({ids, 8, input / 8 * 8});
    return *this;
  }

  Path scenario(const std::string& server) const {
    dir_.write("t.jsonl", rows_);
    return dir_.write("s.yaml", "{platform: h200, workload: {trace: t.jsonl}, " + server + "}");
  }
  std::vector<double> hits(const std::string& server) const {
    return run_with_files(scenario(server), {}).requests().at("cache_hit_tokens");
  }

  std::vector<BlockCache::Prompt> prompts;

 private:
  TempDir dir_;
  std::string rows_;
};

using Hits = std::vector<double>;

/// Three prompts that share their first `shared` tokens, and the last of them again.
Hits forks(std::uint32_t shared, const std::string& server) {
  SerialPrompts trace;
  for (const std::uint64_t text : {1, 2, 3, 3}) trace.add(shared, text, shared + 1001);
  return trace.hits(server);
}

}  // namespace

TEST_CASE("a run hits what a plain list of blocks holds") {
  Random random(GENERATE(range(0, 4)), "prompts");
  const std::uint32_t block = 16 << random.below(4);
  SerialPrompts trace;
  for (int row = 0; row < 80; ++row) {
    const std::uint32_t text = 1 + random.below(12);
    trace.add(200 * (text % 3), text, 401 + 8 * random.below(300));
  }
  const std::string server = fmt::format(
      "model: llama-3.3-70b, software: {{base: vllm, reserved_memory: 0}}, colocated: {{gpus: 2, "
      "kv_block: {}, token_budget: 1024, max_batch: 8, max_model_len: 3000, memory_fraction: "
      "0.478}}",
      block);
  const double capacity =
      epsim_json({"check", trace.scenario(server)})["memory"]["colocated"]["kv_tokens_per_rank"];
  REQUIRE(capacity < 15'000);  // of about 30,000 that there are
  BlockCache plain(block);
  Hits expected;
  for (const BlockCache::Prompt& prompt : trace.prompts) {
    expected.push_back(plain.match(prompt));
    plain.use(prompt, 1);
    // It also holds its last token, and the first of its output.
    plain.shrink_to(capacity - block * std::ceil((prompt.tokens + 2.0) / block));
    plain.use(prompt, -1);
  }
  CHECK(trace.hits(server) == expected);
}

TEST_CASE("only whole blocks hit, and drafts compute the last of them again") {
  const std::string server =
      "model: deepseek-r1, software: vllm, colocated: {gpus: 8, kv_block: 64";
  CHECK(forks(200, server + "}") == Hits{0, 192, 192, 1152});
  CHECK(forks(200, server + ", mtp: {draft_tokens: 1}}") == Hits{0, 128, 128, 1088});
}

TEST_CASE("a recurrent model hits only where its state was stored") {
  const std::string server = "model: qwen3.5-397b, weights: fp8, colocated: {gpus: 8}, software: ";
  // A fork's state is stored by the second prompt that has it.
  CHECK(forks(4000, server + "sglang") == Hits{0, 0, 4000, 5000});
  // A layer's state, 8 heads of 128 x 128 in FP32 and its convolution's, takes as much as 521
  // tokens of KV. So vLLM's blocks grow to 528 tokens.
  CHECK(forks(4000, server + "vllm") == Hits{0, 0, 7 * 528, 9 * 528});
  CHECK(forks(400, server + "vllm") == Hits{0, 0, 0, 2 * 528});
}

TEST_CASE("a windowed model hits anywhere only if the engine keeps every window") {
  const std::string server = "model: gpt-oss-120b, colocated: {gpus: 2}, software: ";
  CHECK(forks(800, server + "vllm-2026-06") == Hits{0, 800, 800, 1792});
  CHECK(forks(800, server + "vllm-2026-08") == Hits{0, 0, 800, 1792});
}

TEST_CASE("an answer is cached if a later prompt continues it, though no row names a session") {
  SerialPrompts trace;
  trace.add(0, 1, 800, 401).add(0, 1, 1300, 401).add(0, 1, 1400);
  // The last prompt is too short to hold the answer before it.
  CHECK(trace.hits("model: llama-3.3-70b, software: vllm, colocated: {gpus: 2}") ==
        Hits{0, 1200, 1296});
}

TEST_CASE("each router that follows prefixes keeps conversations with their cache") {
  const auto hit_rate = [](const std::string& balancer) {
    const TempDir dir;
    const SmallRun run = run_with_files(dir.write("s.yaml", R"(
model: llama-3.3-70b
platform: h200
software: vllm
duration: 2min
workload: {synthetic: {rate: 8, input: 400, output: 40, conversations: {turns: 8, turn_gap: 10s}}}
colocated: {gpus: 2, units: 8})"),
                                        {"colocated.balancer=" + balancer});
    check_totals_agree(run);
    return run["cache.hit_rate"] / run["cache.ideal_hit_rate"];
  };
  for (const char* const follower : {"cache_aware", "llm_d", "{policy: llm_d, exact: true}",
                                     "dynamo_kv", "sglang_cache_aware"}) {
    CAPTURE(follower);
    CHECK(hit_rate(follower) > 0.8);
  }
  for (const char* const blind : {"random", "power_of_two"}) CHECK(hit_rate(blind) < 0.7);
}

}  // namespace epsim::testing
