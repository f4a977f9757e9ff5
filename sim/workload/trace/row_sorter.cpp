#include "workload/trace/row_sorter.hpp"

#include <unistd.h>

#include <algorithm>
#include <bit>
#include <queue>
#include <system_error>

namespace epsim {
namespace {

struct PackedRow {
  double time;
  std::uint32_t input_tokens;
  std::uint32_t output_tokens;
  std::uint32_t stated_hit_tokens;
  std::uint32_t ids;
  std::uint32_t max_tokens;
  std::uint16_t block_tokens;
  std::uint8_t traffic_class;
  std::uint8_t model : 7;
  bool is_later_sample : 1;
};

constexpr std::size_t word_bytes = sizeof(std::uint64_t);
constexpr std::size_t row_words = sizeof(PackedRow) / word_bytes;
using RowWords = std::array<std::uint64_t, row_words>;

PackedRow packed_at(const std::uint64_t* words) {
  return std::bit_cast<PackedRow>(RowWords{words[0], words[1], words[2], words[3]});
}

Request unpack_row(const std::uint64_t* words) {
  const PackedRow row = packed_at(words);
  return {row.time * second,
          row.input_tokens,
          row.output_tokens,
          row.stated_hit_tokens,
          row.traffic_class,
          row.block_tokens,
          {words + row_words, row.ids},
          nullptr,
          row.max_tokens,
          row.is_later_sample,
          row.model};
}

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

/// One sorted run of the temporary file, read through a small buffer.
class RowSorter::SortedRun {
 public:
  SortedRun(int descriptor, std::uint64_t begin, std::uint64_t end)
      : descriptor_(descriptor), next_(begin), end_(end) {}

  bool is_done() const { return next_ == end_; }
  double next_time() { return packed_at(view(row_words)).time; }

  Request take() {
    const std::size_t words = row_words + packed_at(view(row_words)).ids;
    const Request row = unpack_row(view(words));
    next_ += words;
    return row;
  }

 private:
  const std::uint64_t* view(std::size_t words) {
    if (next_ + words > buffered_from_ + buffer_.size()) {
      buffered_from_ = next_;
      buffer_.resize(std::min<std::uint64_t>(std::max<std::size_t>(words, 4096), end_ - next_));
      const std::size_t bytes = buffer_.size() * word_bytes;
      const auto offset = static_cast<off_t>(next_ * word_bytes);
      if (pread(descriptor_, buffer_.data(), bytes, offset) != static_cast<ssize_t>(bytes)) {
        fail_to_sort();
      }
    }
    return buffer_.data() + (next_ - buffered_from_);
  }

  int descriptor_;
  std::uint64_t next_;
  std::uint64_t end_;
  std::uint64_t buffered_from_ = 0;
  std::vector<std::uint64_t> buffer_;
};

class RowSorter::HeldRows final : public RowCursor {
 public:
  explicit HeldRows(const RowSorter& sorter) : sorter_(sorter) {}

  bool next(Request& row) override {
    if (next_ == sorter_.order_.size()) return false;
    row = unpack_row(&sorter_.words_[sorter_.order_[next_++].second]);
    return true;
  }

 private:
  const RowSorter& sorter_;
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
    // Refill the previous row's run only here, because that row's ids pointed into its buffer.
    if (taken_from_) enter(*std::exchange(taken_from_, std::nullopt));
    if (heads_.empty()) return false;
    taken_from_ = heads_.top().second;
    heads_.pop();
    row = runs_[*taken_from_].take();
    return true;
  }

 private:
  using Head = std::pair<double, std::size_t>;

  void enter(std::size_t run) {
    if (!runs_[run].is_done()) heads_.emplace(runs_[run].next_time(), run);
  }

  std::vector<SortedRun> runs_;
  std::priority_queue<Head, std::vector<Head>, std::greater<>> heads_;
  std::optional<std::size_t> taken_from_;
};

bool RowSorter::is_full() const {
  return words_.size() * word_bytes + order_.size() * sizeof(order_[0]) >= memory_bytes_;
}

void RowSorter::add(const Request& row) {
  if (is_full()) spill();
  order_.emplace_back(row.arrival.value, words_.size());
  const auto fields = std::bit_cast<RowWords>(
      PackedRow{row.arrival.value, row.input_tokens, row.output_tokens, row.stated_hit_tokens,
                static_cast<std::uint32_t>(row.blocks.size()), row.max_tokens, row.block_tokens,
                static_cast<std::uint8_t>(row.traffic_class), row.model, row.is_later_sample});
  words_.insert(words_.end(), fields.begin(), fields.end());
  words_.insert(words_.end(), row.blocks.begin(), row.blocks.end());
}

void RowSorter::finish() {
  if (!file_) return sort_held();
  spill();
  words_.shrink_to_fit();
  order_.shrink_to_fit();
}

std::unique_ptr<RowCursor> RowSorter::rows() const {
  if (file_) return std::make_unique<MergedRuns>(*this);
  return std::make_unique<HeldRows>(*this);
}

void RowSorter::sort_held() {
  if (!std::is_sorted(order_.begin(), order_.end())) std::sort(order_.begin(), order_.end());
}

void RowSorter::spill() {
  if (!file_) file_ = {unnamed_file(), std::fclose};
  sort_held();
  for (const auto& [time, first] : order_) {
    const std::size_t words = row_words + packed_at(&words_[first]).ids;
    if (std::fwrite(&words_[first], word_bytes, words, file_.get()) != words) fail_to_sort();
  }
  if (std::fflush(file_.get()) != 0) fail_to_sort();
  run_starts_.push_back(run_starts_.back() + words_.size());
  words_.clear();
  order_.clear();
}

}  // namespace epsim
