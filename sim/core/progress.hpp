#pragma once

#include <chrono>
#include <string_view>

namespace epsim {

/// A bar with the time left, drawn on standard error when that is a terminal.
class ProgressBar {
 public:
  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  /// `done` runs from 0 to 1. Calls faster than the eye can follow cost only a clock read.
  void update(double done, std::string_view label);

 private:
  using Clock = std::chrono::steady_clock;
  bool on_terminal_;
  Clock::time_point started_ = Clock::now();
  Clock::time_point drawn_ = started_;
};

}  // namespace epsim
