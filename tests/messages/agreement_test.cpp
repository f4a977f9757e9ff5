#include <catch2/catch.hpp>
#include <nlohmann/json.hpp>

#include "support/support.hpp"

using namespace epsim;
using Catch::Contains;

namespace {

using Words = std::vector<std::string>;

Words operator+(Words words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

/// A step on `messages`, which also reports the fast engine's time. `unit` is a scenario.
Json both_engines(const std::string& phase, const std::string& unit,
                  const Words& more = {"--flows", "bundled", "--layers", "4"}) {
  const testing::TempDir folder;
  return testing::epsim_json(Words{"step", folder.write("unit.yaml", unit), "--phase", phase,
                                   "--batch", phase == "prefill" ? "2048" : "128", "--context",
                                   "2048", "--engine", "messages"} +
                             more);
}

std::string unit_of(const std::string& phase, int ep, const std::string& load) {
  return phase + ": {ep: " + std::to_string(ep) + "}\nexperts: {load: " + load + "}\n";
}

void check_agreement(const Json& step, double tolerance) {
  CHECK(step["fast_step_ms"].get<double>() ==
        Approx(step["step_ms"].get<double>()).epsilon(tolerance));
}

double ratio(const Json& a, const Json& b, const char* field) {
  return a[field].get<double>() / b[field].get<double>();
}

const std::string exposed_decode = "decode: {ep: 16, overlap: false}\nexperts: {load: uniform}\n";

std::string with_slow(const std::string& kind, const std::string& speed) {
  return exposed_decode + "failures: {events: [{kind: " + kind +
         ", pool: decode, node: 1, gpu: 3, speed: " + speed + "}]}";
}

const std::string small_fleet = R"(
workload:
  synthetic: {rate: 60, duration: 1s, input: {mean: 1000, cv: 0.5}, output: {mean: 16, cv: 0.3}}
prefill: {ep: 16}
decode: {ep: 16}
)";

}  // namespace

TEST_CASE("the engines agree on models with one dense layer or none") {
  for (const std::string model : {"qwen3-235b", "kimi-k2"}) {
    for (const char* phase : {"prefill", "decode"})
      check_agreement(both_engines(phase, unit_of(phase, 32, "uniform") + "model: " + model), 0.03);
  }
}

TEST_CASE("the engines agree within 3% under a uniform load") {
  for (const int ep : {16, 32, 64})
    check_agreement(both_engines("prefill", unit_of("prefill", ep, "uniform")), 0.03);
  for (const int ep : {16, 72, 144})
    check_agreement(both_engines("decode", unit_of("decode", ep, "uniform")), 0.03);
}

TEST_CASE("the engines agree within 5% under skew") {
  const Words some_layers{"--flows", "bundled", "--layers", "12"};
  check_agreement(both_engines("prefill", unit_of("prefill", 32, "typical"), some_layers), 0.05);
  check_agreement(both_engines("decode", unit_of("decode", 144, "typical"), some_layers), 0.05);
}

TEST_CASE("the engines agree within 5% under a recorded load") {
  const std::string load = testing::public_data("experts/decode_in2000out100.json");
  check_agreement(both_engines("decode", unit_of("decode", 72, load), {}), 0.05);
}

TEST_CASE("the engines agree with MTP and tensor parallelism and shared NICs") {
  check_agreement(both_engines("decode",
                               "platform: h20\nsoftware: sglang-2025-05\nexperts: {load: uniform}\n"
                               "decode: {ep: 16, attention_tp: 4, mtp: {draft_tokens: 2}}"),
                  0.03);
}

TEST_CASE("bundled flows agree with pairwise ones within 5%") {
  for (const std::string phase : {"prefill", "decode"}) {
    const std::string unit = phase + ": {ep: 16, overlap: false}";
    const Json pairwise = both_engines(phase, unit, {"--flows", "pairwise", "--layers", "4"});
    CHECK(pairwise["flows"] == "pairwise");
    CHECK(ratio(both_engines(phase, unit), pairwise, "step_ms") == Approx(1).epsilon(0.05));
  }
}

TEST_CASE("halving the NICs in the platform file slows both engines alike") {
  const testing::TempDir folder;
  const auto with_nics = [&](const std::string& bandwidth) {
    const std::string file = folder / (bandwidth + ".xml");
    testing::epsim_json(
        {"platform", "--gpu", "h800", "--nodes", "2", "--nic-bandwidth", bandwidth, "--out", file});
    return both_engines("decode", exposed_decode + "platform: " + file);
  };
  const Json full = with_nics("400Gbps");
  const Json half = with_nics("200Gbps");
  CHECK(ratio(half, full, "step_ms") > 1.1);
  CHECK(ratio(half, full, "step_ms") == Approx(ratio(half, full, "fast_step_ms")).epsilon(0.01));
}

TEST_CASE("one degraded NIC slows its whole unit and heads the table") {
  const Json slow = both_engines("decode", with_slow("slow_nic", "0.25"));
  CHECK(ratio(slow, both_engines("decode", exposed_decode), "step_ms") > 1.3);
  check_agreement(slow, 0.03);
  CHECK_THAT(slow["busiest_links"][0]["link"].get<std::string>(), Contains("NIC of GPU 11"));
  CHECK(slow["busiest_links"][0]["line_rate_gb_per_s"] == 12.5);
}

TEST_CASE("one slow GPU slows its whole unit and heads the table") {
  const Json slow = both_engines("decode", with_slow("slow_gpu", "0.5"));
  const Json healthy = both_engines("decode", exposed_decode);
  CHECK(ratio(slow, healthy, "step_ms") > 1.3);
  CHECK(ratio(slow, healthy, "fast_step_ms") > 1.3);
  CHECK(slow["slowest_ranks"][0]["gpu"] == 11);
  CHECK(slow["slowest_ranks"][0]["came_last"].get<double>() >= 0.5);
}

TEST_CASE("the engines agree on a slow GPU behind prefill's barriers") {
  check_agreement(
      both_engines("prefill",
                   unit_of("prefill", 16, "uniform") +
                       "failures: {events: [{kind: slow_gpu, pool: prefill, speed: 0.5}]}"),
      0.03);
}

TEST_CASE("the engines agree within 5% on a late GPU, a slow NIC and a few requests") {
  const Words pairwise{"--flows", "pairwise", "--layers", "12"};
  check_agreement(both_engines("decode", with_slow("slow_gpu", "0.5"), pairwise), 0.05);
  for (const std::string speed : {"0.5", "0.25"}) {
    const std::string fault = "{kind: slow_nic, pool: decode, node: 1, speed: " + speed + "}";
    check_agreement(
        both_engines("decode", "decode: {ep: 16}\nfailures: {events: [" + fault + "]}", pairwise),
        0.05);
  }
  for (const std::string overlap : {"true", "false"}) {
    check_agreement(
        testing::epsim_json({"step", "deepseek-day", "--set", "decode={ep: 16}", "--set",
                             "decode.overlap=" + overlap, "--phase", "decode", "--batch", "2",
                             "--context", "4096", "--engine", "messages", "--flows", "bundled"}),
        0.05);
  }
}

TEST_CASE("an oversubscribed spine slows both engines") {
  const Json narrow = both_engines("decode", exposed_decode + "network: {oversubscription: 4}");
  CHECK(ratio(narrow, both_engines("decode", exposed_decode), "step_ms") > 1.3);
  check_agreement(narrow, 0.03);
  CHECK_THAT(narrow["busiest_links"][0]["link"].get<std::string>(), Contains("spine"));
}

TEST_CASE("a step's parts sum to it and a seed gives the same bytes") {
  const Json step = both_engines("decode", "decode: {ep: 16}");
  double total = 0;
  for (const Json& part : step["parts_ms"]) total += part.get<double>();
  CHECK(total == Approx(step["step_ms"].get<double>()));
  CHECK(step == both_engines("decode", "decode: {ep: 16}"));
  CHECK(step != both_engines("decode", "seed: 2\ndecode: {ep: 16}"));
}

TEST_CASE("a short run has the same latencies on both engines within 10%") {
  const testing::TempDir folder;
  const Words run{"run", folder.write("fleet.yaml", small_fleet)};
  const Json fast = testing::epsim_json(run);
  const Json messages = testing::epsim_json(run + Words{"--engine", "messages"});
  CHECK(messages["engine"] == "messages");
  CHECK(messages["requests"] == fast["requests"]);
  CHECK(messages["requests"]["completed"] > 30);
  for (const char* latency : {"ttft_ms", "tpot_ms"})
    CHECK(ratio(messages[latency], fast[latency], "mean") == Approx(1).epsilon(0.1));
}

TEST_CASE("a run on messages survives a loss and an end in mid-step") {
  const testing::TempDir folder;
  const Path file = folder.write("fleet.yaml", small_fleet + R"(
fleet: {run_out: 0s}
failures:
  events:
    - {kind: slow_nic, pool: prefill, speed: 0.01, at: +0.1s}
    - {kind: node_loss, pool: decode, at: +0.8s}
)");
  const Json requests = testing::epsim_json({"run", file, "--engine", "messages"})["requests"];
  CHECK(requests["unfinished"] > 0);
  CHECK(requests["arrived"] ==
        requests["completed"].get<int>() + requests["unfinished"].get<int>());
}

TEST_CASE("what would take days or could have no effect is refused") {
  const Words step{"step", "deepseek-day", "--phase", "decode", "--batch", "8", "--context", "100"};
  const std::vector<std::pair<Words, std::string>> cases{
      {{"run", "deepseek-day", "--engine", "messages"}, "too long for the messages engine"},
      {step + Words{"--engine", "messages", "--flows", "pairwise"}, "--flows bundled"},
      {step + Words{"--engine", "message"}, "messages"},
      {step + Words{"--engine", "messages", "--layers", "1"}, "--layers"},
      {step + Words{"--flows", "bundled"}, "--engine messages"},
      {step + Words{"--gpus", "0"}, "--timeline"},
      {{"run", "deepseek-day", "--window", "14:00..14:01"}, "--timeline"},
      {{"run", "deepseek-day", "--replay", "decode-9"}, "decode-8"}};
  for (const auto& refused : cases) {
    const ProcessResult result = testing::run_epsim(refused.first);
    CHECK(result.status == 2);
    CHECK_THAT(result.err, Contains(refused.second));
  }
}
