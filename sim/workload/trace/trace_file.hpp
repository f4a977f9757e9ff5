#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "workload/trace/recorded_prefixes.hpp"
#include "workload/trace/row_sorter.hpp"
#include "workload/trace/trace_parser.hpp"

namespace epsim {

inline constexpr std::uint64_t max_trace_rows = 1'000'000'000;

struct TraceSummary : TraceFacts {
  std::uint64_t requests = 0;
  std::uint64_t out_of_order = 0;  // rows earlier than the one before
  std::vector<std::uint64_t> requests_by_class;
  Seconds span;
  Seconds last_arrival;  // differs from the span in a generated trace, which keeps its own zero
  Seconds starts_at;
  bool has_blocks = false;
  int block_tokens = 0;  // of the rows that do not state theirs, or else of the first that does
  std::uint32_t evident_max_tokens = 0;  // if no limit is stated, but answers plainly stop at one
  std::uint64_t overridden_hits = 0;     // rows that state hits and have hash ids too
};

/// A trace that has been checked from end to end, and can be read in order of arrival.
/// A small one stays in memory. A large one is read again if it is a file in order without hash
/// ids, and is otherwise sorted through a temporary file.
class TraceFile {
 public:
  using Watch = std::function<void(const Request&)>;

  /// `watch` sees the rows as the parser gives them, up to the first that is out of order.
  TraceFile(const Path& path, const TraceSettings& settings,
            std::size_t memory_bytes = sort_memory_bytes, const Watch& watch = {});

  /// Whether `watch` saw just what `rows` gives, though with another zero of time.
  bool was_watched_whole() const {
    return summary_.out_of_order == 0 && !was_corrected_ && summary_.evident_max_tokens == 0;
  }
  const TraceSummary& summary() const { return summary_; }
  /// "conv.csv (azure, dates)".
  std::string description() const;
  /// Rows skipped or moved, and guesses that the user should check.
  std::vector<std::string> notes() const;

  /// Arrivals count from the start of the trace. The cursor must not outlive this.
  std::unique_ptr<RowCursor> rows() const;
  /// The same rows in the file's order, with all their fields. It must not outlive this.
  std::unique_ptr<TraceParser> parser() const {
    return std::make_unique<TraceParser>(path_, settings_, replaced_ ? &*replaced_ : nullptr);
  }
  const RecordedPrefixes& prefixes() const { return prefixes_; }
  /// Maps a TraceParser's class number to its index in the summary's `classes`.
  std::uint16_t class_of(std::uint16_t parsed) const { return class_of_.at(parsed); }

 private:
  class Rows;

  /// Reads and checks every row. A large file that seems to be in order is not kept; if it then
  /// proves to be out of order, this returns false and must be called again to sort it.
  bool scan(std::size_t memory_bytes, bool may_read_again, const Watch& watch);
  /// In order of arrival, as the parser gave them.
  std::unique_ptr<RowCursor> parsed_rows() const { return sorter_ ? sorter_->rows() : parser(); }
  bool counts_in_seconds() const;
  void order_classes();

  Path path_;
  TraceSettings settings_;
  std::optional<std::vector<bool>> replaced_;  // see ResponseIds; known after one whole scan
  bool was_corrected_ = false;                 // it was scanned again, with what all its rows told
  bool has_inferred_unit_ = false;
  TraceSummary summary_;
  Seconds origin_;
  std::vector<std::uint16_t> class_of_;  // by order of appearance
  std::optional<RowSorter> sorter_;
  RecordedPrefixes prefixes_;
};

/// Reads all of a trace with default settings and returns its requests; bad input is an
/// InputError. The small `memory_bytes` of a fuzzer or a test reaches the paths of large files.
std::uint64_t read_whole_trace(const Path& path, std::size_t memory_bytes = sort_memory_bytes);

}  // namespace epsim
