#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/values.hpp"
#include "workload/request.hpp"
#include "workload/synthetic/traffic.hpp"
#include "workload/trace/trace_settings.hpp"

namespace epsim {

/// A stretch of time, written "22:00..23:00" or "+2h..+121min".
struct TimeWindow {
  Moment from;
  Moment to;

  /// Both ends as offsets in a run that starts at the clock time `start`. A clock time at the end
  /// is its first occurrence after the beginning.
  std::pair<Seconds, Seconds> offsets(Seconds start) const;
};

Value<TimeWindow> window_value();

/// A number of passes through a trace, or else the time to fill with them.
struct Repeat {
  int times = 1;
  std::optional<Seconds> fill;
};

enum class ScaleBy { time, copies };

/// One trace or one synthetic description, and how it is shaped.
struct SourceSettings {
  std::optional<Path> trace;
  std::optional<Traffic> synthetic;
  double scale = 1;
  std::optional<TimeWindow> window;
  ScaleBy scale_by = ScaleBy::time;
  Repeat repeat;
  std::optional<DemandShape> curve;
  bool spread_ties = false;
  std::optional<ArrivalProcess> arrivals;
  std::optional<bool> sessions;
  TraceSettings reading;
};

struct ClassSettings : SourceSettings {
  std::string name;
  std::optional<std::string> model;
};

struct WorkloadSettings : SourceSettings {
  std::vector<ClassSettings> mix;
  std::optional<int> concurrency;
  std::optional<double> max_rate;
  double max_rate_cv = 1;
  int shift = 0;
  /// Not a key. If set, only the requests that it keeps arrive, and they name no model.
  std::function<bool(const Request&)> keeps;

  bool is_given() const { return trace || synthetic || !mix.empty(); }
  bool is_closed_loop() const { return concurrency || (synthetic && synthetic->concurrency); }
  /// Whether a trace's requests arrive at times, as opposed to in a closed loop.
  bool replays_a_trace() const;
  /// No seed changes a trace, so for the `draw`th other seed this shifts it instead.
  void redraw_trace(int draw);
};

void declare(Settings& s, SourceSettings& source);
void declare(Settings& s, ClassSettings& traffic_class);
void declare(Settings& s, WorkloadSettings& workload);

}  // namespace epsim
