#include <catch2/catch.hpp>
#include <map>
#include <numeric>
#include <set>

#include "workload/trace/trace_writer.hpp"
#include "workload_support.hpp"

namespace epsim::testing {
namespace {

/// A request at each of the times, with a prompt of one block that all share.
std::string trace_at(const std::vector<int>& times) {
  std::string text = "time_s,isl,osl,hash_ids\n";
  for (const int time : times) text += std::to_string(time) + ",16,1,7\n";
  return text;
}

Drained shaped(const std::vector<int>& times, const std::string& keys,
               std::optional<Seconds> duration = {}) {
  return replayed(trace_at(times), "block_tokens: 16, " + keys, duration);
}

std::size_t distinct_prompts(const Drained& got) {
  return std::set(got.ids.begin(), got.ids.end()).size();
}

using Times = std::vector<double>;

}  // namespace

TEST_CASE("a window or a duration leaves rows out and says so") {
  const Drained got = shaped({0, 10, 20, 30}, "window: +5s..+30s");
  CHECK(got.times == Times{5, 15});
  CHECK(got.workload.starts_at == 5 * second);
  CHECK_THAT(got.workload.source->notes().at(0), Catch::Contains("2 of its 4 requests"));
  const Drained cut = shaped({0, 10, 20, 30}, "", 25 * second);
  CHECK(cut.times == Times{0, 10, 20});
  CHECK_THAT(cut.workload.source->notes().at(0), Catch::Contains("1 of its 4 requests"));
  CHECK(shaped({0, 10}, "").workload.source->notes().empty());
  CHECK_THAT(refusal([] { shaped({0, 10}, "window: +1h..+2h"); }), Catch::Contains("no request"));
}

TEST_CASE("a window of clock times may cross midnight") {
  const Drained got = replayed(
      "time,isl,osl\n2025-02-27 22:30,1,1\n2025-02-27 23:30,2,1\n2025-02-28 00:30,3,1\n"
      "2025-02-28 01:30,4,1\n",
      "window: 23:00..01:00");
  CHECK(got.times == Times{1800, 5400});
  CHECK(got.workload.starts_at == 23 * hour);
}

TEST_CASE("a trace that starts inside a window of clock times starts there") {
  const Drained got = replayed(
      "time,isl,osl\n2025-02-27 00:00:01,1,1\n2025-02-27 01:00,2,1\n2025-02-28 00:30,3,1\n",
      "window: 00:00..01:00");
  CHECK(got.input == 1);
}

TEST_CASE("scale compresses time or adds copies with fresh ids") {
  const Drained faster = shaped({0, 10, 20}, "scale: 2");
  CHECK(faster.times == Times{0, 5, 10});
  CHECK(distinct_prompts(faster) == 1);
  const Drained doubled = shaped({0, 10, 20}, "scale: 2, scale_by: copies");
  CHECK(doubled.times.size() == 6);
  CHECK(distinct_prompts(doubled) == 2);
  CHECK(shaped({0, 1, 2, 3}, "scale: 0.5, scale_by: copies").times == Times{0, 2});
  CHECK(shaped({0, 1, 2, 3}, "scale: 2.25, scale_by: copies").times.size() == 9);
}

TEST_CASE("each copy of a trace has its own shift and keeps its gaps") {
  const Drained got = shaped({0, 1, 2, 90}, "scale: 10, scale_by: copies");
  CHECK(std::is_sorted(got.times.begin(), got.times.end()));
  std::map<std::uint64_t, Times> copies;
  for (const Request& request : got.requests)
    copies[block_names(request)[0]].push_back(request.arrival.value);
  REQUIRE(copies.size() == 10);
  std::set<int> tenths;  // of the 120 s that the trace lasts, by where a copy's burst begins
  for (const auto& [id, times] : copies) {
    REQUIRE(times.size() == 4);
    const double start = times[1] - times[0] < 2 ? times[0] : times[1];
    const double last = start == times[0] ? times[3] : times[0];
    CHECK(std::fmod(last - start + 120, 120) == Approx(90));
    tenths.insert(static_cast<int>(std::lround(start / 12)));
  }
  CHECK(tenths.size() == 10);
}

TEST_CASE("a written window keeps the traffic before it") {
  const TempDir dir;
  dir.write("t", trace_at({0, 10, 20, 30}));
  Workload window = workload_of("{trace: t, block_tokens: 16, window: +15s..+40s}", dir.path());
  CHECK(write_trace(window, dir / "w.csv").requests == 2);
  const Drained got(workload_of("trace: w.csv", dir.path()));
  CHECK(got.times == Times{5, 15});
  Times earlier;
  for_each_request(*got.workload.earlier, [&](const Request& request) {
    earlier.push_back(request.arrival.value);
    CHECK(block_names(request)[0] == got.ids[0][0]);
  });
  CHECK(earlier == Times{-15, -5});
}

TEST_CASE("a repeated trace keeps its rate and gets fresh ids") {
  const Drained thrice = shaped({0, 10}, "repeat: 3");
  CHECK(thrice.times == Times{0, 10, 20, 30, 40, 50});
  CHECK(thrice.workload.duration == minute);
  CHECK(distinct_prompts(thrice) == 3);
  const Drained filled = shaped({0, 10, 25, 40}, "repeat: 45s, window: +10s..+30s");
  CHECK(filled.times == Times{0, 15, 20, 35, 40});
  CHECK(filled.workload.duration == 45 * second);
  CHECK_THAT(refusal([] { shaped({5, 5}, "repeat: 1h"); }), Catch::Contains("spans no time"));
  CHECK_THAT(refusal([] {
               shaped({0, 1}, "repeat: 24h, scale: 1e6, time_unit: ms");
             }),
             Catch::Contains("past the limit"));
}

TEST_CASE("a trace repeated under a curve follows it") {
  const Drained got = shaped({0, 10}, "repeat: 24h, curve: deepseek-day");
  CHECK(got.workload.starts_at == 12 * hour);
  CHECK(got.requests.size() == Approx(8640).margin(1));
  const auto in_hour = [&](int index) {
    return std::count_if(got.times.begin(), got.times.end(),
                         [&](double time) { return static_cast<int>(time / 3600) == index; });
  };
  CHECK(in_hour(10) == Approx(360 * 1.325).margin(1));
  CHECK(in_hour(16) == Approx(360 * 0.272).margin(1));
}

TEST_CASE("tied arrivals are spread up to the next time") {
  CHECK(shaped({0, 0, 0, 3, 8, 8}, "spread_ties: true").times == Times{0, 1, 2, 3, 8, 10});
  CHECK(shaped({0, 0, 2, 2}, "spread_ties: true, repeat: 2").times ==
        Times{0, 1, 2, 3, 4, 5, 6, 7});
}

TEST_CASE("a file of lengths takes an arrival process or a closed loop") {
  const std::string lengths = "isl,osl\n5,1\n6,1\n";
  const Drained paced =
      replayed(lengths, "arrivals: {rate: 2, arrival_cv: 0}, scale: 2, repeat: 10s");
  CHECK(paced.requests.size() == 40);
  CHECK(paced.input == 220);
  const Drained looped = replayed(lengths, "concurrency: 3, repeat: 4", second);
  CHECK(looped.requests.size() == 8);
  CHECK(looped.workload.concurrency == 3);
}

TEST_CASE("a mix interleaves its classes and keeps their ids apart") {
  const TempDir dir;
  std::vector<int> times(1000);
  std::iota(times.begin(), times.end(), 0);
  dir.write("t", trace_at(times));
  const Drained got(
      workload_of("{scale: 2, mix: [{name: a, trace: t, block_tokens: 16}, {name: b, trace: t, "
                  "block_tokens: 16, scale: 5}, "
                  "{name: c, synthetic: {rate: 1, arrival_cv: 0, duration: 100s}}]}",
                  dir.path()));
  CHECK(got.workload.classes == std::vector<std::string>{"a", "b", "c"});
  CHECK(std::is_sorted(got.times.begin(), got.times.end()));
  CHECK(distinct_prompts(got) == 2);
  std::vector<int> counts(3);
  Times last(3);
  for (const Request& request : got.requests) {
    ++counts[request.traffic_class];
    last[request.traffic_class] = request.arrival.value;
  }
  CHECK(counts == std::vector{1000, 1000, 200});
  CHECK(last[0] == 499.5);
  CHECK(last[1] == 99.9);
  CHECK_FALSE(got.workload.duration);
}

TEST_CASE("a written trace replays as the same workload") {
  const std::string keys = GENERATE(
      "{synthetic: deepseek-day, window: 22:00..22:01, scale: 0.01}",
      "synthetic: {concurrency: 4, requests: 50, duration: 1s}",
      "mix: [{name: '=a, \"b\"', synthetic: {base: chat, duration: 2s}}, {name: idle, synthetic: "
      "{rate: 1e-6, duration: 1s}}, {name: '7', synthetic: {duration: 9s, cache_hit: {share: "
      "0.5}}}]");
  const std::string name = GENERATE("t.csv", "t.jsonl.gz");
  const TempDir dir;
  Workload source = workload_of(keys);
  const WrittenTrace written = write_trace(source, dir / name);
  const Drained want(workload_of(keys));
  const Drained got(workload_of("trace: " + name, dir.path()));
  CHECK(written.requests == want.requests.size());
  REQUIRE(got.rows() == want.rows());
  CHECK(got.stated_hits == want.stated_hits);
  CHECK(got.workload.duration == want.workload.duration);
  CHECK(got.workload.starts_at == want.workload.starts_at);
  CHECK(got.workload.classes == want.workload.classes);
  CHECK(got.workload.concurrency == want.workload.concurrency);
  // The ids may differ, so long as they pair off one to one.
  std::set<std::uint64_t> wanted_ids;
  std::set<std::uint64_t> got_ids;
  std::set<std::pair<std::uint64_t, std::uint64_t>> pairs;
  for (std::size_t i = 0; i < got.requests.size(); ++i) {
    REQUIRE(got.requests[i].traffic_class == want.requests[i].traffic_class);
    const std::vector<std::uint64_t> wanted = block_names(want.requests[i]);
    const std::vector<std::uint64_t> read = block_names(got.requests[i]);
    REQUIRE(read.size() == wanted.size());
    REQUIRE(Prefix::of(got.requests[i].branches).tokens ==
            Prefix::of(want.requests[i].branches).tokens);
    for (std::size_t block = 0; block < read.size(); ++block) {
      pairs.emplace(*wanted_ids.insert(wanted[block]).first, *got_ids.insert(read[block]).first);
    }
  }
  CHECK(pairs.size() == wanted_ids.size());
  CHECK(pairs.size() == got_ids.size());
}

TEST_CASE("an endless closed loop cannot be written") {
  const TempDir dir;
  Workload endless = workload_of("synthetic: {concurrency: 4}");
  CHECK_THAT(refusal([&] { write_trace(endless, dir / "t.csv"); }), Catch::Contains("closed loop"));
  CHECK(std::filesystem::is_empty(dir.path()));
}

}  // namespace epsim::testing
