#include "core/progress.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <string>

#include "core/quantities.hpp"

namespace epsim {

ProgressBar::ProgressBar() : on_terminal_(isatty(STDERR_FILENO) != 0) {}

ProgressBar::~ProgressBar() {
  if (drawn_ != started_) std::fputs("\r\033[K", stderr);
}

void ProgressBar::update(double done, std::string_view label) {
  constexpr int width = 24;
  if (!on_terminal_ || Clock::now() - drawn_ < std::chrono::milliseconds(150)) return;
  drawn_ = Clock::now();
  done = std::clamp(done, 0.0, 1.0);
  const double elapsed = std::chrono::duration<double>(drawn_ - started_).count();
  const std::string left =
      done > 0 && done < 1
          ? fmt::format("  {} left", rounded_text(Seconds{std::ceil(elapsed * (1 - done) / done)}))
          : "";
  fmt::print(stderr, "\r[{:<{}}] {:3.0f}%  {}{}\033[K",
             std::string(static_cast<std::size_t>(done * width), '#'), width, 100 * done, label,
             left);
}

}  // namespace epsim
