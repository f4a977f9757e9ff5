#include "analysis/monitoring/sources.hpp"

#include <fmt/core.h>
#include <simdjson.h>

#include <algorithm>
#include <cmath>

#include "core/files.hpp"
#include "core/text.hpp"

namespace epsim::monitoring {
namespace {

constexpr const char* kinds_of_source =
    "give a saved scrape of /metrics, a saved query_range answer, or Prometheus's URL";

/// Prometheus writes NaN where it has no value.
void add_sample(Series& series, double time, std::string_view text, const Location& where) {
  const std::optional<double> value = parse_number(text);
  if (std::abs(time) > 1e11)
    throw InputError(where, "a sample's time is out of range", "give it in seconds");
  if (value && *value > -1 && *value < 1e20) {  // a gauge may be just under 0, by rounding
    series.samples.push_back({time, std::max(0.0, *value)});
  } else if (lower_case(text) != "nan") {
    throw InputError(where, in_quotes(text) + " is not a value that this metric can have",
                     "save the metrics again, without editing them");
  }
}

/// Takes `name="value", ...}` off the front of `rest`.
Labels take_labels(std::string_view& rest, const Location& where) {
  Labels labels;
  while (true) {
    rest.remove_prefix(std::min(rest.find_first_not_of("{, \t"), rest.size()));
    if (rest.starts_with('}')) break;
    const std::size_t quote = rest.find('"');
    std::string& value = labels[std::string(trimmed(rest.substr(0, rest.find('='))))];
    std::size_t at = std::min(quote, rest.size()) + 1;
    for (; at < rest.size() && rest[at] != '"'; ++at) {
      const bool is_escaped = rest[at] == '\\' && at + 1 < rest.size();
      at += is_escaped ? 1 : 0;
      value += is_escaped && rest[at] == 'n' ? '\n' : rest[at];
    }
    if (at >= rest.size())
      throw InputError(where, "the labels are cut off", "save the whole scrape again");
    rest.remove_prefix(at + 1);
  }
  rest.remove_prefix(1);
  return labels;
}

/// What tells a scraped process from any other, if the scrape has it.
std::string_view process_of(std::string_view text) {
  const std::size_t start = text.find("\nprocess_start_time_seconds ");
  if (start == text.npos) return {};
  return trimmed(text.substr(start + 1, text.find('\n', start + 1) - start - 1));
}

void add_scrape(SeriesSet& set, std::string_view text, const std::string& origin) {
  const std::string process(process_of(text));
  set.unknown_servers += process.empty() ? 1 : 0;
  for (Location where{origin, 1}; !text.empty(); ++where.line) {
    std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    line = trimmed(line);
    const std::string_view name = line.substr(0, line.find_first_of("{ \t"));
    if (!metric_named(name)) continue;
    line = trimmed(line.substr(name.size()));
    Labels labels = line.starts_with('{') ? take_labels(line, where) : Labels{};
    line = trimmed(line.substr(0, line.find('#')));  // an exemplar may follow
    const std::string_view value = line.substr(0, line.find_first_of(" \t"));
    const std::optional<double> stamp = parse_number(trimmed(line.substr(value.size())));
    if (!stamp && value.size() < line.size()) {
      throw InputError(where, in_quotes(line) + " is not a value and a time",
                       "save the metrics again, without editing them");
    }
    labels.try_emplace("instance", process.empty() && !stamp ? origin : process);
    // The text format counts milliseconds, and OpenMetrics seconds.
    const double time = !stamp ? NAN : *stamp > 1e11 ? *stamp / 1000 : *stamp;
    if (Series* series = set.find_or_add(name, std::move(labels)))
      add_sample(*series, time, value, where);
  }
}

void add_result(SeriesSet& set, simdjson::dom::element result, const Location& where) {
  Labels labels;
  for (const auto [name, value] : simdjson::dom::object(result["metric"]))
    labels.emplace(name, std::string_view(value));
  const auto name = labels.extract("__name__");
  if (name.empty()) {
    throw InputError(where, "a series has no name, as after rate() or sum()",
                     "query the metrics themselves, as in {__name__=~\"vllm:.*\"}");
  }
  Series* series = set.find_or_add(name.mapped(), std::move(labels));
  if (series == nullptr) return;
  const auto add = [&](simdjson::dom::element pair) {
    add_sample(*series, double(pair.at(0)), std::string_view(pair.at(1)), where);
  };
  if (result["values"].error() != simdjson::SUCCESS) return add(result["value"]);
  for (const simdjson::dom::element pair : simdjson::dom::array(result["values"])) add(pair);
}

void add_answer(SeriesSet& set, const std::string& text, const Location& where) {
  simdjson::dom::parser parser;
  const simdjson::dom::element answer = parser.parse(text);
  if (std::string_view error; answer["error"].get(error) == simdjson::SUCCESS)
    throw InputError(where, "Prometheus answered " + in_quotes(error),
                     "ask for less, or try again");
  if (simdjson::dom::array models; answer["data"].get(models) == simdjson::SUCCESS) {
    for (const simdjson::dom::element model : models) {
      if (std::string_view root; model["root"].get(root) == simdjson::SUCCESS)
        set.checkpoints.emplace(std::string_view(model["id"]), root);
    }
    return;
  }
  for (const simdjson::dom::element result : simdjson::dom::array(answer["data"]["result"]))
    add_result(set, result, where);
}

}  // namespace

Series* SeriesSet::find_or_add(std::string_view name, Labels labels) {
  const std::optional<MetricName> known = metric_named(name);
  if (!known) return nullptr;
  for (const auto& [label, wanted] : where_) {
    // vLLM's cache_config_info has no model_name.
    const auto own = labels.find(label);
    if (own != labels.end() ? own->second != wanted : known->metric != Metric::capacity)
      return nullptr;
  }
  std::string key(name);
  for (const auto& [label, value] : labels) key.append(1, '\0').append(label).append(value);
  return &all.try_emplace(key, *known, Series{std::move(labels)}).first->second.second;
}

void add_metrics(SeriesSet& set, std::string text, const std::string& origin) {
  if (text.starts_with("\ufeff")) text.erase(0, 3);
  if (text.find('\0') != std::string::npos)
    throw InputError({origin}, "this is not text in UTF-8", "save it as UTF-8");
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
  if (!trimmed(text).starts_with('{')) return add_scrape(set, text, origin);
  try {
    add_answer(set, text, {origin});
  } catch (const simdjson::simdjson_error&) {
    throw InputError({origin}, "this is not a whole answer of Prometheus's, in JSON",
                     kinds_of_source);
  }
}

SeriesSet read_sources(const MetricsRequest& request) {
  SeriesSet set(request.where);
  for (const std::string& source : request.sources) {
    if (std::error_code absent; !is_url(source) && source.find('@') != std::string::npos &&
                                !std::filesystem::exists(source, absent)) {
      // It is not repeated, since it may hold a password.
      throw InputError({"--metrics"}, "this is neither a file nor a URL",
                       "begin a URL with http:// or https://");
    }
    if (!is_url(source)) {
      add_metrics(set, read_file(source, max_metrics_bytes), source);
    } else if (request.last) {
      add_metrics(set, ask_prometheus(source, *request.last, request.where), shown_source(source));
    } else {
      throw InputError({shown_source(source)}, "how much of its history is wanted is not said",
                       "add --last 6h, or the like");
    }
  }
  if (set.all.empty()) {
    throw InputError(
        {shown_source(request.sources.front())}, "there are no metrics of vLLM or SGLang",
        request.where.empty() ? std::string(kinds_of_source) + "; SGLang needs --enable-metrics"
                              : "check --where");
  }
  return set;
}

}  // namespace epsim::monitoring
