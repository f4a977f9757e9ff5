#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace epsim {

/// Reads the numbers of one file, with a decimal point or comma and with or without thousands
/// separators. It learns the file's decimal mark from the values, and holds later ones to it.
class NumberReader {
 public:
  /// The file's field separator says which mark to expect until a value shows it.
  explicit NumberReader(char separator = ',') : separator_(separator) {}

  /// Nothing if `text` is not a number or may be either of two; `problem` then says which.
  /// `whole` tells that the column holds counts, so that 1,234 has no fraction.
  std::optional<double> read(std::string_view text, bool whole);
  const char* problem() const { return problem_; }

 private:
  char decimal_mark_of(const std::string& text, bool whole) const;

  char separator_;
  char decimal_mark_ = 0;
  const char* problem_ = "";
};

}  // namespace epsim
