#include "workload/workload_settings.hpp"

#include <cmath>

#include "core/text.hpp"
#include "workload/request.hpp"

namespace epsim {
namespace {

Value<Repeat> repeat_value() {
  const Value<int> times = values::integer(1, 1'000'000);
  const Value<Seconds> fill = values::quantity(millisecond, max_workload_time);
  return {[=](const Node& node, const std::string& key, Repeat& repeat) {
            repeat = {};
            if (parse_number(trimmed(node.text))) {
              times.read(node, key, repeat.times);
            } else {
              fill.read(node, key, repeat.fill.emplace());
            }
          },
          [=](const Repeat& repeat) {
            return repeat.fill ? fill.show(*repeat.fill) : times.show(repeat.times);
          },
          [=](const Repeat& /*repeat*/) {
            return SettingInfo{.accepts = "a count such as 24, or a time such as 24h",
                               .json_types = {"integer", "string"}};
          }};
}

}  // namespace

std::pair<Seconds, Seconds> TimeWindow::offsets(Seconds start) const {
  const Seconds begin = from.offset(start);
  Seconds end = to.offset(start);
  if (to.is_clock && end <= begin) end += (std::floor((begin - end) / day) + 1) * day;
  return {begin, end};
}

Value<TimeWindow> window_value() {
  const std::string accepts = "FROM..TO, such as 22:00..23:00 or +2h..+3h";
  return {[=](const Node& node, const std::string& key, TimeWindow& window) {
            const std::size_t dots = node.text.find("..");
            const auto from = parse_moment(node.text.substr(0, dots));
            const auto to =
                dots == std::string::npos ? std::nullopt : parse_moment(node.text.substr(dots + 2));
            if (!from || !to || std::max(from->time, to->time) > max_workload_time) {
              throw InputError(node.where, key + " cannot be " + in_quotes(node.text),
                               "give " + accepts);
            }
            window = {*from, *to};
          },
          [](const TimeWindow& window) {
            return Node{.kind = Node::Kind::text,
                        .text = moment_text(window.from) + ".." + moment_text(window.to)};
          },
          [=](const TimeWindow& /*window*/) {
            return SettingInfo{.accepts = accepts, .json_types = {"string"}};
          }};
}

void declare(Settings& s, SourceSettings& source) {
  s.add("trace", source.trace, values::or_word("none", values::file()),
        "A CSV or JSON file of requests, plain or gzipped, or a file or folder of agent sessions.");
  s.add("synthetic", source.synthetic, values::or_word("none", traffic_value()),
        "Generated traffic, in place of a trace.");
  s.add("scale", source.scale, values::number(1e-6, 1e6), "Multiplies the request rate.");
  s.add("window", source.window, values::or_word("all", window_value()),
        "The part to use, in the traffic's own time; the run starts where it does.");
  s.add("scale_by", source.scale_by,
        values::choice<ScaleBy>({{"time", ScaleBy::time}, {"copies", ScaleBy::copies}}),
        "How `scale` applies to a trace: `time` plays the same requests faster, and `copies` adds "
        "shifted copies of them in the same time.");
  s.add("repeat", source.repeat, repeat_value(),
        "Plays a trace this many times or for this long, each time with fresh hash ids.");
  s.add("curve", source.curve, values::or_word("flat", demand_value()),
        "A demand curve that speeds a trace up and slows it down, keeping its mean rate.");
  s.add("spread_ties", source.spread_ties, values::boolean(),
        "Spreads a trace's requests that share a time evenly up to its next time.");
  s.add("arrivals", source.arrivals, values::or_word("recorded", values::record<ArrivalProcess>()),
        "Arrival times for a trace of lengths only, or in place of a trace's own.");
  s.add("sessions", source.sessions, values::or_word("auto", values::boolean()),
        "Whether a trace's turns wait for the previous answer of their session. auto is true for "
        "agent sessions, and where a session column is named or comes with think times.");
  declare(s, source.reading);
}

void declare(Settings& s, ClassSettings& traffic_class) {
  s.require("name", traffic_class.name, values::text(), "The class's name in the results.");
  s.add("model", traffic_class.model, values::or_word("auto", values::text()),
        "The model that its requests ask for. auto is a trace's model column, or else the "
        "scenario's model.");
  declare(s, static_cast<SourceSettings&>(traffic_class));
}

void declare(Settings& s, WorkloadSettings& workload) {
  declare(s, static_cast<SourceSettings&>(workload));
  s.add("mix", workload.mix, values::list_of(values::record<ClassSettings>()),
        "Several workloads at once, as named classes with their own latency figures.");
  s.add("concurrency", workload.concurrency, concurrency_value(),
        "Runs a closed loop with this many clients, in place of arrival times. Each client sends "
        "its next request, or begins its next session, when the last one ends.");
  s.add("max_rate", workload.max_rate, values::or_word("none", values::number(1e-6, 1e6)),
        "Caps a closed loop's rate, in requests a second. Requests are made at this rate, and each "
        "is sent once a client is free.");
  s.add("max_rate_cv", workload.max_rate_cv, values::number(0, 10),
        "Standard deviation over mean of the gaps under max_rate: 0 is even, and 1 is Poisson.");
  s.add("shift", workload.shift, values::integer(0, 1'000'000),
        "Moves each gap between a trace's arrivals this many requests on, so that the bursts stay "
        "and other requests are in them.");
}

bool WorkloadSettings::replays_a_trace() const {
  const auto has_trace = [](const SourceSettings& source) { return source.trace.has_value(); };
  return !concurrency && (has_trace(*this) || std::ranges::any_of(mix, has_trace));
}

void WorkloadSettings::redraw_trace(int draw) {
  constexpr int places_between_draws = 3;
  if (replays_a_trace()) shift += draw * places_between_draws;
}

}  // namespace epsim
