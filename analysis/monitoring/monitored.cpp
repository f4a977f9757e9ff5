#include "analysis/monitoring/monitored.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "core/quantities.hpp"
#include "core/text.hpp"

namespace epsim::monitoring {
namespace {

using Figures = std::vector<double>;  // one for each stretch of time

void add_to(Figures& sums, const Figures& more, double factor = 1) {
  for (std::size_t at = 0; at < sums.size(); ++at) sums[at] += factor * more[at];
}

double ratio(double part, double whole) { return whole > 0 ? part / whole : NAN; }

Figures even_edges(double from, double to, double stretches) {
  Figures edges(static_cast<std::size_t>(stretches) + 1);
  for (std::size_t at = 0; at < edges.size(); ++at)
    edges[at] = std::lerp(from, to, static_cast<double>(at) / std::floor(stretches));
  return edges;
}

/// Whether two series of one process and metric are of different scrapers, at the same time.
bool is_scraped_twice(const Series& one, const Series& other) {
  const auto differs = [&](const char* label) { return one.label(label) != other.label(label); };
  return std::ranges::any_of(std::array{"job", "service", "prometheus_replica"}, differs) &&
         one.samples.front().time < other.samples.back().time &&
         other.samples.front().time < one.samples.back().time;
}

/// One scraped process.
struct Server {
  std::array<std::vector<const Series*>, metric_count> series;
  std::array<int, metric_count> ages{};
  bool only_prefills = false;

  const std::vector<const Series*>& of(Metric metric) const {
    return series.at(static_cast<std::size_t>(metric));
  }
  void add(const MetricName& name, const Series& one) {
    const auto index = static_cast<std::size_t>(name.metric);
    if (!series[index].empty() && name.age > ages[index]) return;
    if (name.age < ages[index]) series[index].clear();
    ages[index] = name.age;
    const auto is_copy = [&](const Series* other) { return is_scraped_twice(one, *other); };
    if (std::ranges::none_of(series[index], is_copy)) series[index].push_back(&one);
  }
  /// Of the first of `choices` that it has: a counter's increases, or a gauge's means.
  Figures sum(std::initializer_list<Metric> choices, const Figures& edges) const {
    Figures sums(edges.size() - 1);
    for (const Metric metric : choices) {
      for (const Series* each : of(metric))
        add_to(sums, is_gauge(metric) ? each->means(edges) : each->increases(edges));
      if (!of(metric).empty()) break;
    }
    return sums;
  }
};

const std::initializer_list<Metric> ended_requests = {Metric::finished, Metric::output_count,
                                                      Metric::ttft_count};

class ServiceReader {
 public:
  ServiceReader(SeriesSet set, const MetricsRequest& request)
      : set_(std::move(set)), where_{shown_source(request.sources.front())} {
    service_.source = where_.file;
    std::erase_if(set_.all, [](const auto& each) { return each.second.second.samples.empty(); });
    if (set_.all.empty())
      throw InputError(where_, "no metric has a value", "give a time with traffic");
    identify();
    settle_times(request);
    for (const auto& [key, each] : set_.all) {
      const Series& series = each.second;
      servers_[series.label("instance") + " " + series.label("pod")].add(each.first, series);
      span_ = {std::min(span_[0], series.samples.front().time),
               std::max(span_[1], series.samples.back().time)};
    }
  }

  Monitored read() {
    find_prefill_servers();
    read_capacity();
    service_.whole = windows_between(span_).front();
    if (!(service_.whole.input.mean > 0 && service_.whole.output.mean > 0)) {
      throw InputError(where_, "no request has finished in these metrics",
                       "give those of a time with traffic, and with the engine's token counters");
    }
    const Figures edges = busy_edges();
    if (service_.starts_at > 0) service_.starts_at = edges.front();
    service_.windows = windows_between(edges);
    service_.whole.length = {edges.back() - edges.front()};
    const Window busy = windows_between({edges.front(), edges.back()}).front();
    for (double Window::*gauge : {&Window::running, &Window::waiting, &Window::kv_use})
      service_.whole.*gauge = busy.*gauge;
    service_.whole.instances = busy.instances;
    return service_;
  }

 private:
  void identify() {
    std::set<std::string> engines;
    std::set<std::string> models;
    for (const auto& [key, each] : set_.all) {
      engines.insert(each.first.engine);
      if (const std::string name = each.second.label("model_name"); !name.empty())
        models.insert(name);
    }
    if (models.size() > 1 || engines.size() > 1) {
      std::vector<std::string> names;
      for (const std::string& name : models.size() > 1 ? models : engines)
        names.push_back(in_quotes(name));
      throw InputError(where_,
                       fmt::format("these are the metrics of {}", fmt::join(names, " and ")),
                       "choose one with --where model_name=NAME, or by another label");
    }
    service_.engine = *engines.begin();
    service_.model = models.empty() ? "" : *models.begin();
    if (set_.checkpoints.contains(service_.model))
      service_.model = set_.checkpoints[service_.model];
  }

  /// Scrapes become two samples: of when the counters began, or of the earliest, and of the latest.
  void settle_times(const MetricsRequest& request) {
    Figures gaps;
    bool has_scrapes = false;
    for (auto& [key, each] : set_.all) {
      std::vector<Sample>& samples = each.second.samples;
      if (std::ranges::any_of(samples, [](const Sample& one) { return std::isnan(one.time); })) {
        has_scrapes = true;
        continue;
      }
      std::ranges::stable_sort(samples, {}, &Sample::time);
      const auto is_same = [](const Sample& a, const Sample& b) { return a.time == b.time; };
      samples.erase(std::unique(samples.begin(), samples.end(), is_same), samples.end());
      for (std::size_t next = 1; next < samples.size(); ++next)
        gaps.push_back(samples[next].time - samples[next - 1].time);
    }
    if (!gaps.empty()) return settle_history(gaps, has_scrapes, request);
    service_.has_rate = request.last.has_value();
    service_.scrape_interval = request.last.value_or(second);
    for (auto& [key, each] : set_.all) {
      std::vector<Sample>& samples = each.second.samples;
      const auto [least, most] = std::ranges::minmax(samples, {}, &Sample::value);
      const bool is_counter = !is_gauge(each.first.metric);
      const double mean = (least.value + most.value) / 2;
      samples = {{0, !is_counter          ? mean
                     : samples.size() > 1 ? least.value
                                          : 0},
                 {service_.scrape_interval.value, is_counter ? most.value : mean}};
    }
    if (set_.unknown_servers > 1)
      service_.assumptions.emplace_back("each scrape is of another server");
  }

  void settle_history(Figures gaps, bool has_scrapes, const MetricsRequest& request) {
    if (has_scrapes) {
      throw InputError(where_, "some samples have times, and those of a scrape have none",
                       "give either scrapes or Prometheus's history");
    }
    if (request.last && std::ranges::none_of(request.sources, is_url))
      throw InputError({"--last"}, "these metrics have times of their own", "leave it out");
    std::ranges::sort(gaps);
    service_.scrape_interval = {gaps[gaps.size() / 2]};
    service_.starts_at = 1;
    find_absences();
  }

  /// A server without samples for five intervals was away if others have some in that time. If none
  /// has, it is the record that has a hole.
  void find_absences() {
    const double interval = service_.scrape_interval.value;
    std::set<double> times;
    for (const auto& [key, each] : set_.all) {
      for (const Sample& sample : each.second.samples) times.insert(sample.time);
    }
    double hole = 0;
    for (auto& [key, each] : set_.all) {
      std::vector<Sample>& samples = each.second.samples;
      for (std::size_t next = 1; next < samples.size(); ++next) {
        const double from = samples[next - 1].time;
        const double to = samples[next].time;
        if (to - from <= 5 * interval) continue;
        samples[next].follows_absence = *times.upper_bound(from + interval) < to - interval;
        if (!samples[next].follows_absence) hole = std::max(hole, to - from);
      }
    }
    if (hole > 0) {
      service_.assumptions.push_back(
          fmt::format("in {:.0f} s without any sample, the servers stayed and traffic was even, "
                      "which hides its peaks; if those are two exports, give one",
                      hole));
    }
  }

  /// A prefill server counts each request too, as one with a single output token.
  void find_prefill_servers() {
    std::vector<Server*> brief;
    bool has_others = false;
    for (auto& [name, server] : servers_) {
      const double tokens = ratio(server.sum({Metric::output_sum, Metric::output_tokens}, span_)[0],
                                  server.sum(ended_requests, span_)[0]);
      if (tokens < 1.05) brief.push_back(&server);
      has_others |= tokens >= 1.05;
    }
    service_.is_disaggregated = has_others && !brief.empty();
    if (!service_.is_disaggregated) return;
    for (Server* server : brief) server->only_prefills = true;
    service_.assumptions.push_back(fmt::format(
        "{} with answers of one token only prefill, and TTFT is their time plus that of the others",
        counted(static_cast<double>(brief.size()), "server")));
  }

  void read_capacity() {
    for (const auto& [name, server] : servers_) {
      if (server.only_prefills || server.of(Metric::capacity).empty() ||
          server.of(Metric::running).empty())
        continue;
      const Series& info = *server.of(Metric::capacity).front();
      const auto number = [&](const char* label) { return parse_number(info.label(label)); };
      service_.kv_tokens = number("block_size")
                               ? *number("block_size") * number("num_gpu_blocks").value_or(0)
                               : info.samples.back().value;
      service_.cache_config = info.labels;
    }
  }

  enum class Among { all, answering, prefilling };
  bool is_among(const Server& server, Among among) const {
    return among == Among::all || !service_.is_disaggregated ||
           server.only_prefills == (among == Among::prefilling);
  }

  Figures sum(std::initializer_list<Metric> choices, const Figures& edges,
              Among among = Among::answering) const {
    Figures sums(edges.size() - 1);
    for (const auto& [name, server] : servers_) {
      if (is_among(server, among)) add_to(sums, server.sum(choices, edges));
    }
    return sums;
  }

  /// Engines count a request when it ends. What has arrived is that, plus the growth of what is in.
  Figures arrivals(const Figures& edges) const {
    Figures counts = sum(ended_requests, edges);
    for (const auto& [name, server] : servers_) {
      for (const Metric metric : {Metric::running, Metric::waiting}) {
        for (const Series* series : server.of(metric)) {
          // Servers are scraped at different moments, so each is taken to last to the span's ends.
          const auto at = [&](double time) {
            return series->at(
                std::clamp(time, series->samples.front().time, series->samples.back().time));
          };
          for (std::size_t index = 0; index < counts.size(); ++index)
            counts[index] += at(edges[index + 1]) - at(edges[index]);
        }
      }
    }
    return counts;
  }

  /// A window has enough requests that its count is mostly demand and not chance, which the
  /// simulated arrivals add again.
  Figures busy_edges() const {
    constexpr double enough_requests = 100;
    constexpr double most_windows = 1440;
    const double gap = service_.scrape_interval.value;
    const Figures fine = even_edges(span_[0], span_[1],
                                    std::clamp(std::round((span_[1] - span_[0]) / gap), 1.0, 1e4));
    const Figures counts = arrivals(fine);
    const auto is_busy = [](double count) { return count > 0.25; };
    const auto first = std::ranges::find_if(counts, is_busy);
    if (first == counts.end()) return span_;
    const double from = fine[first - counts.begin()];
    const double to = fine[counts.rend() - std::find_if(counts.rbegin(), counts.rend(), is_busy)];
    const double shortest = std::max(gap, to - from >= 600 ? 60.0 : 1.0);
    return even_edges(from, to,
                      std::clamp(std::min(service_.whole.arrivals / enough_requests,
                                          (to - from) / shortest + 1e-6),
                                 1.0, most_windows));
  }

  void add_buckets(std::vector<Window>& windows, LengthCounts Window::*lengths, Metric metric,
                   const Figures& edges) const {
    for (const auto& [name, server] : servers_) {
      if (server.only_prefills) continue;
      std::map<double, Figures> up_to;
      for (const Series* series : server.of(metric)) {
        const double bound = parse_number(series->label("le")).value_or(INFINITY);
        add_to(up_to.try_emplace(bound, windows.size()).first->second, series->increases(edges));
      }
      std::pair<double, Figures> below{0, Figures(windows.size())};
      for (const auto& [bound, counts] : up_to) {
        for (std::size_t at = 0; at < windows.size(); ++at) {
          if (const double count = counts[at] - below.second[at]; count > 1e-6)
            (windows[at].*lengths).buckets[{below.first, bound}] += count;
        }
        below = {bound, counts};
      }
    }
  }

  Figures presence(Metric metric, const Figures& edges) const {
    Figures sums(edges.size() - 1);
    for (const auto& [name, server] : servers_) {
      for (const Series* series : server.of(metric)) add_to(sums, series->presence(edges));
    }
    return sums;
  }

  std::vector<Window> windows_between(const Figures& edges) const {
    std::vector<Window> windows(edges.size() - 1);
    const auto set = [&](const auto& field, const Figures& parts, const Figures& wholes) {
      for (std::size_t at = 0; at < windows.size(); ++at)
        std::invoke(field, windows[at]) = {ratio(parts[at], wholes[at])};
    };
    const auto of = [&](Metric metric, Among among = Among::answering) {
      return sum({metric}, edges, among);
    };
    const auto has = [&](Metric metric) { return presence(metric, span_).front() > 0; };
    const Figures ones(windows.size(), 1);
    const Figures begun = of(Metric::ttft_count);
    const Figures requests =
        sum({Metric::output_count, Metric::finished, Metric::ttft_count}, edges);
    set(&Window::arrivals, arrivals(edges), ones);
    set([](Window& each) -> double& { return each.input.mean; },
        sum({Metric::input_sum, Metric::prompt_tokens}, edges), requests);
    set([](Window& each) -> double& { return each.output.mean; },
        sum({Metric::output_sum, Metric::output_tokens}, edges), requests);
    add_buckets(windows, &Window::input, Metric::input_bucket, edges);
    add_buckets(windows, &Window::output, Metric::output_bucket, edges);
    set(&Window::hit_share, of(Metric::hits, Among::prefilling),
        sum({Metric::queries, Metric::prompt_tokens}, edges, Among::prefilling));
    Figures tokens = of(Metric::drafts);
    add_to(tokens, of(Metric::accepted));
    set(&Window::tokens_per_step,
        has(Metric::drafts) ? tokens : of(Metric::accept_length, Among::all),
        has(Metric::drafts) ? of(Metric::drafts) : presence(Metric::accept_length, edges));
    set(&Window::ttft, of(Metric::ttft_sum, Among::all), begun);
    // vLLM counts one gap for a step, however many tokens that gives.
    Figures later_tokens = of(has(Metric::drafts) ? Metric::output_tokens : Metric::itl_count);
    if (has(Metric::drafts)) add_to(later_tokens, begun, -1);
    set(&Window::itl, of(Metric::itl_sum), later_tokens);
    set(&Window::tpot, of(Metric::tpot_sum), of(Metric::tpot_count));
    const Figures none(windows.size());
    set(&Window::running, of(Metric::running, Among::all), has(Metric::running) ? ones : none);
    set(&Window::waiting, of(Metric::waiting, Among::all), has(Metric::waiting) ? ones : none);
    set(&Window::kv_use, of(Metric::kv_use, Among::all), presence(Metric::kv_use, edges));
    set(&Window::instances, presence(Metric::running, edges), has(Metric::running) ? ones : none);
    for (std::size_t at = 0; at < windows.size(); ++at) {
      windows[at].from = {edges[at] - edges.front()};
      windows[at].length = {edges[at + 1] - edges[at]};
      windows[at].arrivals = std::max(0.0, windows[at].arrivals);
    }
    return windows;
  }

  SeriesSet set_;
  Location where_;
  std::map<std::string, Server> servers_;
  Figures span_{INFINITY, -INFINITY};
  Monitored service_;
};

}  // namespace

Monitored monitor(SeriesSet set, const MetricsRequest& request) {
  return ServiceReader(std::move(set), request).read();
}

}  // namespace epsim::monitoring
