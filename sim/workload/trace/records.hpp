#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "io/line_reader.hpp"
#include "workload/trace/trace_layout.hpp"

namespace epsim {

inline constexpr std::size_t max_json_depth = 32;

/// The rows of a CSV or JSON Lines file, as fields that have yet to be checked.
class Records {
 public:
  virtual ~Records() = default;

  virtual bool next() = 0;
  /// False for a field that is absent, empty or null.
  bool has(Field field) const { return present_[field]; }
  virtual std::string_view text(Field field) = 0;
  virtual double number(Field field) = 0;
  virtual void read_ids(Field field, std::vector<std::uint64_t>& ids) = 0;
  /// The field's name in the file.
  virtual std::string name(Field field) const = 0;
  virtual Location where() const = 0;

  /// Of the header, or of the first JSON row that has token counts.
  const TraceLayout& layout() const { return layout_; }
  /// The fields so far that nothing reads, and whose names suggest that something should.
  const std::vector<std::string>& overlooked() const { return overlooked_; }

 protected:
  /// Adds the ids in text such as "1 2 3" or "[a9f, 07c]".
  void append_ids(std::string_view text, std::vector<std::uint64_t>& ids) const;

  void note_unused(const std::string& name);

  std::vector<std::string> overlooked_;
  TraceLayout layout_;
  ByField<bool> present_{};
};

std::unique_ptr<Records> open_records(const Path& path, const TraceSettings& settings);
/// With `has_row_a_line` for JSON Lines, and else for an array or objects over several lines.
std::unique_ptr<Records> json_records(const Path& path, bool has_row_a_line,
                                      const TraceSettings& settings);

}  // namespace epsim
