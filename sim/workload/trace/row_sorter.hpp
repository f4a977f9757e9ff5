#pragma once

#include <cstdint>
#include <cstdio>
#include <memory>
#include <vector>

#include "workload/trace/trace_parser.hpp"

namespace epsim {

inline constexpr std::size_t sort_memory_bytes = 16 << 20;

/// Puts rows in order of arrival, and otherwise in the order given. What does not fit in its
/// memory goes to a temporary file in sorted runs, which are merged as they are read.
class RowSorter {
 public:
  explicit RowSorter(std::size_t memory_bytes) : memory_bytes_(memory_bytes) {}

  /// Whether the next `add` will write to the temporary file.
  bool is_full() const;
  void add(const Request& row, std::uint32_t number);
  /// After the last `add`.
  void finish();
  /// May be called many times; the cursor must not outlive the sorter.
  std::unique_ptr<RowCursor> rows() const;

 private:
  struct PackedRow {
    double time;
    std::uint32_t number;
    std::uint32_t input_tokens;
    std::uint32_t output_tokens;
    std::uint32_t stated_hit_tokens;
    std::uint32_t max_tokens;
    std::uint16_t block_tokens;
    std::uint8_t traffic_class;
    std::uint8_t model : 7;
    bool is_later_sample : 1;

    Request unpacked() const;
  };

  class HeldRows;
  class SortedRun;
  class MergedRuns;

  void sort_held();
  void spill();

  std::size_t memory_bytes_;
  std::vector<PackedRow> held_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, nullptr};
  std::vector<std::uint64_t> run_starts_{0};  // in rows; the last is the end of the file
};

}  // namespace epsim
