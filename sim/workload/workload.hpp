#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "workload/period.hpp"
#include "workload/request.hpp"
#include "workload/workload_settings.hpp"

namespace epsim {

inline constexpr std::size_t max_traffic_classes = 64;
inline constexpr std::size_t max_traffic_models = 128;

struct Workload;

/// What is known of traffic that goes on before a run and after it.
struct Surroundings {
  Seconds duration;        // of the run's own part
  double rate = 1;         // in requests a second, roughly
  Seconds before_window;   // how far into the traffic the run begins
  bool has_start = false;  // there is nothing before that
  Seconds turn_gap;        // of conversations that are not sessions
  /// Later requests continue earlier ones, so the traffic cannot be joined from pieces.
  bool is_one_stream = false;
  /// Some typical requests.
  std::function<std::unique_ptr<RequestSource>()> sample;
  /// Opens `length` of the traffic, timed from the time `from` of the run, which may be negative.
  std::function<Workload(Seconds from, Seconds length)> open;
};

struct Workload {
  std::unique_ptr<RequestSource> source;
  std::string description;
  /// The scenario's, or else a synthetic or repeated workload's own. Arrivals stop there.
  std::optional<Seconds> duration;
  Seconds starts_at;                        // the clock time at the start of the run
  std::vector<std::string> classes{"all"};  // by Request::traffic_class
  /// A closed loop keeps this many requests in flight and ignores arrival times, so its source
  /// goes on past the duration.
  std::optional<int> concurrency;
  /// Where a closed loop has a `max_rate`: draws the time until its next request is made.
  std::function<Seconds()> next_gap;
  bool has_blocks = false;  // some requests carry hash ids
  bool is_endless = false;  // a closed loop that only the duration ends
  /// Some of the source's requests stand for sessions, which a SessionPlayer turns into requests.
  /// A closed loop's client then stays with one session to its end.
  bool has_sessions = false;
  bool lacks_max_tokens = false;  // some requests set no limit on their answer
  /// The requests with hash ids that came before a window, at negative times; null if none can.
  std::unique_ptr<RequestSource> earlier;

  std::optional<Surroundings> surroundings;
  /// The source's times begin with a warm-up, which the duration follows, and then a cool-down.
  /// Only the requests between those two are counted.
  Seconds warm_up;
  Seconds cool_down;

  /// By Request::model, as the traffic spells them. An empty name is of requests that name none.
  std::vector<std::string> models{""};
  std::map<std::string, Location> first_asked;  // the first row of each that a trace has
  std::vector<std::uint8_t> first_models;       // of each class of a mix, whose models are its own

  /// Whether requests of the class may ask for that one of `models`.
  bool may_ask(std::size_t traffic_class, std::size_t model) const {
    return first_models.empty() ||
           std::ranges::upper_bound(first_models, model) - first_models.begin() ==
               std::ptrdiff_t(traffic_class) + 1;
  }
  /// The end of the duration in the source's times; infinite if there is none.
  Seconds end() const { return warm_up + duration.value_or(Seconds::infinite()); }
  Period counted() const { return {warm_up, cool_down > Seconds{} ? end() : Seconds::infinite()}; }
};

/// The same arguments give the same requests. `duration` and `warm_up` are the scenario's.
/// Throws SettingError if there is no workload or it is inconsistent.
Workload open_workload(const WorkloadSettings& settings, std::uint64_t seed,
                       std::optional<Seconds> duration, std::optional<Seconds> warm_up = Seconds{});

/// Opens the workload for an estimate that simulates no fleet. Sessions are turned into plain
/// requests; see `unfold_sessions`.
Workload preview_workload(const WorkloadSettings& settings, std::uint64_t seed,
                          std::optional<Seconds> duration,
                          std::optional<Seconds> warm_up = Seconds{});

}  // namespace epsim
