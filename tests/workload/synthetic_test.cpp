#include <rapidcheck.h>

#include <catch2/catch.hpp>
#include <cmath>
#include <set>

#include "workload/synthetic/demand_curve.hpp"
#include "workload_support.hpp"

namespace epsim::testing {
namespace {

Drained generated(const std::string& keys) {
  return Drained(workload_of("synthetic: {" + keys + "}"));
}

double gap_cv(const std::vector<double>& times) {
  const auto gaps = static_cast<double>(times.size() - 1);
  const double mean = (times.back() - times.front()) / gaps;
  double squares = 0;
  for (std::size_t i = 1; i < times.size(); ++i)
    squares += std::pow(times[i] - times[i - 1] - mean, 2);
  return std::sqrt(squares / gaps) / mean;
}

}  // namespace

TEST_CASE("a hundredth of deepseek-day has a hundredth of the published totals") {
  const Drained got(workload_of("{synthetic: deepseek-day, scale: 0.01}"));
  // 1.56M requests of CV 1 leave a standard error of 0.11% in a total.
  CHECK(got.input == Approx(6.08e9).epsilon(0.004));
  CHECK(got.stated_hits == Approx(3.42e9).epsilon(0.005));
  CHECK(got.output == Approx(1.68e9).epsilon(0.004));
  double kv = 0;
  std::uint32_t longest = 0;
  for (const Request& r : got.requests) {
    kv += r.output_tokens * (r.input_tokens + r.output_tokens / 2.0);
    longest = std::max(longest, r.input_tokens + r.output_tokens);
  }
  CHECK(kv / got.output == Approx(4989).epsilon(0.005));
  CHECK(longest <= 163'840);
  CHECK(got.workload.duration == day);
  CHECK(got.workload.starts_at == 12 * hour);
  CHECK(std::is_sorted(got.times.begin(), got.times.end()));
}

TEST_CASE("a window of the day starts at its clock time with that hour's share") {
  const Drained peak(workload_of("{synthetic: deepseek-day, scale: 0.02, window: 22:00..23:00}"));
  CHECK(peak.workload.starts_at == 22 * hour);
  CHECK(peak.workload.duration == hour);
  CHECK(peak.requests.size() == Approx(1800.26 * 0.02 * 3600 * 1.325).epsilon(0.01));
  CHECK(peak.times.back() < 3600);
  const Workload night = workload_of("{synthetic: deepseek-day, window: 23:00..13:00}");
  CHECK(night.duration == 14 * hour);
  CHECK_THAT(refusal([] { workload_of("{synthetic: chat, window: +2h..+1h}"); }),
             Catch::Contains("workload.window"));
}

TEST_CASE("a demand curve keeps each step's total and maps time both ways") {
  CHECK(rc::check([] {
    DemandShape shape;
    double total = 1;
    shape.levels = {1};
    for (const int level : *rc::gen::container<std::vector<int>>(rc::gen::element(0, 1, 5, 900))) {
      shape.levels.push_back(level);
      total += level;
    }
    DemandCurve curve(shape);
    const std::size_t steps = shape.levels.size();
    for (std::size_t i = 0; i < 2 * steps; ++i) {
      const Seconds from = static_cast<double>(i) * hour;
      const double level = shape.levels[i % steps];
      const Seconds steady = curve.steady_time(from + hour) - curve.steady_time(from);
      RC_ASSERT(std::abs(steady / hour - level / total * static_cast<double>(steps)) < 1e-9);
      const Seconds within = from + 1000 * second;
      if (level > 0)
        RC_ASSERT(std::abs((curve.real_time(curve.steady_time(within)) - within).value) < 1e-3);
    }
  }));
}

TEST_CASE("the rate has no jump between hours") {
  const DemandCurve curve({.levels = {1, 3}});
  const Seconds before = curve.steady_time(hour) - curve.steady_time(59 * minute);
  const Seconds after = curve.steady_time(61 * minute) - curve.steady_time(hour);
  CHECK(after / before == Approx(1).epsilon(0.1));  // a step would give 3
}

TEST_CASE("gamma arrivals have the stated rate and spread") {
  const double cv = GENERATE(0.0, 0.5, 1.0, 3.0);
  const Drained got = generated("rate: 100, duration: 2000s, arrival_cv: " + std::to_string(cv));
  CHECK(got.requests.size() == Approx(200'000).margin(1 + 4 * cv * std::sqrt(200'000)));
  CHECK(gap_cv(got.times) == Approx(cv).epsilon(0.03).margin(1e-6));
}

TEST_CASE("lengths are constant or lognormal or empirical") {
  CHECK(generated("requests: 1000, input: 4096, output: 1").input == 4'096'000);
  const Drained got = generated(
      "requests: 100000, input: {mean: 1000, cv: 2, max: 100000}, "
      "output: {values: [10, 20, 1000], weights: [3, 0, 1]}");
  std::vector<std::uint32_t> inputs;
  std::set<std::uint32_t> outputs;
  for (const Request& request : got.requests) {
    inputs.push_back(request.input_tokens);
    outputs.insert(request.output_tokens);
  }
  std::sort(inputs.begin(), inputs.end());
  CHECK(inputs[50'000] == Approx(1000 / std::sqrt(1 + 2 * 2)).epsilon(0.02));  // the median
  CHECK(outputs == std::set<std::uint32_t>{10, 1000});
  CHECK(got.output / 1e5 == Approx(257.5).epsilon(0.02));
  CHECK_FALSE(got.workload.duration);
}

TEST_CASE("a cap on lengths keeps their mean") {
  const Drained got = generated("requests: 100000, input: {mean: 1000, cv: 3, max: 2000}");
  CHECK(got.input / 1e5 == Approx(1000).epsilon(0.01));
}

TEST_CASE("stated hits leave a token to compute") {
  const Drained got = generated("requests: 100, input: 10, cache_hit: {share: 1}");
  CHECK(got.stated_hits == 900);
}

TEST_CASE("a seed gives the same requests and each purpose has its own stream") {
  const std::string keys = "synthetic: {requests: 300}";
  const Drained first(workload_of(keys));
  CHECK(first.rows() == Drained(workload_of(keys)).rows());
  CHECK(first.rows() != Drained(workload_of(keys, {}, {}, 2)).rows());
  CHECK(first.times == generated("requests: 300, input: {mean: 5}").times);
}

TEST_CASE("the scenario's duration cuts or extends synthetic traffic") {
  const std::string keys = "synthetic: {rate: 1, arrival_cv: 0, duration: 100s}";
  CHECK(Drained(workload_of(keys, {}, 10 * second)).requests.size() == 10);
  CHECK(Drained(workload_of(keys, {}, 1000 * second)).requests.size() == 1000);
}

TEST_CASE("a closed loop goes on past its duration") {
  const Workload endless = workload_of("{synthetic: {rate: 1, duration: 1s}, concurrency: 8}");
  CHECK(endless.concurrency == 8);
  CHECK(endless.is_endless);
  CHECK(endless.source->next_batch().back().arrival > minute);
  const Drained counted = generated("concurrency: 4, requests: 1000");
  CHECK(counted.requests.size() == 1000);
  CHECK_FALSE(counted.workload.is_endless);
}

TEST_CASE("conversations grow a shared prefix at a steady rate from the start") {
  const Drained got = generated(
      "rate: 200, duration: 1min, input: 64, output: 128, conversations: "
      "{turns: 5, turn_gap: 30s, system_prompt: 128, system_prompts: 2, output_kept: 0.5}");
  CHECK(got.requests.size() == Approx(12'000).epsilon(0.04));
  CHECK(std::is_sorted(got.times.begin(), got.times.end()));
  // A turn has 4 before it on average, each leaving 64 + 64 tokens.
  CHECK(got.input / got.requests.size() == Approx(128 + 64 + 4 * 128).epsilon(0.04));
  std::set<std::uint64_t> systems;
  std::set<std::uint64_t> talks;
  for (const Request& request : got.requests) {
    const std::vector<std::uint64_t> blocks = block_names(request);
    REQUIRE(request.branches.size() == 2);
    REQUIRE(blocks.size() == request.input_tokens / 64);
    systems.insert(blocks[1]);
    // Only a conversation that began before the run has a history when first seen.
    const bool is_new = talks.insert(blocks[2]).second;
    const bool is_under_way = is_new && request.input_tokens > 128 + 64;
    REQUIRE(request.stated_hit_tokens == (is_under_way ? request.input_tokens - 128 : 0));
  }
  CHECK(systems.size() == 2);
  // 40/s begin, and 160/s x 30 s are under way, nearly all of which speak within the minute.
  CHECK(talks.size() == Approx(2400 + 4800).epsilon(0.05));
}

TEST_CASE("a conversation starts afresh at its context limit") {
  const Drained got = generated(
      "requests: 2000, input: 100, output: 100, conversations: {turns: 50, max_context: 1000}");
  std::set<std::uint32_t> prompts;
  for (const Request& request : got.requests) prompts.insert(request.input_tokens);
  CHECK(prompts == std::set<std::uint32_t>{100, 300, 500, 700, 900});
}

TEST_CASE("clients send as max_tokens what fixes or caps their answers, and else nothing") {
  const auto limit = [](const std::string& keys) {
    return generated("requests: 1, " + keys).requests.at(0).max_tokens;
  };
  CHECK(limit("output: 300") == 300);
  CHECK(limit("output: {values: [70, 9], in_order: true}") == 70);
  CHECK(limit("output: {between: [40, 40]}") == 40);
  CHECK(limit("output: {mean: 300, max: 2000}") == 2000);
  CHECK(limit("output: {mean: 300}") == 0);
  CHECK(limit("output: {values: [70, 9]}") == 0);
  CHECK(limit("output: 300, max_tokens: none") == 0);
  CHECK(limit("output: 300, max_tokens: 999, conversations: {turns: 2}") == 999);
  const auto given =
      read_settings<WorkloadSettings>(parse_yaml("synthetic: {output: {mean: 300}}", ""));
  const auto written = read_settings<WorkloadSettings>(show_settings(given));
  CHECK(open_workload(written, 1, {}).lacks_max_tokens);
  CHECK(generated("requests: 3, output: 300, max_tokens: 100").output == 300);
}

TEST_CASE("the samples of a prompt arrive together with its ids, and have outputs of their own") {
  const Drained got =
      generated("samples: 6, requests: 6000, rate: 60, input: {between: [99, 5000]}");
  std::set<std::uint64_t> prompts;
  int same_outputs = 0;
  for (std::size_t index = 0; index < got.requests.size(); ++index) {
    const Request& sample = got.requests[index];
    const Request& first = got.requests[index - index % 6];
    REQUIRE(sample.is_later_sample == (index % 6 > 0));
    REQUIRE(sample.arrival == first.arrival);
    REQUIRE(sample.input_tokens == first.input_tokens);
    REQUIRE(block_names(sample).size() == sample.input_tokens / sample.block_tokens);
    REQUIRE(block_names(sample) == block_names(first));
    prompts.insert(block_names(sample)[0]);
    same_outputs += sample.is_later_sample && sample.output_tokens == first.output_tokens ? 1 : 0;
  }
  CHECK(prompts.size() == 1000);
  CHECK(same_outputs < 100);
  CHECK(got.times.back() == Approx(100).epsilon(0.1));
  CHECK_THAT(refusal([] { generated("base: chat, samples: 2"); }),
             Catch::Contains("conversations"));
}

TEST_CASE("every built-in description generates requests") {
  REQUIRE(builtin_names("workloads/traffic").size() >= 4);
  for (const std::string& name : builtin_names("workloads/traffic")) {
    CHECK(generated("base: " + name + ", requests: 100").requests.size() == 100);
  }
}

TEST_CASE("shown workload settings read back") {
  const std::string keys = GENERATE(
      "{}", "{synthetic: deepseek-day, window: 22:00..+11h}",
      "{synthetic: {base: chat, output: {values: [1, 2]}, input: 200000}}",
      "{repeat: 24h, curve: deepseek-day, arrivals: {rate: 3}, time_unit: us, columns: {time: t}}",
      "{mix: [{name: a, synthetic: chat, scale: 2}, {name: b, repeat: 3, curve: [1, 2]}]}");
  const auto shown = [](const std::string& yaml) {
    return to_yaml(show_settings(read_settings<WorkloadSettings>(parse_yaml(yaml, "s.yaml"))));
  };
  CHECK(shown(shown(keys)) == shown(keys));
}

TEST_CASE("inconsistent workloads are refused with their key") {
  const auto [keys, expected] = GENERATE(table<std::string, std::string>({
      {"{}", "no traffic"},
      {"synthetic: deepseek-dya", "deepseek-day"},
      {"{synthetic: chat, repeat: 2}", "workload.repeat"},
      {"{synthetic: chat, concurrency: 4, scale: 2}", "workload.scale"},
      {"synthetic: {curve: [0, 0]}", "synthetic.curve"},
      {"synthetic: {input: {values: [1], weights: [1, 2]}}", "weights"},
      {"synthetic: {input: {values: [1], mean: 4}}", "both values and mean"},
      {"synthetic: {output: {mean: 1e6}}", "over its max"},
      {"synthetic: {cache_hit: {share: 0.5, requests: 0.4}}", "below its share"},
      {"synthetic: {base: chat, cache_hit: {share: 0.5}}", "cannot go with conversations"},
      {"synthetic: {rate: 1e6, duration: 3000h}", "past the limit"},
      {"{synthetic: chat, scale: 1e6}", "past the limit"},
      {"{synthetic: chat, mix: [{name: a, synthetic: chat}]}", "beside mix"},
      {"mix: [{name: a, synthetic: chat}, {name: a, synthetic: chat}]", "workload.mix.1.name"},
      {"mix: [{name: a, synthetic: {concurrency: 2}}]", "closed loop"},
  }));
  const std::string yaml = keys;
  CHECK_THAT(refusal([&] { workload_of(yaml); }), Catch::Contains(expected));
}

}  // namespace epsim::testing
