#include "workload/workload.hpp"

#include <fmt/format.h>

#include "config/yaml.hpp"
#include "core/random.hpp"
#include "core/text.hpp"
#include "io/parquet.hpp"
#include "io/utf8.hpp"
#include "workload/mix.hpp"
#include "workload/sessions/session_replay.hpp"
#include "workload/sessions/unfold.hpp"
#include "workload/stretches.hpp"
#include "workload/synthetic/distributions.hpp"
#include "workload/synthetic/synthetic.hpp"
#include "workload/trace/replay.hpp"
#include "workload/warm_up.hpp"

namespace epsim {
namespace {

/// Refuses any key that is set and would have no effect, being none of `used`.
void allow_only(const std::vector<std::string>& used, const SourceSettings& settings,
                const std::string& key, const char* problem, const char* remedy) {
  const Node defaults = show_settings(SourceSettings{});
  for (const Node& given : show_settings(settings).children) {
    if (std::find(used.begin(), used.end(), given.key) != used.end()) continue;
    if (to_yaml(given) != to_yaml(*defaults.find(given.key))) {
      throw SettingError(key + "." + given.key, problem, remedy);
    }
  }
}

Workload open_source(const SourceSettings& settings, const Opening& opening) {
  if (settings.trace.has_value() == settings.synthetic.has_value()) {
    throw SettingError(opening.key,
                       settings.trace ? "it has both a trace and synthetic traffic"
                                      : "there is no traffic to simulate",
                       settings.trace ? "set one of them to none, or list both under workload.mix"
                                      : "give `trace: FILE` or `synthetic: deepseek-day`");
  }
  if (settings.trace) refuse_if_parquet(*settings.trace, opening.key + ".trace");
  if (settings.trace) {
    if (auto requests = requests_unless_sessions(settings))
      return open_replay(std::move(requests), settings, opening);
    allow_only({"trace", "sessions", "scale", "repeat", "arrivals", "format", "columns",
                "time_unit", "date_order", "block_tokens", "max_tokens"},
               settings, opening.key, "it does not apply to sessions",
               "set their load with arrivals, concurrency, scale or repeat");
    return open_session_replay(settings, opening);
  }
  allow_only({"synthetic", "scale", "window"}, settings, opening.key, "it applies only to a trace",
             "synthetic traffic takes its rate, curve and duration from its description, as in "
             "`synthetic: {base: chat, duration: 24h}`");
  return open_synthetic(settings, opening);
}

void check_class_name(const std::string& name, const std::vector<std::string>& taken,
                      const std::string& key) {
  if (!is_utf8(name))
    throw SettingError(key + ".name", "it is not in UTF-8", "save the file as UTF-8");
  const auto is_control = [](unsigned char c) { return c < ' '; };
  if (name.empty() || name.size() > 100 || name != trimmed(name) ||
      std::any_of(name.begin(), name.end(), is_control) ||
      std::find(taken.begin(), taken.end(), name) != taken.end()) {
    throw SettingError(key + ".name", in_quotes(name) + " cannot name this class",
                       "give each class a short name of its own");
  }
}

std::vector<Workload> open_classes(const WorkloadSettings& settings, const Opening& opening) {
  allow_only({"scale", "window"}, settings, opening.key, "it cannot stand beside mix",
             "move it into one of the classes");
  if (settings.mix.size() > max_traffic_classes) {
    throw SettingError("workload.mix",
                       fmt::format("there are over {} classes", max_traffic_classes), "group them");
  }
  std::vector<Workload> parts;
  std::vector<std::string> names;
  for (ClassSettings each : settings.mix) {
    const std::string key = fmt::format("workload.mix.{}", parts.size());
    check_class_name(each.name, names, key);
    names.push_back(each.name);
    if (each.window && settings.window) {
      throw SettingError(key + ".window", "the whole mix has a window too", "keep one of them");
    }
    if (each.model && each.reading.columns.model.value_or("none") != "none") {
      throw SettingError(key + ".model", "the trace's model column is named too",
                         "keep one of them");
    }
    if (settings.window) each.window = settings.window;
    each.reading.looks_for_model = settings.reading.looks_for_model && !each.model;
    each.scale *= settings.scale;
    // Seeded by name, so that adding a class leaves the others as they were.
    Workload part = open_source(each, {key, Random(opening.seed, each.name)(), opening.duration,
                                       opening.concurrency, true});
    if (part.concurrency != opening.concurrency) {
      throw SettingError(key, "one class cannot be a closed loop by itself",
                         "set workload.concurrency for the whole mix");
    }
    part.classes = {each.name};
    if (each.model) part.models = {*each.model};
    parts.push_back(std::move(part));
  }
  return parts;
}

Workload mix_classes(std::vector<Workload> parts) {
  const Workload& first = parts.front();
  Workload mixed{.starts_at = first.starts_at,
                 .classes = {},
                 .concurrency = first.concurrency,
                 .warm_up = first.warm_up,
                 .cool_down = first.cool_down,
                 .models = {}};
  std::vector<std::unique_ptr<RequestSource>> sources;
  std::vector<std::unique_ptr<RequestSource>> earlier;
  Seconds longest;
  for (Workload& part : parts) {
    const std::string& name = mixed.classes.emplace_back(part.classes.front());
    mixed.description +=
        fmt::format("{}{}: {}", sources.empty() ? "" : "; ", name, part.description);
    mixed.first_models.push_back(static_cast<std::uint8_t>(mixed.models.size()));
    mixed.models.insert(mixed.models.end(), part.models.begin(), part.models.end());
    mixed.first_asked.merge(part.first_asked);
    mixed.has_blocks |= part.has_blocks;
    mixed.is_endless |= part.is_endless;
    mixed.has_sessions |= part.has_sessions;
    mixed.lacks_max_tokens |= part.lacks_max_tokens;
    earlier.push_back(std::move(part.earlier));
    // A closed loop needs one of the durations to end it; otherwise all must have one.
    longest =
        std::max(longest, part.duration.value_or(part.concurrency ? longest : Seconds::infinite()));
    sources.push_back(std::move(part.source));
  }
  if (longest > Seconds{} && longest < Seconds::infinite()) mixed.duration = longest;
  if (mixed.models.size() > max_traffic_models) {
    throw SettingError(
        "workload.mix",
        fmt::format("its classes name over {} models between them", max_traffic_models),
        "use one trace with a class column and a model column");
  }
  mixed.source = mix_sources(std::move(sources), mixed.first_models);
  mixed.earlier = mix_sources(std::move(earlier), mixed.first_models);
  return mixed;
}

}  // namespace

Workload open_workload(const WorkloadSettings& settings, std::uint64_t seed,
                       std::optional<Seconds> duration, std::optional<Seconds> warm_up) {
  const Opening opening{"workload", seed, duration, settings.concurrency};
  std::vector<Workload> parts;
  if (settings.mix.empty()) {
    parts.push_back(open_source(settings, opening));
  } else {
    parts = open_classes(settings, opening);
  }
  add_warm_up(parts, warm_up);
  Workload workload =
      settings.mix.empty() ? std::move(parts.front()) : mix_classes(std::move(parts));
  if (settings.keeps) {
    workload.source = filtered(std::move(workload.source), settings.keeps);
    if (workload.earlier) workload.earlier = filtered(std::move(workload.earlier), settings.keeps);
    workload.models = {""};
    workload.first_models.clear();
  }
  if (settings.shift > 0 && !settings.replays_a_trace()) {
    throw SettingError("workload.shift", "it applies only to a trace that has arrival times",
                       "change the seed instead");
  }
  if (settings.shift > 0)
    workload.source = with_gaps_moved(std::move(workload.source), settings.shift);
  if (workload.concurrency && (settings.scale != 1 || settings.curve)) {
    throw SettingError(settings.curve ? "workload.curve" : "workload.scale",
                       "a closed loop has no rate to change", "change its concurrency instead");
  }
  if (settings.concurrency && settings.arrivals) {
    throw SettingError("workload.arrivals", "a closed loop has no arrival times",
                       "keep either arrivals or concurrency");
  }
  if (settings.max_rate && !workload.concurrency) {
    throw SettingError("workload.max_rate", "it applies only to a closed loop",
                       "add a concurrency, or change the traffic's own rate");
  }
  if (settings.max_rate) {
    workload.next_gap = [mean = second / *settings.max_rate,
                         gaps = QuantileTable::gamma(settings.max_rate_cv),
                         random = Random(seed, "closed loop's gaps")]() mutable {
      return mean * gaps.at(random());
    };
  } else if (settings.max_rate_cv != 1) {
    throw SettingError("workload.max_rate_cv", "there is no max_rate", "add one, or leave it out");
  }
  return workload;
}

Workload preview_workload(const WorkloadSettings& settings, std::uint64_t seed,
                          std::optional<Seconds> duration, std::optional<Seconds> warm_up) {
  Workload workload = open_workload(settings, seed, duration, warm_up);
  if (workload.has_sessions) unfold_sessions(workload);
  return workload;
}

}  // namespace epsim
