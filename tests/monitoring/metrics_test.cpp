#include <fmt/format.h>

#include <catch2/catch.hpp>
#include <cmath>
#include <nlohmann/json.hpp>

#include "analysis/monitoring/inferred.hpp"
#include "config/yaml.hpp"
#include "support/support.hpp"

namespace epsim::testing {
namespace {

using monitoring::Monitored;

Monitored monitored(const std::vector<std::string>& texts,
                    const monitoring::MetricsRequest& request = {{"m"}}) {
  monitoring::SeriesSet set(request.where);
  for (const std::string& text : texts) monitoring::add_metrics(set, text, text);
  return monitoring::monitor(std::move(set), request);
}

/// An answer of query_range, with a sample each minute.
class History {
 public:
  History& add(const std::string& name, const std::vector<double>& values,
               Json labels = Json::object()) {
    labels["__name__"] = "vllm:" + name;
    Json& series = results_.emplace_back(Json{{"metric", labels}});
    for (std::size_t at = 0; at < values.size(); ++at)
      series["values"].push_back({1'767'225'600 + 60 * at, fmt::to_string(values[at])});
    return *this;
  }
  /// A server that has finished `counts` requests of the same lengths.
  History& serve(const std::vector<double>& counts, double input, double output,
                 const Json& labels = Json::object()) {
    const auto times = [&](double each) {
      std::vector<double> values = counts;
      for (double& value : values) value *= each;
      return values;
    };
    return add("request_success_total", counts, labels)
        .add("prompt_tokens_total", times(input), labels)
        .add("generation_tokens_total", times(output), labels)
        .add("time_to_first_token_seconds_count", counts, labels)
        .add("time_to_first_token_seconds_sum", times(0.25), labels);
  }
  std::string text() const {
    return Json{{"status", "success"}, {"data", {{"result", results_}}}}.dump();
  }

 private:
  Json results_ = Json::array();
};

std::vector<double> arrivals_of(const Monitored& service) {
  std::vector<double> counts;
  counts.reserve(service.windows.size());
  for (const monitoring::Window& window : service.windows) counts.push_back(window.arrivals);
  return counts;
}

std::string scrape(double requests, const std::string& more = "") {
  return fmt::format(
      "# HELP x\nvllm:request_success_total{{a=\"x\\\"}}, y\"}} {}\nvllm:prompt_tokens_total "
      "{:e}\r\n"
      "vllm:generation_tokens_total{{}} {}\n{}",
      requests, 900 * requests, 100 * requests, more);
}

}  // namespace

TEST_CASE("a server that two jobs scrape counts once") {
  History history;
  for (const char* job : {"pods", "services"})
    history.serve({0, 100, 200}, 800, 100, {{"pod", "a"}, {"job", job}});
  CHECK(monitored({history.text()}).whole.arrivals == Approx(200));
}

TEST_CASE("a gap is an absence if other servers have samples and else a hole") {
  std::vector<double> counts(21);
  for (std::size_t at = 0; at < counts.size(); ++at) counts[at] = 100 * static_cast<double>(at);
  const std::vector<double> steady(21, 1);
  std::vector<double> broken = steady;
  std::fill_n(broken.begin() + 6, 9, NAN);  // for 10 of the 20 minutes
  History two;
  two.serve(counts, 800, 100).add("num_requests_running", steady);
  two.add("num_requests_running", broken, {{"pod", "b"}});
  CHECK(monitored({two.text()}).whole.instances == Approx(1.5));

  std::fill_n(counts.begin() + 6, 9, NAN);
  const Monitored holed =
      monitored({History().serve(counts, 800, 100).add("num_requests_running", broken).text()});
  CHECK(holed.whole.instances == Approx(1));
  CHECK_THAT(holed.assumptions.at(0), Catch::Contains("600 s without any sample"));
}

TEST_CASE("an address without its scheme is not repeated") {
  CHECK_THROWS_WITH(monitoring::read_sources({{"u:hidden@host"}}),
                    Catch::Contains("http://") && !Catch::Contains("hidden"));
}

TEST_CASE("each counter is differenced by itself and may start again") {
  const Monitored service =
      monitored({History()
                     .serve({1000, 1000, 1200, 50, 350}, 800, 100, {{"pod", "a"}})
                     .serve({0, 0, 100, 200, 300}, 800, 100, {{"pod", "b"}})
                     .text()});
  CHECK_THAT(arrivals_of(service), Catch::Approx(std::vector<double>{300, 150, 400}));
  CHECK(service.starts_at == 1'767'225'660);  // after the idle minute
  CHECK(service.whole.input.mean == Approx(800));
  CHECK(service.whole.ttft.value == Approx(0.25));
  const Node traffic = monitoring::traffic_of(service);
  CHECK(std::stod(traffic.find("rate")->text) == Approx(850.0 / 180).epsilon(1e-3));
  CHECK(traffic.find("curve.1")->text == "2.5");
  CHECK(traffic.find("starts_at")->text == "00:01");
}

TEST_CASE("requests that queue arrive before they are counted") {
  const History history =
      History().serve({0, 200, 400, 600}, 800, 100).add("num_requests_waiting", {0, 100, 100, 0});
  CHECK_THAT(arrivals_of(monitored({history.text()})),
             Catch::Approx(std::vector<double>{300, 200, 100}));
}

TEST_CASE("an old and a new name of a metric are never added") {
  const History history = History()
                              .serve({0, 200}, 800, 100)
                              .add("gpu_prefix_cache_hits_total", {0, 40'000})
                              .add("prefix_cache_hits_total", {0, 40'000});
  CHECK(monitored({history.text()}).whole.hit_share == Approx(0.25));
}

TEST_CASE("a prefill server's requests are not counted again") {
  const Monitored service = monitored({History()
                                           .serve({0, 200}, 800, 1, {{"pod", "p"}})
                                           .serve({0, 200}, 800, 100, {{"pod", "d"}})
                                           .text()});
  CHECK(service.is_disaggregated);
  CHECK(service.whole.arrivals == Approx(200));
  CHECK(service.whole.output.mean == Approx(100));
  CHECK(service.whole.ttft.value == Approx(0.5));
}

TEST_CASE("lengths keep their buckets and their exact mean") {
  const double mean = GENERATE(700.0, 1000.0, 1240.0);
  const Monitored service = monitored(
      {scrape(100, fmt::format("vllm:request_prompt_tokens_bucket{{le=\"500.0\"}} "
                               "0\nvllm:request_prompt_tokens_bucket{{le=\"1e3\"}} 75\n"
                               "vllm:request_prompt_tokens_bucket{{le=\"2000\"}} "
                               "100\nvllm:request_prompt_tokens_bucket{{le=\"+Inf\"}} 100\n"
                               "vllm:request_prompt_tokens_sum {}\n",
                               100 * mean))});
  const Node input = *monitoring::traffic_of(service).find("input");
  double sum = 0;
  double short_share = 0;
  for (std::size_t at = 0; at < input.find("values")->children.size(); ++at) {
    const double tokens = std::stod(input.find("values")->children[at].text);
    const double share = std::stod(input.find("weights")->children[at].text) / 100;
    sum += tokens * share;
    short_share += tokens <= 1000 ? share : 0;
  }
  CHECK(sum == Approx(mean).epsilon(0.002));
  CHECK(short_share == Approx(0.75));
}

TEST_CASE("two scrapes of one process give their difference in either order") {
  const std::string start = "process_start_time_seconds 1.7e9\n";
  const Monitored service =
      monitored({scrape(700, start), scrape(100, start)}, {{"m"}, 5 * minute});
  CHECK(monitoring::traffic_of(service).find("rate")->text == "2");
  CHECK(monitored({scrape(700), scrape(100)}).whole.arrivals == 800);
  CHECK_FALSE(monitored({scrape(700)}).has_rate);
}

TEST_CASE("the acceptance of drafts gives the measured tokens a step") {
  // Two drafts at 0.5 give 1 + 0.5 + 0.25 tokens.
  const Monitored service = monitored({scrape(
      10,
      "vllm:spec_decode_num_drafts_total 400\nvllm:spec_decode_num_accepted_tokens_total 300\n")});
  Node scenario = load_scenario_source("one-node", {"colocated.mtp.draft_tokens=2"});
  CHECK(monitoring::match_fleet(scenario, service).empty());
  CHECK(scenario.find("colocated.mtp.acceptance")->text == "0.5");
}

TEST_CASE("metrics that cannot be used are refused with their cause") {
  const std::string two_models = History()
                                     .serve({0, 9}, 8, 8, {{"model_name", "a"}})
                                     .serve({0, 5}, 8, 8, {{"model_name", "b"}})
                                     .text();
  CHECK(monitored({two_models}, {{"m"}, {}, {{"model_name", "b"}}}).whole.arrivals == 5);
  const std::vector<std::pair<std::string, std::string>> cases = {
      {two_models, "--where model_name="},
      {scrape(0), "no request has finished"},
      {scrape(1, "vllm:num_requests_running 1,5\n"), ":5: '1,5' is not a value"},
      {scrape(1, "vllm:num_requests_running{a=\"b"), "cut off"},
      {two_models.substr(0, 90), "not a whole answer"},
      {R"({"status": "error", "error": "too many samples"})", "too many samples"},
      {R"({"data": {"result": [{"metric": {}, "values": []}]}})", "rate()"}};
  for (const auto& each : cases)
    CHECK_THAT(refusal([&] { monitored({each.first}); }), Catch::Contains(each.second));
}

TEST_CASE("a real scrape gives the figures that its counters imply") {
  const Monitored service =
      monitored({read_file(public_data("production/metrics/vllm-qwen3-30b-spec.prom"))});
  CHECK(service.whole.arrivals == 52'043);
  CHECK(service.whole.input.mean == Approx(360.4).margin(0.05));
  CHECK(service.whole.output.mean == Approx(127.5).margin(0.05));
  CHECK(service.whole.hit_share == Approx(0.305).margin(0.0005));
  CHECK(service.whole.tokens_per_step == Approx(3.16).margin(0.005));
  CHECK(service.whole.itl.value == Approx(0.055).margin(0.002));  // and not the step's 170 ms
  CHECK(service.kv_tokens == 6947 * 64);
}

TEST_CASE("an HPA in a run settles where Little's law puts it") {
  // 2,000 tokens at 23 to 28 ms are 46 to 56 s, so one request a second keeps about 50 running.
  const Json run = epsim_json(
      {"run", "one-node", "--no-advice", "--set", "model=llama-3.1-8b", "--set", "platform=l40s",
       "--set", "software=vllm", "--set", "duration=1h", "--set",
       "workload={synthetic: {rate: 1, arrival_cv: 0, input: 100, output: 2000}}", "--set",
       "colocated.gpus=1", "--set",
       "colocated.units={autoscaler: {policy: hpa, initial: 1, targets: {running: 10}}}"});
  CHECK(run["gpus"]["mean"].get<double>() == Approx(5.3).margin(0.8));
}

}  // namespace epsim::testing
