#include <fmt/format.h>

#include <catch2/catch.hpp>
#include <nlohmann/json.hpp>

#include "results/run.hpp"
#include "results/summary.hpp"
#include "support/support.hpp"

namespace epsim {
namespace {

using Overrides = std::vector<std::string>;

/// Llama on two GPUs, with a profile whose engine adds nothing.
Scenario bare_scenario(const Overrides& changes) {
  const testing::TempDir dir;
  const Path file = dir.write("bare.yaml", R"(
model: llama-3.3-70b
weights: fp8
platform: h100
software: ideal
colocated: {gpus: 2}
workload: {concurrency: 1, synthetic: {requests: 4, input: 500, output: 41}}
)");
  return load_scenario(file.string(), changes);
}

Json summary_of(const Overrides& changes, const RunOptions& options = {}) {
  return answer_from_fork(
      [&] { return summary_json(run_scenario(bare_scenario(changes), options)); });
}

double mean_ms(const Overrides& changes, const char* latency) {
  return summary_of(changes)[latency]["mean"];
}

/// The fast engine, without strides.
class StepByStep final : public Backend {
 public:
  explicit StepByStep(Platform& platform) : fast_(make_fast_backend(platform)) {}

  Seconds step(EngineClient& instance, const StepLoad& load, Seconds start) override {
    return fast_->step(instance, load, start);
  }
  void pass(EngineClient& instance, const StepLoad& load, Seconds start, const Passage* ahead,
            Passage& passage) override {
    fast_->pass(instance, load, start, ahead, passage);
  }
  Seconds transfer(KvPlace from, KvPlace to, Bytes bytes, Seconds start, EngineClient& receiver,
                   std::uint32_t ticket) override {
    return fast_->transfer(from, to, bytes, start, receiver, ticket);
  }

 private:
  std::unique_ptr<Backend> fast_;
};

Json stepwise_summary_of(const Overrides& changes) {
  return summary_of(changes, {.backend = [](Platform& platform) {
                      return std::make_unique<StepByStep>(platform);
                    }});
}

/// Long decodes of long prompts, which make strides of up to thousands of steps.
Overrides long_decodes(const std::string& traffic, Overrides more) {
  more.insert(more.begin(), {"platform=h200", "software=vllm", "colocated={gpus: 4}",
                             "workload={synthetic: {" + traffic + "}}"});
  return more;
}

}  // namespace

TEST_CASE("the front end delays a request by its latency and its tokenising, one at a time") {
  const Overrides front_end{"software.front_end={latency: 7ms, request: 1ms, prompt_token: 4us}"};
  CHECK(mean_ms(front_end, "ttft_ms") - mean_ms({}, "ttft_ms") == Approx(7 + 1 + 2).epsilon(1e-3));
  // Four at once leave it after 1, 2, 3 and 4 s, long after the one before has ended.
  const double burst =
      mean_ms({"software.front_end.request=1s", "workload.concurrency=4"}, "ttft_ms");
  CHECK(burst - mean_ms({}, "ttft_ms") == Approx(2500).epsilon(1e-3));
}

TEST_CASE("the scheduler's time adds to a step, unless it overlaps one that is longer") {
  const double on_gpus = mean_ms({}, "tpot_ms");
  CHECK(mean_ms({"software.host={step: 2ms, request: 1ms}"}, "tpot_ms") ==
        Approx(on_gpus + 3).epsilon(1e-4));
  CHECK(mean_ms({"software.host={step: 2ms, overlaps: true}"}, "tpot_ms") ==
        Approx(on_gpus).epsilon(0.005));
  CHECK(mean_ms({"software.host={step: 200ms, overlaps: true}"}, "tpot_ms") ==
        Approx(200).epsilon(0.005));
  const Overrides streamed{"software.host.chunk=4ms", "software.front_end.stream_interval=8"};
  CHECK(mean_ms(streamed, "tpot_ms") == Approx(on_gpus + 0.5).epsilon(1e-4));
}

TEST_CASE("only a step without a graph pays for its launches") {
  // A layer has 4 products, attention, 2 norms, rope, a cast, SwiGLU and 2 all-reduces.
  const double launches = 80 * 12;
  const std::string slow = "software.host.launch=1ms";
  CHECK(mean_ms({slow}, "ttft_ms") == Approx(launches).epsilon(0.01));
  CHECK(mean_ms({slow}, "tpot_ms") == Approx(mean_ms({}, "tpot_ms")).epsilon(1e-4));
  CHECK(mean_ms({slow, "software.graphs.max_batch=0"}, "tpot_ms") ==
        Approx(launches).epsilon(0.01));
  // With graphs of all but attention, a layer launches attention and one piece.
  CHECK(mean_ms({slow, "software.graphs.max_tokens=512"}, "ttft_ms") ==
        Approx(80 * 2).epsilon(0.02));
}

TEST_CASE("the host pays for a library's own code only at that library's calls") {
  const auto ttft = [](Overrides changes, const std::string& call) {
    changes.push_back("software.host." + call + "=10ms");
    return mean_ms(changes, "ttft_ms") / 10;
  };
  // Llama's FP8 has one scale a matrix, so only its 2 all-reduces a layer are such calls.
  CHECK(ttft({}, "library_call") == Approx(80 * 2).epsilon(0.01));
  CHECK(ttft({"platform=b200", "weights=nvfp4"}, "library_call") ==
        Approx(80 * (2 + 4)).epsilon(0.01));
  CHECK(ttft({}, "experts_call") == Approx(mean_ms({}, "ttft_ms") / 10));
  CHECK(ttft({"model=gpt-oss-120b", "weights=model", "software=trtllm"}, "experts_call") >= 36);
}

TEST_CASE("a prompt's way to the server holds up no other, as its tokenising does") {
  const auto added = [](const std::string& cost) {
    // Prompts of 500 tokens take 10 s each, beside which their steps are short.
    const std::string burst = "workload.concurrency=4";
    return (mean_ms({burst, "software.front_end." + cost + "=20ms"}, "ttft_ms") -
            mean_ms({burst}, "ttft_ms")) /
           10'000;
  };
  CHECK(added("token_latency") == Approx(1).epsilon(0.01));
  CHECK(added("prompt_token") == Approx((1 + 2 + 3 + 4) / 4.0).epsilon(0.01));

  // A short prompt gets there first.
  const Json mixed = summary_of(
      {"workload={concurrency: 3, synthetic: {requests: 3, output: 2, input: {values: [5000, 10, "
       "10], in_order: true}}}",
       "software.front_end.token_latency=20ms"});
  CHECK(mixed["ttft_ms"]["p50"] < 1000);
}

TEST_CASE("only an AMD GPU's kernels are slowed by their own factor") {
  const auto ratio = [](const std::string& gpu) {
    const Overrides alone{"platform=" + gpu, "colocated.gpus=1"};
    return mean_ms({alone[0], alone[1], "software.in_service.amd_kernels=1.5"}, "e2e_ms") /
           mean_ms(alone, "e2e_ms");
  };
  CHECK(ratio("mi300x") == Approx(1.5).epsilon(1e-4));
  CHECK(ratio("h200") == 1);
}

TEST_CASE("kernels that were timed on an AMD GPU are not slowed again") {
  const std::string gpu = GENERATE("mi300x", "mi325x");
  const auto e2e = [&](const std::string& factor) {
    return mean_ms({"platform=" + gpu, "colocated.gpus=1",
                    "software.gpus={mi300x: {gemm_bf16: {compute: 0.5}}, mi325x: {like: mi300x}}",
                    "software.in_service.amd_kernels=" + factor},
                   "e2e_ms");
  };
  CHECK(e2e("1.5") == e2e("1"));
}

TEST_CASE("piecewise graphs can be for plain TP only") {
  const auto saved = [](const std::string& layout) {
    const auto ttft = [&](const std::string& tokens) {
      return mean_ms({"model=gpt-oss-120b", "weights=model", layout, "software.host.launch=1ms",
                      "software.graphs={plain_tp_only: true, max_tokens: " + tokens + "}"},
                     "ttft_ms");
    };
    return ttft("0") - ttft("512");
  };
  CHECK(saved("colocated.attention_tp=2") > 100);
  CHECK(saved("colocated.attention_tp=1") == 0);
}

TEST_CASE("a busy GPU waits for the exposed share of the launches") {
  const Overrides quick{"software.host.launch=1us"};
  const Overrides exposed{quick[0], "software.host.exposed=0.5"};
  CHECK(mean_ms(exposed, "ttft_ms") - mean_ms(quick, "ttft_ms") ==
        Approx(80 * 12 * 0.001 / 2).epsilon(0.02));
  CHECK(mean_ms(exposed, "tpot_ms") == Approx(mean_ms(quick, "tpot_ms")).epsilon(1e-6));
}

TEST_CASE("only an all-reduce between nodes pays the network's ramp") {
  const auto added = [](const std::string& gpus) {
    return mean_ms({gpus, "software.in_service.network_ramp=100us"}, "tpot_ms") -
           mean_ms({gpus}, "tpot_ms");
  };
  CHECK(added("colocated.gpus=8") == 0);
  // Each of 16 GPUs sends its sixteenth of one token to the 15 others, in 160 all-reduces.
  CHECK(added("colocated.gpus=16") ==
        Approx(160 * 0.1 * std::sqrt(8192 * 2 * 15 / 16.0 / 1e6)).epsilon(0.01));
}

TEST_CASE("a norm over all heads costs one more all-reduce a layer") {
  const auto added = [](const std::string& model) {
    const auto tpot = [&](const std::string& latency) {
      return mean_ms({model, "colocated.gpus=4", "software.kernels.all_reduce.latency=" + latency},
                     "tpot_ms");
    };
    return tpot("200us") - tpot("100us");
  };
  CHECK(added("model=llama-3.3-70b") == Approx(80 * 2 * 0.1).epsilon(0.001));
  CHECK(added("model=minimax-m2.5") == Approx(62 * 3 * 0.1).epsilon(0.001));
}

TEST_CASE("fused experts take their set-up time for every expert that a GPU holds") {
  const auto added = [](const std::string& ep) {
    const auto with_setup = [&](const std::string& time) {
      return mean_ms(
          {"model=minimax-m2.5", "colocated.gpus=4", ep, "software.moe_backends=[triton]",
           "software.kernels.triton.fp8.tile_setup=" + time},
          "tpot_ms");
    };
    return with_setup("1us") - with_setup("0");
  };
  CHECK(added("colocated.ep=1") == Approx(62 * 256 * 0.001).epsilon(0.001));
  CHECK(added("colocated.ep=4") == Approx(62 * 64 * 0.001).epsilon(0.001));
}

TEST_CASE("a GPU that borrows another's kernel fits says so") {
  const auto warnings = [](const std::string& gpu, const std::string& software) {
    return summary_of({"platform=" + gpu, "software=" + software})["warnings"].dump();
  };
  using Catch::Contains;
  CHECK_THAT(warnings("h200", "deepseek-2025-02"), Contains("no kernel fit of its own"));
  CHECK_THAT(warnings("h800", "vllm"), Contains("that of h100"));
  CHECK_THAT(warnings("mi355x", "vllm"), Contains("that of gb300"));
  CHECK_THAT(warnings("h200", "vllm"), !Contains("kernel fit"));
}

TEST_CASE("graphs pad a batch to the next size that they have") {
  const Graphs graphs{.max_batch = 20, .padding = 8};
  for (const auto& [requests, size] :
       {std::pair{1, 1}, {3, 4}, {8, 8}, {9, 16}, {17, 20}, {21, 21}})
    CHECK(graphs.padded(requests) == size);
}

TEST_CASE("a busy scheduler sees a request after half its receive interval, or a step late") {
  // One long request keeps the instance decoding, and short ones come at random moments.
  const testing::TempDir dir;
  std::string rows = "timestamp,input_tokens,output_tokens\n0,10,30000\n";
  for (int request = 1; request <= 200; ++request)
    rows += fmt::format("{},10,1\n", request * 1.2 + std::fmod(request * request * 0.618034, 0.5));
  const std::string trace =
      fmt::format("workload={{trace: {}, time_unit: s}}", dir.write("t.csv", rows).string());
  const Json at_once = summary_of({trace});
  const double step = at_once["itl_ms"]["p50"];
  const auto steps_later = [&](const std::string& change) {
    return (mean_ms({trace, change}, "ttft_ms") - at_once["ttft_ms"]["mean"].get<double>()) / step;
  };
  CHECK(steps_later("software.front_end.receive_interval=11") == Approx(5).margin(0.8));
  CHECK(steps_later("software.host.overlaps=true") == Approx(1).margin(0.2));
  CHECK(steps_later("colocated.batching={policy: running_first, hold_steps: 7, hold_until: 0.9}") ==
        Approx(7).margin(0.4));
}

TEST_CASE("a hand-off adds its latency, and its transfer slows with its bandwidth") {
  const auto transfer_ms = [](const std::string& handoff) {
    return summary_of({"colocated=none", "prefill={gpus: 8, attention_tp: 8}",
                       "decode={gpus: 8, attention_tp: 8}",
                       "decode.software.handoff=" + handoff})["stages_ms"]["transfer"]
        .get<double>();
  };
  // 500 tokens of 80 x 2 x 8 x 128 BF16 values, over 8 NICs of 50 GB/s.
  const double at_line_rate = 500 * 327680 / 400e9 * 1e3;
  CHECK(transfer_ms("{latency: 30ms, bandwidth: 0.25}") - transfer_ms("{bandwidth: 1}") ==
        Approx(30 + 3 * at_line_rate).epsilon(1e-3));
}

TEST_CASE("an engine that does not preempt admits only what it can finish") {
  const Overrides tight{
      "colocated.memory_fraction=0.53",
      "workload={concurrency: 64, synthetic: {requests: 64, input: 100, output: 900}}"};
  Overrides careful = tight;
  careful.emplace_back("colocated.batching={policy: running_first, preempts: false}");
  CHECK(summary_of(tight)["incidents"]["preemptions"] > 0);
  CHECK(summary_of(careful)["incidents"]["preemptions"] == 0);
}

TEST_CASE("a closed loop sends no faster than its max_rate") {
  const Json summary =
      summary_of({"workload.max_rate=0.1", "workload.max_rate_cv=0", "workload.concurrency=4"});
  // The fourth request is made after 30 s, and then has the instance to itself.
  CHECK(summary["e2e_ms"]["mean"] == Approx(mean_ms({}, "e2e_ms")).epsilon(1e-4));
}

TEST_CASE("strides give what steps give one by one") {
  const auto traffic = [](const char* load, const char* input, const char* output) {
    return fmt::format(
        "workload={{synthetic: {{{}, input: {{between: [{}]}}, output: {{between: [{}]}}}}}}", load,
        input, output);
  };
  const Overrides changes = GENERATE_COPY(
      Overrides{"software.host.step=1ms",
                traffic("requests: 400, rate: 3", "1000, 3000", "200, 400")},
      // Sliding windows, and a scheduler that seldom looks for requests.
      Overrides{"model=gpt-oss-120b", "weights=model", "software=sglang",
                "software.front_end.receive_interval=10",
                traffic("requests: 3000, concurrency: 16", "20, 200", "100, 900")},
      // Strides of hundreds of steps, among which a balancer chooses.
      Overrides{"software=vllm", "colocated.units=4",
                traffic("requests: 600, rate: 0.1", "2000, 20000", "2000, 9000")},
      // Ranks that pause by themselves, and drafts.
      Overrides{"model=deepseek-r1", "weights=model", "platform=h200", "software=sglang",
                "colocated={gpus: 8, attention_tp: 2, mtp: {draft_tokens: 2}}",
                traffic("requests: 2000, rate: 0.3", "500, 4000", "1000, 6000")},
      // Pipelines, whose lanes stride together.
      Overrides{"software=vllm", "colocated={gpus: 8, pp: 4, units: 2}",
                traffic("requests: 1500, rate: 0.1", "2000, 20000", "2000, 6000")},
      Overrides{"software=sglang", "colocated={gpus: 4, pp: 2}",
                traffic("requests: 1500, rate: 0.1", "500, 4000", "1000, 4000")},
      Overrides{"software=trtllm", "colocated=none", "prefill={gpus: 2}",
                "decode={gpus: 2, units: 3}",
                traffic("requests: 2000, rate: 0.25", "500, 4000", "1000, 4000")});
  CAPTURE(changes);
  const Json together = summary_of(changes);
  const Json apart = stepwise_summary_of(changes);
  CHECK(together["tokens"] == apart["tokens"]);
  for (const char* figure :
       {"/ttft_ms/mean", "/tpot_ms/mean", "/tpot_ms/p90", "/e2e_ms/mean", "/itl_ms/mean",
        "/itl_ms/p50", "/itl_ms/p90", "/itl_ms/p99", "/mean_kv_length"}) {
    INFO(figure);
    CHECK(together[Json::json_pointer(figure)] ==
          Approx(apart[Json::json_pointer(figure)].get<double>()).epsilon(0.005));
  }
}

TEST_CASE("requests time out during a stride as they do between steps") {
  const Overrides waits_here =
      GENERATE(Overrides{"colocated.max_batch=4"},
               Overrides{"colocated=none", "prefill={gpus: 4, attention_tp: 4, ep: 1}",
                         "decode={gpus: 4, attention_tp: 4, ep: 1, max_batch: 1}"});
  CAPTURE(waits_here);
  Overrides changes = long_decodes("concurrency: 6, input: 30000, output: 8000", waits_here);
  changes.insert(changes.end(), {"admission.timeout=10s", "duration=30min"});
  const double timed_out = stepwise_summary_of(changes)["incidents"]["timed_out"];
  REQUIRE(timed_out > 100);
  CHECK(summary_of(changes)["incidents"]["timed_out"] == Approx(timed_out).epsilon(0.02));
}

TEST_CASE("a run that ends during a stride counts the steps before its end") {
  const Overrides changes = long_decodes(
      "requests: 2, rate: 0.02, arrival_cv: 0, input: 100000, output: 20000", {"fleet.run_out=0"});
  const double steps = stepwise_summary_of(changes)["colocated"]["steps"];
  CHECK(summary_of(changes)["colocated"]["steps"] == Approx(steps).epsilon(0.005));
}

TEST_CASE("a KV cache that comes during a stride finds the memory as it is by then") {
  // The first request grows while the second waits to be sent. Over these gaps the second goes from
  // fitting beside it to having to wait for its end.
  const auto has_to_wait = [](int gap_s, const auto& summarise) {
    const Json summary = summarise(long_decodes(
        fmt::format("requests: 2, rate: {}, arrival_cv: 0, input: 60000, output: 20000",
                    1.0 / gap_s),
        {"kv_cache=bf16", "colocated=none", "prefill={gpus: 4, attention_tp: 4, ep: 1}",
         "decode={gpus: 2, attention_tp: 2, ep: 1, memory_fraction: 0.43}"}));
    return summary["ttft_ms"]["max"] > 60'000;
  };
  int waits = 0;
  int cases = 0;
  for (int gap_s = 10; gap_s < 100; gap_s += 10, ++cases) {
    CAPTURE(gap_s);
    const bool expected = has_to_wait(gap_s, stepwise_summary_of);
    CHECK(has_to_wait(gap_s, [](const Overrides& changes) { return summary_of(changes); }) ==
          expected);
    waits += expected ? 1 : 0;
  }
  CHECK(waits > 0);
  CHECK(waits < cases);
}

}  // namespace epsim
