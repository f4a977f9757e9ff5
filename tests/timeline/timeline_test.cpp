#include <catch2/catch.hpp>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "analysis/timeline/fast_trace.hpp"
#include "analysis/timeline/fleet_timeline.hpp"
#include "analysis/timeline/step_timeline.hpp"
#include "results/run.hpp"
#include "support/support.hpp"

using namespace epsim;
using Catch::Contains;

namespace {

/// Reads a Chrome trace by the rules that a viewer applies, and notes what breaks them.
struct Timeline {
  explicit Timeline(const Path& file) {
    const Json trace = Json::parse(read_file(file));
    for (const Json& event : trace.at("traceEvents")) take(event);
    for (const auto& spans : open_spans_) {
      if (!spans.second.empty()) faults.emplace_back("a span never ends");
    }
    if (!open_arrows_.empty()) faults.emplace_back("an arrow never ends");
  }

  std::vector<std::string> faults;
  std::set<std::string> processes;
  std::set<std::string> counters;
  std::map<std::string, std::vector<Json>> slices;  // and spans, by name
  std::size_t arrows = 0;
  double end = 0;

 private:
  using Interval = std::pair<double, double>;

  void take(const Json& event) {
    const std::string phase = event.at("ph");
    const std::string name = event.at("name");
    if (name == "process_name") processes.insert(event["args"]["name"].get<std::string>());
    if (phase == "C") counters.insert(name);
    if (phase == "X" || phase == "b") slices[name].push_back(event);
    if (phase == "X" && !nests(event)) faults.push_back(event.dump());
    if ((phase == "s" || phase == "f") && !binds(event)) faults.push_back(event.dump());
    if ((phase == "b" || phase == "e") && !pairs(event)) faults.push_back(event.dump());
  }

  bool nests(const Json& event) {
    const double from = event["ts"];
    const double to = from + event["dur"].get<double>();
    end = std::max(end, to);
    std::vector<Interval>& open = open_slices_[event["tid"]];
    while (!open.empty() && open.back().second <= from) open.pop_back();
    const bool is_inside = open.empty() || (open.back().first <= from && to <= open.back().second);
    std::map<double, double>& outer = outer_slices_[event["tid"]];
    const bool is_in_order = !open.empty() || outer.empty() || outer.rbegin()->second <= from;
    if (open.empty()) outer[from] = to;
    open.emplace_back(from, to);
    return from >= 0 && to > from && is_inside && is_in_order;
  }

  bool binds(const Json& event) {
    const double time = event["ts"];
    const std::map<double, double>& outer = outer_slices_[event["tid"]];
    const auto after = outer.upper_bound(time);
    if (after == outer.begin() || std::prev(after)->second <= time) return false;
    if (event["ph"] == "s") return open_arrows_.emplace(event["id"], event).second;
    const auto start = open_arrows_.extract(event["id"].get<int>());
    ++arrows;
    return !start.empty() && event["bp"] == "e" && start.mapped()["name"] == event["name"] &&
           start.mapped()["cat"] == event["cat"] && start.mapped()["ts"] <= time;
  }

  bool pairs(const Json& event) {
    std::vector<Json>& open = open_spans_[event["id"]];
    double& latest = span_times_[event["id"]];
    if (std::exchange(latest, event["ts"].get<double>()) > event["ts"]) return false;
    if (event["ph"] == "b") {
      open.push_back(event["name"]);
      return true;
    }
    if (open.empty() || open.back() != event["name"]) return false;
    open.pop_back();
    return true;
  }

  std::map<int, std::vector<Interval>> open_slices_;
  std::map<int, std::map<double, double>> outer_slices_;
  std::map<int, Json> open_arrows_;
  std::map<std::string, std::vector<Json>> open_spans_;
  std::map<std::string, double> span_times_;
};

const std::string fleet_yaml = R"(
workload:
  synthetic: {rate: 20, duration: 4s, input: {mean: 1000, cv: 0.5}, output: {mean: 20, cv: 0.3}}
prefill: {ep: 16, units: 2}
decode: {ep: 16}
)";

void check_step_timeline(const std::string& engine, const std::string& phase) {
  const testing::TempDir folder;
  const Path file = folder / "step.json.gz";
  const Json step =
      testing::epsim_json({"step", folder.write("unit.yaml", phase + ": {ep: 16, overlap: true}"),
                           "--phase", phase, "--batch", "256", "--context", "256", "--engine",
                           engine, "--layers", "3", "--gpus", "0-2,9", "--timeline", file});
  Timeline timeline(file);
  CAPTURE(timeline.faults);
  CHECK(timeline.faults.empty());
  CHECK(timeline.processes.size() == 4);
  CHECK(timeline.arrows == 4 * 3 * 4);  // GPUs, layers, and two exchanges of each microbatch
  for (const char* name : {"dispatch (a)", "combine (b)", "routed experts (a)"})
    REQUIRE(timeline.slices[name].size() == 4 * 3);
  CHECK(timeline.slices["dispatch (a)"][0]["args"]["bytes_sent"] > 0);
  CHECK(timeline.slices["output projection"].at(0)["args"]["k"] == 128 * 128);
  CHECK(!timeline.slices["wait for combine (b)"].empty());
  CHECK(timeline.end + 55 * step["moe_layer_us"].get<double>() ==
        Approx(1000 * step["step_ms"].get<double>()).epsilon(0.01));
}

}  // namespace

TEST_CASE("a step timeline nests and its arrows bind") {
  const std::string engine = GENERATE("fast", "messages");
  const std::string phase = GENERATE("prefill", "decode");
  CAPTURE(engine, phase);
  check_step_timeline(engine, phase);
}

TEST_CASE("a fleet timeline has steps and requests and counters and a replay") {
  const testing::TempDir folder;
  const std::string scenario = folder.write("fleet.yaml", fleet_yaml);
  Json run =
      testing::epsim_json({"run", scenario, "--timeline", folder / "fleet.json", "--window",
                           "+1s..+3s", "--replay", "decode", "--layers", "3", "--gpus", "0,1"});
  Timeline timeline(folder / "fleet.json");
  CAPTURE(timeline.faults);
  CHECK(timeline.faults.empty());
  CHECK(timeline.processes == std::set<std::string>{"fleet", "sampled requests", "prefill-0",
                                                    "prefill-1", "decode-0", "decode-0 GPU 0",
                                                    "decode-0 GPU 1"});
  CHECK(timeline.counters ==
        std::set<std::string>{"batch", "queue", "KV use (%)", "prefill nodes", "decode nodes"});
  CHECK(timeline.slices["request"].size() > 20);
  CHECK(timeline.slices["transfer"].size() == timeline.slices["request"].size());
  for (const Json& request : timeline.slices["request"])
    CHECK((request["ts"] >= 1e6 && request["ts"] < 3e6));

  Json longest{{"dur", 0}};
  for (const Json& slice : timeline.slices["decode"]) {
    if (slice["ph"] != "X") continue;
    CHECK((slice["ts"] < 3e6 && slice["ts"].get<double>() + slice["dur"].get<double>() > 1e6));
    if (slice["dur"] > longest["dur"]) longest = slice;
  }
  const Json replay = run["replay"];
  CHECK(1000 * replay["run_step_ms"].get<double>() ==
        Approx(longest["dur"].get<double>()).margin(0.2));
  CHECK(replay["step_ms"].get<double>() ==
        Approx(replay["run_step_ms"].get<double>()).epsilon(0.15));
  CHECK(testing::epsim_json({"run", scenario, "--layers", "3", "--replay",
                             "decode-0:" + replay["step"].dump()})["replay"] == replay);

  run.erase("replay");
  CHECK(run == testing::epsim_json({"run", scenario}));  // watching changes nothing
}

TEST_CASE("a colocated timeline names each kind of step and replays one with its all-reduces") {
  const testing::TempDir folder;
  const std::string trace =
      folder.write("t.csv", "arrival_s,input_tokens,output_tokens\n0,100,30\n0.1,3000,1\n");
  const Json run =
      testing::epsim_json({"run", "one-node", "--set", "software=vllm", "--set",
                           "workload.trace=" + trace, "--timeline", folder / "fleet.json",
                           "--replay", "colocated", "--layers", "3", "--gpus", "0"});
  Timeline timeline(folder / "fleet.json");
  CAPTURE(timeline.faults);
  CHECK(timeline.faults.empty());
  CHECK(timeline.processes ==
        std::set<std::string>{"fleet", "sampled requests", "colocated-0", "colocated-0 GPU 0"});
  REQUIRE(timeline.slices["mixed"].size() == 1);
  const Json& mixed = timeline.slices["mixed"][0];
  CHECK(mixed["args"]["prompt_tokens"] == 3000);
  CHECK(mixed["args"]["tokens"] == 3001);
  CHECK(run["replay"]["step"] == mixed["args"]["step"]);
  CHECK(1000 * run["replay"]["step_ms"].get<double>() ==
        Approx(mixed["dur"].get<double>()).epsilon(0.05));
  CHECK(timeline.slices["all-reduce"].size() == 2 * (3 + 3));  // dense and MoE layers
}

TEST_CASE("a pipeline's timeline has a track for each stage with its bubbles") {
  const std::string engine = GENERATE("fast", "messages");
  const testing::TempDir folder;
  folder.write("t.csv", "arrival_s,input_tokens,output_tokens\n0,6144,3\n");
  const Path scenario = folder.write("s.yaml",
                                     "{model: llama-3.3-70b, platform: h100, workload: {trace: "
                                     "t.csv}, colocated: {gpus: 8, pp: 4, token_budget: 2048}}");
  testing::epsim_json({"run", scenario, "--engine", engine, "--timeline", folder / "fleet.json"});
  Timeline timeline(folder / "fleet.json");
  CAPTURE(engine, timeline.faults);
  CHECK(timeline.faults.empty());
  CHECK(timeline.arrows == (3 + 2) * 3);  // chunks and decode steps, between four stages
  std::map<int, double> by_track;
  for (const char* name : {"prefill", "decode", "bubble"}) {
    for (const Json& slice : timeline.slices[name]) {
      if (slice["ph"] == "X") by_track[slice["tid"]] += slice["dur"].get<double>();
    }
  }
  REQUIRE(by_track.size() == 4);
  for (const auto& [track, time] : by_track)
    CHECK(time == Approx(by_track.begin()->second).epsilon(1e-3));

  testing::epsim_json({"step", scenario, "--phase", "decode", "--batch", "8", "--context", "256",
                       "--engine", engine, "--layers", "2", "--timeline", folder / "step.json"});
  CHECK(Timeline(folder / "step.json").faults.empty());
}

TEST_CASE("a capped step timeline keeps whole GPUs and says how to narrow it") {
  const testing::TempDir folder;
  const LoneInstance unit(load_scenario(folder.write("fleet.yaml", fleet_yaml)), Role::decode);
  TraceWriter writer(folder / "step.json");
  const auto warning = write_step_timeline(
      writer, trace_fast_step(unit, time_step(unit, {Phase::decode, 64, 1000}), 2),
      {.gpus = parse_gpu_list({}, 16), .max_events = 1000});
  writer.commit();
  CHECK_THAT(warning.value_or(""), Contains("--gpus"));
  CHECK((writer.events() > 500 && writer.events() <= 1000));
  CHECK(Timeline(folder / "step.json").faults.empty());
}

TEST_CASE("a capped fleet timeline says how to narrow it and keeps names as text") {
  const testing::TempDir folder;
  TraceWriter writer(folder / "fleet.json");
  FleetTimeline fleet(writer, {}, {"a \"class\"\n"}, {{"prefill", "m"}, {"decode", "m"}}, 100);
  run_scenario(load_scenario(folder.write("fleet.yaml", fleet_yaml)), {.observers = {&fleet}});
  CHECK_THAT(fleet.finish().at(0), Contains("--window +0.000s..+"));
  writer.commit();
  Timeline timeline(folder / "fleet.json");
  CHECK(timeline.faults.empty());
  CHECK(timeline.end < 2e6);
  CHECK(timeline.slices["request"].at(0)["args"]["class"] == "a \"class\"\n");
}

TEST_CASE("a window is in clock time or offsets") {
  const auto minutes = [](const char* text) {
    const TimelineWindow window = parse_window(text, 12 * hour);
    return std::pair(window.from / minute, window.to / minute);
  };
  CHECK(minutes("14:00..14:01") == std::pair(120.0, 121.0));
  CHECK(minutes("+2h..+121min") == std::pair(120.0, 121.0));
  CHECK(minutes("23:59 .. 00:01") == std::pair(719.0, 721.0));
  CHECK(minutes("11:59..12:01") == std::pair(1439.0, 1441.0));
  for (const char* bad : {"14:00", "14:01..14:00", "14:00..14:00", "+2h..+1h", "..", "2..3", ""})
    CHECK_THAT(testing::refusal([&] { minutes(bad); }), Contains("--window"));
}

TEST_CASE("GPUs and steps are chosen by number") {
  CHECK(parse_gpu_list("9, 0-2,1", 16) == std::vector{0, 1, 2, 9});
  for (const char* bad : {"16", "3-1", "-1", "a", "", "1,,2"})
    CHECK_THAT(testing::refusal([&] { parse_gpu_list(bad, 16); }), Contains("--gpus"));
  const StepChoice choice = parse_step_choice("prefill-3:12", {"prefill", "decode"});
  CHECK((choice.pool == 0 && choice.instance == 3 && choice.step == 12U));
  for (const char* bad : {"decode:3", "decode-", "decode-1:", "unit-1", ":-"})
    CHECK_THAT(testing::refusal([&] {
                 parse_step_choice(bad, {"prefill", "decode"});
               }),
               Contains("--replay"));
}

TEST_CASE("an audit's timelines nest, at the time of day of their steps") {
  testing::skip_if_sanitized("it has hundreds of actors");
  const testing::TempDir folder;
  const Json run = testing::epsim_json(
      {"run", folder.write("fleet.yaml", fleet_yaml + "audit: 2s"), "--out", folder / "out"});
  int traces = 0;
  for (const Json& step : run["audit"]["steps"]) {
    if (step["trace"].is_null()) continue;
    ++traces;
    const Timeline timeline(folder / "out" / step["trace"].get<std::string>());
    CHECK(timeline.faults.empty());
    CHECK(timeline.processes.size() == 8);
    CHECK(timeline.end / 1000 - 1000 * step["at_s"].get<double>() ==
          Approx(step["messages_ms"].get<double>()).epsilon(0.01));
  }
  CHECK(traces == 2);
}
