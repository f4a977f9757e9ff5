#include "analysis/monitoring/replay.hpp"

#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "analysis/monitoring/inferred.hpp"
#include "core/log.hpp"
#include "core/text.hpp"
#include "fleet/gauges.hpp"
#include "results/run.hpp"
#include "router/simulation.hpp"

namespace epsim::monitoring {
namespace {

/// Looks at a run as Prometheus would.
class Scraper final : public Driver, public Observer {
 public:
  Scraper(const Monitored& service, Seconds warm_up)
      : length_(service.windows.front().length),
        sums_(service.windows.size()),
        warm_up_(warm_up),
        interval_(std::min(length_ / 16, std::max(service.whole.length / 20'000, 15 * second))) {}

  Seconds advance(Simulation& simulation, Seconds until) override {
    const Seconds next = (static_cast<double>(scrapes_) + 0.5) * interval_;
    if (index_of(next) >= sums_.size()) return simulation.advance_to(until);
    const Seconds time = simulation.advance_to(std::min(until, warm_up_ + next));
    if (time < warm_up_ + next) return time;
    ++scrapes_;
    const Router& router = simulation.router();
    const EngineGauges gauges = engine_gauges(router, router.routes().all());
    sums_[index_of(next)].add({.scrapes = 1,
                               .instances = 1.0 * gauges.instances,
                               .running = gauges.running,
                               .waiting = gauges.waiting,
                               .kv_use = gauges.kv_use});
    return time;
  }

  bool wants_steps() const override { return false; }
  bool wants_requests() const override { return true; }
  void on_request(std::uint64_t /*number*/, const RequestRecord& request) override {
    const auto at = [&](Seconds time) -> Sums& {
      return sums_[std::min(index_of(time), sums_.size() - 1)];
    };
    at(request.arrival).arrivals += 1;
    if (request.outcome != Outcome::completed) return;
    const Seconds first = request.arrival + request.ttft;
    const Seconds end = request.arrival + request.e2e;
    at(first).add({.begun = 1, .ttft = request.ttft});
    for (std::size_t index = index_of(first); index <= index_of(end) && end > first; ++index) {
      const Seconds from = static_cast<double>(index) * length_;
      const Seconds part = std::min(end, from + length_) - std::max(first, from);
      at(from + length_ / 2).add({.tokens = part / request.tpot(), .decoding = part});
    }
  }

  void fill(Replay& replay) const {
    Sums all;
    for (const Sums& each : sums_) {
      replay.simulated.push_back(each.window(length_));
      all.add(each);
    }
    replay.whole = all.window(replay.measured.whole.length);
  }

 private:
  struct Sums {
    double arrivals = 0;
    double begun = 0;
    Seconds ttft;
    double tokens = 0;
    Seconds decoding;
    double scrapes = 0;
    double instances = 0;
    double running = 0;
    double waiting = 0;
    double kv_use = 0;

    void add(const Sums& more) {
      for (double Sums::*each : {&Sums::arrivals, &Sums::begun, &Sums::tokens, &Sums::scrapes,
                                 &Sums::instances, &Sums::running, &Sums::waiting, &Sums::kv_use})
        this->*each += more.*each;
      ttft += more.ttft;
      decoding += more.decoding;
    }
    Window window(Seconds length) const {
      return {.length = length,
              .arrivals = arrivals,
              .ttft = ttft / begun,
              .itl = decoding / tokens,
              .running = running / scrapes,
              .waiting = waiting / scrapes,
              .kv_use = kv_use / instances,
              .instances = instances / scrapes};
    }
  };

  std::size_t index_of(Seconds time) const { return static_cast<std::size_t>(time / length_); }

  Seconds length_;
  std::vector<Sums> sums_;
  Seconds warm_up_;
  Seconds interval_;
  std::size_t scrapes_ = 0;
};

struct ComparedFigure {
  const char* key;
  const char* title;
  double (*of)(const Window&);
};

const std::array<ComparedFigure, 7> compared_figures = {
    {{"requests_per_s", "Requests a second",
      [](const Window& w) { return w.arrivals / w.length.value; }},
     {"ttft_ms", "Mean TTFT, ms", [](const Window& w) { return w.ttft / millisecond; }},
     {"itl_ms", "Mean ITL, ms a token", [](const Window& w) { return w.itl / millisecond; }},
     {"running", "Running requests", [](const Window& w) { return w.running; }},
     {"waiting", "Waiting requests", [](const Window& w) { return w.waiting; }},
     {"kv_use", "KV use", [](const Window& w) { return w.kv_use; }},
     {"instances", "Instances", [](const Window& w) { return w.instances; }}}};

/// Returns what the user should know.
std::vector<std::string> prepare(Node& scenario, const Monitored& service) {
  if (!service.has_rate) {
    throw InputError({service.source}, "a scrape has no times, and so no rate",
                     "give the time that its counters cover with --last, or Prometheus's history");
  }
  for (const char* key : {"workload", "duration", "warm_up"}) erase_key(scenario, key);
  std::vector<std::string> notes = match_fleet(scenario, service);
  for (const std::string& note : unseen_in(service)) notes.push_back("assumed: " + note);
  return notes;
}

void set_traffic(Node& scenario, Node traffic, Seconds duration, const Monitored& service) {
  set_value(traffic, "duration", values::text().show(fmt::format("{:.8g}s", duration.value)));
  attribute_to(traffic, {service.source});
  set_value(scenario, "workload.synthetic", traffic);
}

}  // namespace

Replay replay(const Monitored& service, Node scenario) {
  Replay result{.measured = service, .warnings = prepare(scenario, service)};
  set_traffic(scenario, traffic_of(service), service.whole.length, service);
  result.scenario = read_scenario(scenario);
  Deployment deployment(result.scenario);
  Scraper scraper(service, deployment.workload.warm_up);
  const RunResult run = run_scenario(result.scenario, std::move(deployment),
                                     {.observers = {&scraper}, .driver = &scraper});
  scraper.fill(result);
  result.warnings.insert(result.warnings.end(), run.warnings.begin(), run.warnings.end());
  return result;
}

Json replay_json(const Replay& replay) {
  const Monitored& service = replay.measured;
  Json json = {{"name", replay.scenario.name},
               {"source", service.source},
               {"starts_at_s", service.starts_at},
               {"window_s", service.windows.front().length.value}};
  for (const auto& [key, title, of] : compared_figures) {
    Json& figure = json["figures"][key] = {{"measured", of(service.whole)},
                                           {"simulated", of(replay.whole)},
                                           {"error", of(replay.whole) / of(service.whole) - 1}};
    for (const Window& each : service.windows) figure["measured_over_time"].push_back(of(each));
    for (const Window& each : replay.simulated) figure["simulated_over_time"].push_back(of(each));
  }
  json["warnings"] = replay.warnings;
  return json;
}

std::string replay_text(const Replay& replay) {
  const Monitored& service = replay.measured;
  const auto shown = [](double value) { return std::isfinite(value) ? amount_text(value) : "-"; };
  std::vector<std::vector<std::string>> rows = {{"", "measured", "simulated", "error"}};
  for (const auto& [key, title, of] : compared_figures) {
    const double error = of(replay.whole) / of(service.whole) - 1;
    rows.push_back({title, shown(of(service.whole)), shown(of(replay.whole)),
                    std::isfinite(error) ? fmt::format("{:+.0f}%", 100 * error) : "-"});
  }
  return fmt::format("{} against {} of metrics, with {} requests\n\n{}", replay.scenario.name,
                     rounded_text(service.whole.length), with_commas(service.whole.arrivals),
                     text_table(rows, "lrrr"));
}

std::vector<MeasuredRun> runs_of(const Monitored& service, Node scenario) {
  constexpr std::size_t most_runs = 8;
  constexpr double enough_requests = 2000;  // for steady means
  for (const std::string& note : prepare(scenario, service)) log_warning(note);
  const Scenario given = read_scenario(scenario);
  std::vector<Window> windows = service.windows;
  std::erase_if(windows, [](const Window& each) {
    return !(each.arrivals >= 50 && each.ttft > Seconds{} && each.input.mean > 0 &&
             each.output.mean > 0);
  });
  if (windows.empty()) {
    throw InputError({service.source}, "there are too few requests with a TTFT to fit to",
                     "give a time with at least 50");
  }
  std::ranges::stable_sort(windows, {}, &Window::arrivals);
  std::vector<MeasuredRun> runs(std::min(most_runs, windows.size()));
  for (std::size_t index = 0; index < runs.size(); ++index) {
    const Window& window = windows[(2 * index + 1) * windows.size() / (2 * runs.size())];
    MeasuredRun& run = runs[index] = {{service.source}, groups_of(given, "metrics"), scenario};
    set_traffic(run.scenario, steady_traffic(window),
                enough_requests / window.arrivals * window.length, service);
    if (given.pools.size() == 1 && !given.pools.front().units.is_fixed() && window.instances >= 1) {
      set_value(run.scenario, given.pools.front().key("units"),
                values::text().show(fmt::format("{:.0f}", window.instances)));
    }
    run.measured[measure_of(Latency::ttft, Statistic::mean)] = window.ttft / millisecond;
    if (const Seconds tpot = window.tpot > Seconds{} ? window.tpot : window.itl; tpot > Seconds{})
      run.measured[measure_of(Latency::tpot, Statistic::mean)] = tpot / millisecond;
  }
  return runs;
}

}  // namespace epsim::monitoring
