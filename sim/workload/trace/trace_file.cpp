#include "workload/trace/trace_file.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "core/pipes.hpp"
#include "core/text.hpp"
#include "workload/opening.hpp"
#include "workload/trace/block_size.hpp"

namespace epsim {
namespace {

/// Rounds a time, so that a trace gives identical results however it was written and ordered.
Seconds to_nanosecond(Seconds time) { return {std::floor(time.value * 1e9 + 0.5) / 1e9}; }

}  // namespace

class TraceFile::Rows final : public RowCursor {
 public:
  explicit Rows(const TraceFile& file) : file_(file), rows_(file.parsed_rows()) {}

  bool next(Request& row) override {
    const TraceSummary& summary = file_.summary_;
    const bool has_row = rows_->next(row);
    if (has_row != (given_ < summary.requests) ||
        (has_row && (row.arrival < last_ || row.traffic_class >= file_.class_of_.size() ||
                     row.model >= summary.models.size()))) {
      throw InputError({file_.path_}, "the file changed while it was being read",
                       "run again on a copy that nothing writes to");
    }
    if (!has_row) return false;
    ++given_;
    last_ = row.arrival;
    if (!summary.recorded) row.arrival = to_nanosecond(row.arrival - file_.origin_);
    row.traffic_class = file_.class_of_[row.traffic_class];
    if (summary.evident_max_tokens > 0) row.max_tokens = summary.evident_max_tokens;
    if (summary.has_blocks) file_.prefixes_.name(row, number(), branches_);
    if (!row.branches.empty() && !summary.recorded) row.stated_hit_tokens = 0;
    return true;
  }
  std::uint32_t number() const override { return rows_->number(); }

 private:
  const TraceFile& file_;
  std::unique_ptr<RowCursor> rows_;
  std::vector<Branch> branches_;
  std::uint64_t given_ = 0;
  Seconds last_ = -1 * Seconds::infinite();
};

TraceFile::TraceFile(const Path& path, const TraceSettings& settings, std::size_t memory_bytes,
                     const Watch& watch)
    : path_(path), settings_(settings) {
  std::error_code counts_as_device;
  const bool may_read_again = is_regular_file(rereadable(path), counts_as_device);
  if (!scan(memory_bytes, may_read_again, watch)) scan(memory_bytes, false, {});
  has_inferred_unit_ = summary_.unit_in_doubt && summary_.span > Seconds{} &&
                       (!summary_.has_blocks || summary_.has_fractional_times);
  const bool is_guidellms = has_inferred_unit_ && counts_in_seconds();
  if (is_guidellms) settings_.format = "guidellm";
  was_corrected_ = is_guidellms || (replaced_ && !replaced_->empty());
  if (was_corrected_ && !scan(memory_bytes, may_read_again, {})) scan(memory_bytes, false, {});
  order_classes();
  if (summary_.has_blocks)
    prefixes_.finish(*parsed_rows(), static_cast<std::uint16_t>(summary_.block_tokens));
}

/// Mooncake counts in whole milliseconds and has hash ids. GuideLLM has the same field names, and
/// counts in seconds. A file that is not plainly Mooncake's is taken as one of the two only if both
/// its digits and its pace point to that one.
bool TraceFile::counts_in_seconds() const {
  constexpr double telling_gap = 10;  // 100 requests a second in one unit, and 0.1 in the other
  const double gap = summary_.span / millisecond / static_cast<double>(summary_.requests - 1);
  const bool has_guidellms_digits = summary_.has_fractional_times && !summary_.has_blocks;
  if (has_guidellms_digits == (gap < telling_gap)) return has_guidellms_digits;
  throw InputError({path_},
                   fmt::format("the unit of the times, which are {:.3g} apart on average, is "
                               "unknown: files with these fields count in milliseconds (Mooncake) "
                               "or in seconds (GuideLLM)",
                               gap),
                   "set time_unit to s or ms");
}

bool TraceFile::scan(std::size_t memory_bytes, bool may_read_again, const Watch& watch) {
  TraceParser parser(path_, settings_, replaced_ ? &*replaced_ : nullptr);
  BlockSizeFinder block_size(settings_.block_tokens);
  summary_ = {};
  prefixes_ = {};
  summary_.requests_by_class.resize(max_traffic_classes);
  sorter_.emplace(memory_bytes);
  Seconds earliest = Seconds::infinite();
  Seconds latest = -1 * earliest;
  Seconds previous = latest;
  LongestAnswers answers;
  for (Request row; parser.next(row); previous = row.arrival) {
    if (++summary_.requests > max_trace_rows) {
      throw InputError(
          parser.where(),
          fmt::format("the trace is over the limit of {} rows", with_commas(max_trace_rows)),
          "split it");
    }
    if (row.arrival < previous) {
      if (!sorter_) return false;
      ++summary_.out_of_order;
    }
    ++summary_.requests_by_class[row.traffic_class];
    answers.add(row.output_tokens);
    earliest = std::min(earliest, row.arrival);
    latest = std::max(latest, row.arrival);
    if (!parser.ids().empty()) {
      block_size.add(row, parser);
      summary_.has_blocks = true;
      if (!parser.facts().recorded && std::exchange(row.stated_hit_tokens, 0) != 0)
        ++summary_.overridden_hits;
    }
    prefixes_.add(row, parser);
    if (watch && summary_.out_of_order == 0) watch(row);
    if (sorter_ && may_read_again && summary_.out_of_order == 0 && !summary_.has_blocks &&
        sorter_->is_full())
      sorter_.reset();
    if (sorter_) sorter_->add(row, parser.number());
  }
  static_cast<TraceFacts&>(summary_) = parser.facts();
  if (settings_.max_tokens.kind == MaxTokens::Kind::automatic && !summary_.states_max_tokens &&
      !summary_.recorded && answers.show_a_limit(summary_.requests)) {
    summary_.evident_max_tokens = answers.tokens;
    summary_.lacks_max_tokens = false;
  }
  if (!replaced_) replaced_ = parser.replaced_rows();
  if (summary_.requests == 0) {
    throw InputError(parser.where(),
                     summary_.skipped == 0
                         ? "the trace has no rows"
                         : "every row has 0 input or output tokens, or no token counts",
                     "check that it is the file you meant");
  }
  if (sorter_) sorter_->finish();
  summary_.block_tokens = block_size.size(parser.usual_block_tokens(), path_);
  summary_.span = to_nanosecond(latest - earliest);
  if (summary_.recorded &&
      (earliest < -1 * max_workload_time || latest < Seconds{} || latest > max_workload_time)) {
    throw InputError({path_}, "a generated trace has times outside its run",
                     "empty its " + own_column_name(Field::workload) + " field");
  }
  origin_ = summary_.recorded ? Seconds{} : earliest;
  summary_.last_arrival = summary_.recorded ? latest : summary_.span;
  summary_.starts_at = summary_.recorded ? summary_.recorded->starts_at
                                         : time_of_day(summary_.clock_at_zero + earliest);
  return true;
}

/// A generated trace keeps its scenario's order, and any other is alphabetical.
void TraceFile::order_classes() {
  std::vector<std::string> seen = summary_.classes;
  std::vector<std::string>& classes = summary_.classes;
  classes = summary_.recorded ? summary_.recorded->classes : std::vector<std::string>{};
  const std::string unnamed = seen.size() > 1 ? "other" : classes.size() == 1 ? classes[0] : "all";
  std::replace(seen.begin(), seen.end(), std::string(), unnamed);
  const auto place = [&](const std::string& name) {
    // A generated CSV has a quote before a name that a spreadsheet would take for a formula.
    return static_cast<std::size_t>(std::find_if(classes.begin(), classes.end(),
                                                 [&](const std::string& known) {
                                                   return known == name || (summary_.recorded &&
                                                                            "'" + known == name);
                                                 }) -
                                    classes.begin());
  };
  const std::size_t recorded = classes.size();
  for (const std::string& name : seen) {
    if (place(name) == classes.size()) classes.push_back(name);
  }
  std::sort(classes.begin() + static_cast<std::ptrdiff_t>(recorded), classes.end());
  if (classes.size() > max_traffic_classes) {
    throw InputError({path_}, fmt::format("there are over {} classes", max_traffic_classes),
                     "group them");
  }
  std::vector<std::uint64_t> requests(classes.size());
  for (std::size_t i = 0; i < seen.size(); ++i) {
    class_of_.push_back(static_cast<std::uint16_t>(place(seen[i])));
    requests[class_of_[i]] += summary_.requests_by_class[i];
  }
  summary_.requests_by_class = requests;
}

std::string TraceFile::description() const {
  return fmt::format(
      "{} ({} format, {}{})", path_.filename().string(), summary_.format,
      summary_.has_times ? "times " + summary_.time_kind : "lengths only",
      summary_.has_blocks ? fmt::format(", {}-token blocks", summary_.block_tokens) : "");
}

std::vector<std::string> TraceFile::notes() const {
  std::vector<std::string> notes;
  const auto note_rows = [&](std::uint64_t rows, const std::string& what) {
    if (rows == 0) return;
    notes.push_back(fmt::format("{}: {} row{} {}", path_.filename().string(),
                                with_commas(static_cast<double>(rows)), rows == 1 ? "" : "s",
                                what));
  };
  note_rows(summary_.skipped - summary_.without_usage,
            "with 0 input or output tokens skipped as failed");
  note_rows(summary_.without_usage, fmt::format("without token counts skipped, from line {}",
                                                summary_.first_without_usage));
  note_rows(summary_.replaced,
            "replaced by a later row with the same response id; if they are separate requests, set "
            "columns.response_id to none");
  note_rows(summary_.over_max_tokens,
            settings_.max_tokens.kind == MaxTokens::Kind::count
                ? "with an answer that was cut off at max_tokens"
                : "with an answer longer than the row's max_tokens, which was raised to it");
  note_rows(summary_.split_rows,
            summary_.lacks_periods
                ? "of totals split into equal requests that arrive together; name "
                  "columns.end_time or set spread_ties"
                : "of totals split into equal requests at even gaps, which hides bursts and long "
                  "prompts");
  for (const std::string& name : summary_.overlooked) {
    notes.push_back(fmt::format(
        "{}: the field {} is not used; if it holds cached prompt tokens or a count of requests, "
        "name it as columns.cache_hit or columns.requests",
        path_.filename().string(), in_quotes(name)));
  }
  note_rows(summary_.out_of_order, "out of order, so the trace was sorted by time");
  note_rows(summary_.overridden_hits, "with both hash ids and stated hits; the ids were used");
  if (has_inferred_unit_) {
    notes.push_back(fmt::format(
        "{}: going by their digits and their pace, times were read as {}; set time_unit if they "
        "are not",
        path_.filename().string(),
        summary_.format == "mooncake" ? "Mooncake's milliseconds" : "GuideLLM's seconds"));
  }
  return notes;
}

std::unique_ptr<RowCursor> TraceFile::rows() const { return std::make_unique<Rows>(*this); }

std::uint64_t read_whole_trace(const Path& path, std::size_t memory_bytes) {
  const TraceFile file(path, {}, memory_bytes);
  const std::unique_ptr<RowCursor> rows = file.rows();
  std::uint64_t requests = 0;
  for (Request row; rows->next(row);) ++requests;
  return requests;
}

}  // namespace epsim
