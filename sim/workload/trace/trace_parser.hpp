#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "io/date_reader.hpp"
#include "workload/request.hpp"
#include "workload/trace/records.hpp"
#include "workload/trace/response_ids.hpp"
#include "workload/trace/spreadsheet_times.hpp"

namespace epsim {

/// A trace's requests one at a time.
class RowCursor {
 public:
  virtual ~RowCursor() = default;
  /// False at the end. The row's branches last until the next call.
  virtual bool next(Request& row) = 0;
  /// Of the last row: its place among the requests in the file's order, from 0.
  virtual std::uint32_t number() const = 0;
};

/// What a generated trace records of its scenario, so that it replays to the same result.
struct RecordedWorkload {
  std::optional<Seconds> duration;
  Seconds starts_at;
  std::optional<int> concurrency;
  std::vector<std::string> classes;
};

void declare(Settings& s, RecordedWorkload& recorded);

/// What a parser has learnt from the rows so far.
struct TraceFacts {
  std::string format;
  bool has_times = false;
  std::string time_kind;  // "as dates", or "in" and the unit of numeric times
  Seconds clock_at_zero;  // the clock time of an arrival of 0
  /// Nothing but Mooncake's field names, which GuideLLM uses too, has told the unit of the times.
  bool unit_in_doubt = false;
  bool has_fractional_times = false;  // known only where the unit is in doubt
  bool has_session = false;
  bool has_think_time = false;
  bool lacks_max_tokens = false;
  bool states_max_tokens = false;   // in some row, if only that there was no limit
  std::uint64_t skipped = 0;        // failed requests, and rows without token counts
  std::uint64_t without_usage = 0;  // the second kind
  long long first_without_usage = 0;
  std::uint64_t replaced = 0;         // rows of a response that has a later row
  std::uint64_t over_max_tokens = 0;  // answers longer than the limit, stated or in their row
  std::uint64_t split_rows = 0;       // that were the total of several requests
  bool lacks_periods = false;         // some of those have no end
  std::vector<std::string> overlooked;
  std::vector<std::string> classes;  // these two in order of appearance
  std::vector<std::string> models;
  std::map<std::string, Location> first_asked;  // the first row of each model
  std::optional<RecordedWorkload> recorded;
};

/// Checks each row and gives it in file order. Arrivals count from near the first row's. Its
/// rows have no branches, and their `block_tokens` is 0 unless they state it.
class TraceParser final : public RowCursor {
 public:
  /// `replaced` is what an earlier parser's `replaced_rows` gave, and must outlive this. Without
  /// it every row is given.
  TraceParser(const Path& path, const TraceSettings& settings,
              const std::vector<bool>* replaced = nullptr);

  bool next(Request& row) override;
  std::uint32_t number() const override { return rows_ - 1; }
  /// The last row's hash ids, and those of its answer if it says what they are.
  std::span<const std::uint64_t> ids() const { return ids_; }
  const std::optional<std::vector<std::uint64_t>>& answer_ids() const { return answer_ids_; }
  const TraceFacts& facts() const { return facts_; }
  int usual_block_tokens() const { return records_->layout().usual_block_tokens; }
  Location where() const { return records_->where(); }
  /// At the end, and only without `replaced`.
  std::vector<bool> replaced_rows() { return response_ids_.replaced(); }

  /// Of the last row; empty if it has none.
  std::string_view session() {
    return records_->has(Field::session) ? records_->text(Field::session) : "";
  }
  /// Its think time or answer time.
  std::optional<Seconds> duration(Field field);

 private:
  /// A row's figures, which may be those of many requests.
  struct Totals {
    std::uint64_t requests = 0;
    std::uint64_t input = 0;
    std::uint64_t hit = 0;
    std::uint64_t output = 0;
    Seconds from;
    Seconds period;
    std::uint64_t given = 0;
  };

  bool next_record();
  bool is_request();
  void read_max_tokens(Request& row);
  void read_totals();
  [[noreturn]] void refuse_absent(Field field) const;
  std::uint64_t read_count(Field field, std::uint64_t most);
  Timestamp read_date(Field field);
  Timestamp read_numeric_time(Field field);
  Seconds read_time(Field field);
  void choose_unit(const Timestamp& first);
  /// The place in `names` of the row's text in that field, which is added if it is new.
  std::size_t read_name(Field field, std::vector<std::string>& names, std::size_t most);
  void read_recorded_workload();

  std::unique_ptr<Records> records_;
  DateReader dates_;
  TraceFacts facts_;
  std::optional<Timestamp> first_;
  double ticks_per_second_ = 1;
  SpreadsheetTimes spreadsheet_times_;
  bool has_stated_format_;
  MaxTokens limit_;
  const std::vector<bool>* replaced_;
  std::size_t responses_ = 0;
  ResponseIds response_ids_;
  Totals totals_;
  std::uint32_t rows_ = 0;
  std::vector<std::uint64_t> ids_;
  std::optional<std::vector<std::uint64_t>> answer_ids_;
};

}  // namespace epsim
