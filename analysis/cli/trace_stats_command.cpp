#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "analysis/cli/command.hpp"
#include "cache/ideal_cache.hpp"
#include "core/text.hpp"
#include "io/parquet.hpp"
#include "workload/sessions/agent_files.hpp"
#include "workload/trace/trace_stats.hpp"

namespace epsim {
namespace {

using TextRows = std::vector<std::vector<std::string>>;

class TraceStatsCommand final : public Command {
 public:
  std::vector<Argument> arguments() override {
    return {
        {"FILE", &file_, "A CSV or JSON trace, plain or gzipped, or a folder of agent sessions"},
        {"--set KEY=VALUE", &overrides_,
         "How to read it, as under a scenario's workload: format, columns.time, columns.input, "
         "columns.output, columns.model, time_unit, date_order, block_tokens and the like"}};
  }

  Answer run() override {
    refuse_if_parquet(file_, "");
    if (holds_agent_sessions(file_, reading())) return agent_sessions();
    // A file in order is read only once.
    TraceStats stats;
    const TraceFile file(file_, reading(), sort_memory_bytes,
                         [&](const Request& row) { stats.add(row); });
    if (!file.was_watched_whole()) stats = trace_stats(file);
    const TraceSummary& summary = file.summary();
    json_ = {{"format", summary.format},
             {"requests", summary.requests},
             {"skipped", summary.skipped},
             {"input_tokens", stats.input.total()},
             {"output_tokens", stats.output.total()},
             {"span_s", summary.has_times ? Json(summary.span.value) : Json()}};
    std::vector<std::string> notes = file.notes();
    TextRows totals = {{"Requests", whole(summary.requests)}, {"Skipped", whole(summary.skipped)}};
    if (summary.has_times) totals.push_back({"Span", rounded_text(summary.span)});
    add_hits(file, stats, totals, notes);
    for (std::size_t i = 0; i < summary.classes.size() && summary.classes.size() > 1; ++i) {
      json_["classes"][summary.classes[i]] = summary.requests_by_class[i];
      totals.push_back(
          {"Class " + in_quotes(summary.classes[i]), whole(summary.requests_by_class[i])});
    }
    add_models(file, totals);
    std::string text = file.description() + "\n\n" + text_table(totals, "lr") + "\n";
    text += lengths_section(stats);
    if (summary.span > Seconds{}) text += rate_section(summary, stats.arrivals);
    return with_notes(text, notes);
  }

 private:
  Answer agent_sessions() {
    const SessionTrace trace = read_sessions(file_, reading());
    const TraceStats stats = trace_stats(trace);
    json_ = {{"format", agent_format},
             {"sessions", trace.sessions.size()},
             {"requests", trace.turns},
             {"skipped", trace.skipped},
             {"input_tokens", stats.input.total()},
             {"output_tokens", stats.output.total()},
             {"span_s", nullptr}};
    TextRows totals = {{"Sessions", whole(trace.sessions.size())},
                       {"Requests", whole(trace.turns)},
                       {"Skipped", whole(trace.skipped)}};
    if (trace.has_blocks) {
      totals.push_back(
          rate_row("ideal_hit_rate", "Ideal hit rate", ideal_hits(trace, false).tokens, stats));
      totals.push_back(rate_row("ideal_hit_rate_with_answers", "With the answers kept",
                                ideal_hits(trace, true).tokens, stats));
    }
    return with_notes(
        trace.description + "\n\n" + text_table(totals, "lr") + "\n" + lengths_section(stats),
        trace.notes);
  }

  Answer with_notes(std::string text, const std::vector<std::string>& notes) {
    for (const std::string& note : notes) text += "\nNote: " + note;
    json_["notes"] = notes;
    return {notes.empty() ? text : text + "\n", json_text(json_)};
  }

  std::vector<std::string> rate_row(const char* key, const char* label, std::uint64_t tokens,
                                    const TraceStats& stats) {
    const double rate = static_cast<double>(tokens) / static_cast<double>(stats.input.total());
    json_[key] = rate;
    return {label, fmt::format("{:.1f}%", 100 * rate)};
  }

  std::string lengths_section(const TraceStats& stats) {
    return text_table({{"Tokens", "total", "mean", "p50", "p90", "p99", "max"},
                       length_row("input", stats.input),
                       length_row("output", stats.output)},
                      "lrrrrrr");
  }

  static std::string whole(std::uint64_t count) { return with_commas(static_cast<double>(count)); }

  /// In one unit for all the intervals.
  static std::string offset_text(Seconds offset, Seconds step) {
    if (step >= hour) return fmt::format("+{:g}h", offset / hour);
    return step >= minute ? fmt::format("+{:g}min", offset / minute)
                          : fmt::format("+{:g}s", offset / second);
  }

  TraceSettings reading() const {
    Node keys{.kind = Node::Kind::map};
    const std::string_view prefix = "workload.";
    for (const std::string& each : overrides_) {
      apply_override(keys, each.substr(each.starts_with(prefix) ? prefix.size() : 0));
    }
    return read_settings<TraceSettings>(keys);
  }

  /// A trace has models only if `columns.model` names their column.
  void add_models(const TraceFile& file, TextRows& totals) {
    const std::vector<std::string>& names = file.summary().models;
    if (std::ranges::all_of(names, &std::string::empty)) return;
    std::vector<std::uint64_t> requests(names.size());
    const std::unique_ptr<RowCursor> rows = file.rows();
    for (Request row; rows->next(row);) ++requests[row.model];
    for (std::size_t i = 0; i < names.size(); ++i) {
      json_["models"][names[i]] = requests[i];
      totals.push_back({"Model " + in_quotes(names[i]), whole(requests[i])});
    }
  }

  void add_hits(const TraceFile& file, const TraceStats& stats, TextRows& totals,
                std::vector<std::string>& notes) {
    if (stats.stated_hit_tokens != 0) {
      totals.push_back(
          rate_row("stated_hit_rate", "Stated hit rate", stats.stated_hit_tokens, stats));
    }
    if (!file.summary().has_blocks) return;
    const IdealHits ideal = ideal_hits(file, false);
    json_["block_tokens"] = file.summary().block_tokens;
    totals.push_back(rate_row("ideal_hit_rate", "Ideal hit rate", ideal.tokens, stats));
    totals.push_back(rate_row("ideal_hit_rate_with_answers", "With the answers kept",
                              ideal_hits(file, true).tokens, stats));
    if (ideal.is_lower_bound) {
      notes.push_back(
          fmt::format("the ideal hit rate counts only the latest {} branches of prompts, so it is "
                      "a lower bound",
                      whole(max_cached_branches)));
    }
  }

  std::vector<std::string> length_row(const std::string& name, const LengthStats& lengths) {
    Json& json = json_[name + "_length"] = {{"mean", lengths.mean()}};
    std::vector<std::string> row = {name, whole(lengths.total()), with_commas(lengths.mean())};
    for (const int percent : {50, 90, 99, 100}) {
      json[percent == 100 ? "max" : fmt::format("p{}", percent)] = lengths.percentile(percent);
      row.push_back(whole(lengths.percentile(percent)));
    }
    return row;
  }

  std::string rate_section(const TraceSummary& summary, const ArrivalStats& arrivals) {
    const std::vector<RateInterval> rates = arrivals.rates(summary.span);
    const double mean = static_cast<double>(summary.requests) / summary.span.value;
    const double peak =
        static_cast<double>(arrivals.busiest_minute()) / std::min(minute, summary.span).value;
    Json& json = json_["requests_per_s"] = {{"mean", mean}, {"busiest_minute", peak}};
    double tallest = 0;
    for (const RateInterval& interval : rates) tallest = std::max(tallest, interval.rate());
    TextRows rows;
    for (const RateInterval& interval : rates) {
      json["over_time"].push_back({{"from_s", interval.from.value},
                                   {"length_s", interval.length.value},
                                   {"requests", interval.requests},
                                   {"rate", interval.rate()}});
      rows.push_back({offset_text(interval.from, rates[0].length),
                      fmt::format("{:.4g}", interval.rate()),
                      std::string(std::lround(40 * interval.rate() / tallest), '#')});
    }
    return fmt::format(
        "\n  Requests per second: {:.4g} on average, {:.4g} in the busiest minute\n{}", mean, peak,
        text_table(rows, "rrl"));
  }

  std::string file_;
  std::vector<std::string> overrides_;
  Json json_;
};

const Registered<TraceStatsCommand> trace_stats_entry(
    80, "trace stats", "Totals, length percentiles, rate over time and ideal hit rate of a trace",
    {"epsim trace stats requests.csv.gz",
     "epsim trace stats log.jsonl --set columns.time=sent --set time_unit=ms"});

}  // namespace
}  // namespace epsim
