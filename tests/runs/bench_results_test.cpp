#include <fmt/format.h>
#include <fmt/ranges.h>

#include <catch2/catch.hpp>
#include <nlohmann/json.hpp>

#include "analysis/runs/measured_run.hpp"
#include "config/yaml.hpp"
#include "scenario/scenario.hpp"
#include "support/support.hpp"

namespace epsim {
namespace {

using Catch::Contains;
using testing::refusal;

const std::string measured_deployment =
    "{model: llama-3.3-70b, platform: h200, software: vllm, colocated: {gpus: 2}}";

std::vector<MeasuredRun> results_in(const std::string& text,
                                    const std::vector<std::string>& overrides = {},
                                    const std::string& deployment = measured_deployment) {
  const testing::TempDir dir;
  return read_bench_results(dir.write("result.json", text), parse_yaml(deployment, "my.yaml"),
                            overrides);
}

WorkloadSettings client_of(const std::string& text,
                           const std::vector<std::string>& overrides = {}) {
  return read_scenario(results_in(text, overrides).at(0).scenario).workload;
}

Traffic traffic_in(const std::string& text) {
  return client_of(text).synthetic.value_or(Traffic{});
}

std::string vllm_result(const std::string& client) {
  return "{" + client + R"(, "num_prompts": 3, "completed": 2, "input_lens": [10, 99, 30],
      "output_lens": [5, 0, 7], "mean_ttft_ms": 20.5, "median_tpot_ms": 3.5})";
}

std::string sglang_result(const std::string& dataset) {
  return R"({"dataset_name": ")" + dataset +
         R"(", "request_rate": Infinity, "max_concurrency": 8, "completed": 16, )"
         R"("random_input_len": 100, "random_output_len": 100, "random_range_ratio": 0.8, )"
         R"("total_input_tokens": 1440, "total_output_tokens": 720, "mean_ttft_ms": 9.0})"
         "\n";
}

const std::string aiperf_metrics =
    R"("time_to_first_token": {"unit": "ms", "avg": 31, "p50": 28}, "request_count": {"avg": 60.0},
       "inter_token_latency": {"unit": "ms", "avg": 4.5}, "output_sequence_length": {"avg": 90},
       "input_sequence_length": {"avg": 550, "min": 500})";

std::string aiperf_result(const std::string& config) {
  return "{" + aiperf_metrics + R"(, "input_config": {)" + config + "}}";
}

std::string guidellm_benchmark(const std::string& settings, const std::string& more = "") {
  const auto metric = [](const char* name, const char* statistics) {
    return fmt::format(R"("{}": {{"successful": {{{}}}}})", name, statistics);
  };
  return fmt::format(
      R"({{{}, {} "metrics": {{"request_totals": {{"successful": 2, "errored": 0}}, {}}}}})",
      settings, more,
      fmt::join({metric("prompt_token_count", R"("mean": 256, "min": 250)"),
                 metric("output_token_count", R"("mean": 64, "min": 64)"),
                 metric("time_to_first_token_ms", R"("median": 40, "percentiles": {"p99": 90})"),
                 metric("time_per_output_token_ms", R"("mean": 8.5)"),
                 metric("inter_token_latency_ms", R"("mean": 8)"),
                 metric("request_latency", R"("mean": 0.5)")},
                ", "));
}

std::string guidellm_report(const std::string& strategy, const std::string& data = "{}",
                            const std::string& more = "") {
  return fmt::format(R"({{"config": {{"spec": {{"data": [{}]}}}}, "benchmarks": [{}]}})", data,
                     guidellm_benchmark(R"("config": {"strategy": {)" + strategy + "}}", more));
}

std::string inference_perf_stage(const std::string& load, const std::string& prompts = "") {
  return R"({"load_summary": {"count": 30, )" + load + R"(}, "successes": {"count": 30, )" +
         prompts + R"( "prompt_len": {"mean": 400, "min": 300}, "output_len": {"mean": 50},
      "latency": {"time_to_first_token": {"mean": 0.125, "p90": 0.25},
                  "normalized_time_per_output_token": {"mean": 0.02},
                  "time_per_output_token": {"median": 0.0125}}}, "failures": {"count": 0}})";
}

}  // namespace

TEST_CASE("GuideLLM's report gives a run for each benchmark, with TPOT as others define it") {
  const std::string streams = guidellm_report(R"("type_": "concurrent", "streams": 12)");
  const RunFigures measured = results_in(streams).at(0).measured;
  CHECK(measured[measure_of(Latency::tpot, Statistic::mean)] == 8);
  CHECK(measured[measure_of(Latency::ttft, Statistic::p99)] == 90);
  CHECK(measured[measure_of(Latency::e2e, Statistic::mean)] == 500);
  CHECK(client_of(streams).concurrency == 12);
  CHECK(traffic_in(streams).input.between == std::vector{250, 262});
  CHECK(client_of(guidellm_report(R"("type_": "synchronous")")).concurrency == 1);
  const Traffic even =
      traffic_in(guidellm_report(R"("type_": "constant", "rate": 3, "max_concurrency": 512)"));
  CHECK(even.arrivals.rate == 3);
  CHECK(even.arrivals.cv == 0);

  const Traffic listed = traffic_in(
      guidellm_report(R"("type_": "throughput")", R"({"turns": 2})", R"("requests": {"successful": [
        {"request_start_time": 2, "prompt_tokens": 300, "output_tokens": 8, "cached_tokens": 100},
        {"request_start_time": 1, "prompt_tokens": 100, "output_tokens": 120}]},)"));
  CHECK(listed.input.values == std::vector{100, 300});
  CHECK(listed.cache_hit.share == 0.25);

  const std::string early =
      guidellm_benchmark(R"("args": {"strategy": {"type_": "poisson", "rate": 2}})");
  CHECK(results_in(fmt::format(R"({{"benchmarks": [{0}, {0}]}})", early)).size() == 2);
}

TEST_CASE("inference-perf's stages are in seconds, and its config.yaml names the data") {
  const std::string open = inference_perf_stage(R"("requested_rate": 5)");
  const RunFigures measured = results_in(open).at(0).measured;
  CHECK(measured[measure_of(Latency::ttft, Statistic::p90)] == 250);
  CHECK(measured[measure_of(Latency::tpot, Statistic::median)] == 12.5);
  CHECK(traffic_in(open).arrivals.rate == 5);
  CHECK(traffic_in(open).input.between == std::vector{300, 500});
  const WorkloadSettings closed =
      client_of(inference_perf_stage(R"("requested_rate": 30, "concurrency": 4)"));
  CHECK(closed.concurrency == 4);
  CHECK_FALSE(closed.max_rate);
  CHECK(traffic_in(inference_perf_stage(R"("requested_rate": 5)",
                                        R"("prompt_tokens": {"total": 12000, "cached": 9000},)"))
            .cache_hit.share == 0.75);

  const testing::TempDir dir;
  const auto beside = [&](const std::string& config) {
    dir.write("config.yaml", config);
    return refusal([&] {
      read_bench_results(dir.write("stage_0_lifecycle_metrics.json", open),
                         parse_yaml(measured_deployment, "my.yaml"), {});
    });
  };
  CHECK(beside("{data: {type: random}, server: {model_name: null}}") == "(accepted)");
  CHECK_THAT(beside("data: {type: shared_prefix}"), Contains("share prefixes"));
  CHECK_THAT(beside("server: {model_name: Qwen/Qwen3-32B}"), Contains("measured on"));
}

TEST_CASE("a result of another model is refused, by its shapes or by the size in its name") {
  const auto verdict = [](const std::string& name, const std::string& model = "llama-3.3-70b") {
    return refusal(
        [&] { results_in(vllm_result(R"("model_id": ")" + name + '"'), {"model=" + model}); });
  };
  for (const char* other : {"deepseek-ai/DeepSeek-R1", "Qwen/Qwen3-8B", "/models/some_405b"})
    CHECK_THAT(verdict(other), Contains(other) && Contains("scenario's model is llama-3.3-70b"));
  for (const char* same : {"nvidia/Llama-3.3-70B-Instruct-FP8", "us/tuned-70B", "default"})
    CHECK(verdict(same) == "(accepted)");
  CHECK(verdict("deepseek-ai/DeepSeek-V3", "deepseek-r1") == "(accepted)");
  CHECK(verdict("deepseek-ai/DeepSeek-V3.2", "deepseek-r1") != "(accepted)");
  CHECK(verdict("deepseek-ai/DeepSeek-R1-Distill-Llama-70B", "deepseek-r1") != "(accepted)");
  CHECK_THAT(refusal([] {
               results_in(aiperf_result(R"("loadgen": {"concurrency": 6},
                                           "endpoint": {"model_names": ["openai/gpt-oss-120b"]})"));
             }),
             Contains("measured on"));
}

TEST_CASE("a result is compared with named pools only if every request takes the same way") {
  const std::string pools =
      "{pools: {a: {model: llama-3.3-70b, served_name: house-8b, gpu: b200, software: sglang, "
      "gpus: 2}}}";
  const auto groups = [&](const std::string& model,
                          const std::vector<std::string>& overrides = {}) {
    return results_in(vllm_result(R"("model_id": ")" + model + '"'), overrides, pools).at(0).groups;
  };
  CHECK(fmt::to_string(fmt::join(groups("house-8b"), " ")) ==
        "llama-3.3-70b b200 sglang colocated results");
  CHECK_THAT(refusal([&] { groups("deepseek-ai/DeepSeek-V3"); }),
             Contains("scenario's model is llama-3.3-70b"));
  CHECK_THAT(refusal([&] { groups("house-8b", {"pools.a.gpu=platform"}); }),
             Contains("has no platform"));
  CHECK_THAT(refusal([&] { groups("house-8b", {"pools.b={model: gpt-oss-120b, gpu: h200}"}); }),
             Contains("but this has a, b"));
}

TEST_CASE("AIPerf's conversations take the hit rate that the server reported") {
  std::string text = aiperf_result(
      R"("loadgen": {"concurrency": 6}, "input": {"custom_dataset_type": "multi_turn"})");
  text.insert(1, R"("usage_prompt_cache_read_tokens": {"avg": 440}, )");
  CHECK(traffic_in(text).cache_hit.share == 0.8);
}

TEST_CASE("a result with only medians is compared with simulated medians") {
  const testing::TempDir dir;
  const std::string result =
      R"({"completed": 24, "max_concurrency": 8, "total_input_tokens": 24000,
          "total_output_tokens": 960, "median_ttft_ms": 100, "median_itl_ms": 10,
          "median_e2e_latency_ms": 900})";
  const Json answer =
      testing::epsim_json({"validate", "--runs", dir.write("r.jsonl", result).string(),
                           "--scenario", dir.write("my.yaml", measured_deployment).string()});
  const auto simulated = [&](const char* name) {
    return answer["runs"][0]["simulated"][name].get<double>();
  };
  const Json& errors = answer["errors"]["overall"];
  REQUIRE(simulated("ttft_median_ms") != Approx(simulated("ttft_mean_ms")));
  CHECK(errors["ttft"]["bias"] == Approx(simulated("ttft_median_ms") / 100 - 1));
  CHECK(errors["tpot"]["bias"] == Approx(simulated("itl_median_ms") / 10 - 1));
  CHECK(errors["e2e"]["bias"] == Approx(simulated("e2e_median_ms") / 900 - 1));
}

TEST_CASE("vLLM's result gives the completed requests in their order, and how they arrived") {
  const std::string bursty =
      vllm_result(R"("request_rate": 4.0, "burstiness": 0.25, "max_concurrency": null)");
  CHECK(results_in(bursty).at(0).measured[measure_of(Latency::tpot, Statistic::median)] == 3.5);
  const Traffic traffic = traffic_in(bursty);
  CHECK(traffic.arrivals.rate == 4);
  CHECK(traffic.arrivals.cv == 2);
  CHECK(traffic.input.values == std::vector{10, 30});
  CHECK(traffic.input.in_order);
  CHECK(traffic_in(vllm_result(R"("request_rate": 4, "burstiness": Infinity)")).arrivals.cv == 0);
  const WorkloadSettings capped =
      client_of(vllm_result(R"("request_rate": 4, "burstiness": 4, "max_concurrency": 2)"));
  CHECK(capped.max_rate == 4);
  CHECK(capped.max_rate_cv == 0.5);
}

TEST_CASE("SGLang's results give ranges with the mean that was measured") {
  const std::string line = sglang_result("random");
  CHECK(results_in(line + line).at(1).where.line == 2);
  CHECK(results_in("[" + line + "," + line + "]").size() == 2);
  CHECK(client_of(line).concurrency == 8);
  CHECK(traffic_in(line).input.between == std::vector{80, 100});
  CHECK(traffic_in(line).output.between == std::vector{40, 50});
  CHECK_THAT(refusal([&] { results_in(line + "{\"completed\": "); }), Contains("result.json:2"));
}

TEST_CASE("AIPerf's results of every version give the load that was measured") {
  for (const std::string& text :
       {aiperf_result(R"("loadgen": {"concurrency": 6})"),
        aiperf_result(R"("phases": [{"name": "warmup", "concurrency": 1}, {"concurrency": 6}])"),
        R"({"input_config": {"loadgen": {"concurrency": 6}}, "records": {)" + aiperf_metrics +
            "}}"}) {
    CHECK(results_in(text).at(0).measured[measure_of(Latency::tpot, Statistic::mean)] == 4.5);
    CHECK(client_of(text).concurrency == 6);
    CHECK(traffic_in(text).input.between == std::vector{500, 600});
  }
  const auto cv = [](const std::string& config) {
    return traffic_in(aiperf_result(config)).arrivals.cv;
  };
  CHECK(cv(R"("loadgen": {"request_rate": 2, "request_rate_mode": "constant"})") == 0);
  CHECK(cv(R"("phases": [{"type": "gamma", "rate": 2, "smoothness": 4}])") == 0.5);
}

TEST_CASE("a result that would be simulated as something else is refused by its cause") {
  const auto [text, cause] = GENERATE(table<std::string, std::string>({
      {"[1]", "vllm bench serve"},
      {R"({"completed": 0})", "all its requests failed"},
      {vllm_result(R"("mean_tpot_ms": 1e-307)"), "result.json:1: tpot_mean_ms is 1e-307"},
      {vllm_result(R"("request_rate": "n/a", "std_itl_ms":NaN)"), "request_rate is 'n/a'"},
      {sglang_result("generated-shared-prefix"), "share prefixes"},
      {R"({"input_config": {}, "request_count": {"avg": 5}})", "--streaming"},
      {aiperf_result(R"("phases": [{"concurrency": 1}, {"concurrency": 6}])"), "2 phases"},
      {aiperf_result(R"("loadgen": {"concurrency": 6, "prefill_concurrency": 1})"), "prefill_"},
      {aiperf_result(R"("phases": [{"concurrency": 6, "concurrency_ramp": {"duration": 9}}])"),
       "ramp"},
      {R"({"completed": 2, "input_lens": [5, 5], "output_lens": [5, 5]})", "no latency"},
      {aiperf_result(R"("loadgen": {"concurrency": 6},
                        "input": {"file": "a.jsonl", "custom_dataset_type": "multi_turn"})"),
       "hit rate"},
      {aiperf_result(R"("phases": [{"concurrency": 6}],
                        "datasets": [{"type": "file", "format": "mooncake_trace"}])"),
       "hit rate"},
      {guidellm_report(R"("type_": "trace")"), "strategy 'trace'"},
      {guidellm_report(R"("type_": "throughput", "rampup_duration": 5)"), "ramp"},
      {guidellm_report(R"("type_": "synchronous")", R"("prompt_tokens=9,prefix_tokens=64")"),
       "hit rate"},
      {inference_perf_stage(R"("schedule_delay": null)"), "stage_N"},
      {aiperf_result(R"("input": {"conversation": {"turn": {"mean": 3}}})"), "turns"},
      {aiperf_result(R"("loadgen": {"concurrency": 6},
                        "input": {"prompt": {"prefix_prompt": {"length": 10}}})"),
       "share prefixes"},
  }));
  CHECK_THAT(refusal([&text = text] { results_in(text); }), Contains(cause));
}

TEST_CASE("results take their hit rate from --set, and need a whole deployment") {
  const WorkloadSettings client = client_of(sglang_result("generated-shared-prefix"),
                                            {"workload.synthetic.cache_hit.share=0.6"});
  CHECK(client.synthetic.value_or(Traffic{}).cache_hit.share == 0.6);
  CHECK_THAT(refusal([] { results_in(sglang_result("random"), {}, "{model: glm-5}"); }),
             Contains("no platform"));
}

TEST_CASE("validate takes a tool's results, and calibrate refuses a pool's own profile") {
  const testing::TempDir dir;
  const std::string results = dir.write("result.jsonl", sglang_result("random")).string();
  const std::string scenario = dir.write("my.yaml", measured_deployment).string();
  const Json answer = testing::epsim_json({"validate", "--runs", results, "--scenario", scenario});
  CHECK(answer["errors"]["gpu"]["h200"]["ttft"]["runs"] == 1);
  CHECK_THAT(testing::run_epsim({"calibrate", "--runs", results, "--scenario", scenario, "--set",
                                 "colocated.software=sglang", "--out", (dir / "o.yaml").string()})
                 .err,
             Contains("profile of its own"));
}

TEST_CASE("validate takes several files after one --runs") {
  const testing::TempDir dir;
  const std::string first = dir.write("a.json", sglang_result("random")).string();
  const std::string other = dir.write("b.json", sglang_result("random")).string();
  const std::string scenario = dir.write("my.yaml", measured_deployment).string();
  const Json answer =
      testing::epsim_json({"validate", "--runs", first, other, "--scenario", scenario});
  CHECK(answer["errors"]["overall"]["runs"] == 2);
}

TEST_CASE("results without lengths get one warning between them") {
  const testing::TempDir dir;
  const std::string result = sglang_result("sharegpt");
  const std::string warnings =
      testing::run_epsim({"validate", "--runs", dir.write("a.json", result + result).string(),
                          dir.write("b.json", result).string(), "--scenario",
                          dir.write("my.yaml", measured_deployment).string()})
          .err;
  CHECK_THAT(warnings, Contains("a.json:1: it does not list"));
  CHECK(std::count(warnings.begin(), warnings.end(), '\n') == 1);
}

}  // namespace epsim
