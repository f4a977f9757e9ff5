#include "workload/trace/row_sorter.hpp"

#include <unistd.h>

#include <algorithm>
#include <queue>
#include <system_error>

namespace epsim {
namespace {

[[noreturn]] void fail_to_sort() {
  throw std::system_error(errno, std::generic_category(),
                          "cannot sort the trace in the temporary folder (set TMPDIR to another)");
}

/// A file with no name, which goes when it is closed.
std::FILE* unnamed_file() {
  std::string name = std::filesystem::temp_directory_path() / "epsim-sort-XXXXXX";
  const int descriptor = mkstemp(name.data());
  if (descriptor < 0) fail_to_sort();
  unlink(name.c_str());
  return fdopen(descriptor, "wb");
}

}  // namespace

Request RowSorter::PackedRow::unpacked() const {
  return {.arrival = time * second,
          .input_tokens = input_tokens,
          .output_tokens = output_tokens,
          .stated_hit_tokens = stated_hit_tokens,
          .traffic_class = traffic_class,
          .block_tokens = block_tokens,
          .max_tokens = max_tokens,
          .is_later_sample = is_later_sample,
          .model = model};
}

/// One sorted run of the temporary file, read through a small buffer.
class RowSorter::SortedRun {
 public:
  SortedRun(int descriptor, std::uint64_t begin, std::uint64_t end)
      : descriptor_(descriptor), next_(begin), end_(end) {}

  bool is_done() const { return next_ == end_; }
  const PackedRow& front() {
    if (next_ >= buffered_from_ + buffer_.size()) {
      buffered_from_ = next_;
      buffer_.resize(std::min<std::uint64_t>(1024, end_ - next_));
      const std::size_t bytes = buffer_.size() * sizeof(PackedRow);
      const auto offset = static_cast<off_t>(next_ * sizeof(PackedRow));
      if (pread(descriptor_, buffer_.data(), bytes, offset) != static_cast<ssize_t>(bytes)) {
        fail_to_sort();
      }
    }
    return buffer_[next_ - buffered_from_];
  }
  void pop() { ++next_; }

 private:
  int descriptor_;
  std::uint64_t next_;
  std::uint64_t end_;
  std::uint64_t buffered_from_ = 0;
  std::vector<PackedRow> buffer_;
};

class RowSorter::HeldRows final : public RowCursor {
 public:
  explicit HeldRows(const RowSorter& sorter) : rows_(sorter.held_) {}

  bool next(Request& row) override {
    if (next_ == rows_.size()) return false;
    row = rows_[next_++].unpacked();
    return true;
  }
  std::uint32_t number() const override { return rows_[next_ - 1].number; }

 private:
  std::span<const PackedRow> rows_;
  std::size_t next_ = 0;
};

class RowSorter::MergedRuns final : public RowCursor {
 public:
  explicit MergedRuns(const RowSorter& sorter) {
    for (std::size_t i = 0; i + 1 < sorter.run_starts_.size(); ++i) {
      runs_.emplace_back(fileno(sorter.file_.get()), sorter.run_starts_[i],
                         sorter.run_starts_[i + 1]);
      enter(i);
    }
  }

  bool next(Request& row) override {
    if (heads_.empty()) return false;
    const std::size_t run = heads_.top().second;
    heads_.pop();
    row = runs_[run].front().unpacked();
    number_ = runs_[run].front().number;
    runs_[run].pop();
    enter(run);
    return true;
  }
  std::uint32_t number() const override { return number_; }

 private:
  using Head = std::pair<double, std::size_t>;

  void enter(std::size_t run) {
    if (!runs_[run].is_done()) heads_.emplace(runs_[run].front().time, run);
  }

  std::vector<SortedRun> runs_;
  std::priority_queue<Head, std::vector<Head>, std::greater<>> heads_;
  std::uint32_t number_ = 0;
};

bool RowSorter::is_full() const { return held_.size() * sizeof(PackedRow) >= memory_bytes_; }

void RowSorter::add(const Request& row, std::uint32_t number) {
  if (is_full()) spill();
  held_.push_back({row.arrival.value, number, row.input_tokens, row.output_tokens,
                   row.stated_hit_tokens, row.max_tokens, row.block_tokens,
                   static_cast<std::uint8_t>(row.traffic_class), row.model, row.is_later_sample});
}

void RowSorter::finish() {
  if (!file_) return sort_held();
  spill();
  held_.shrink_to_fit();
}

std::unique_ptr<RowCursor> RowSorter::rows() const {
  if (file_) return std::make_unique<MergedRuns>(*this);
  return std::make_unique<HeldRows>(*this);
}

void RowSorter::sort_held() {
  const auto order = [](const PackedRow& row) { return std::pair(row.time, row.number); };
  if (!std::ranges::is_sorted(held_, {}, order)) std::ranges::sort(held_, {}, order);
}

void RowSorter::spill() {
  if (!file_) file_ = {unnamed_file(), std::fclose};
  sort_held();
  if (std::fwrite(held_.data(), sizeof(PackedRow), held_.size(), file_.get()) != held_.size() ||
      std::fflush(file_.get()) != 0)
    fail_to_sort();
  run_starts_.push_back(run_starts_.back() + held_.size());
  held_.clear();
}

}  // namespace epsim
