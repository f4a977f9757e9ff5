#include <fmt/core.h>
#include <unistd.h>

#include "analysis/sweep/executors.hpp"
#include "analysis/sweep/workers.hpp"
#include "core/log.hpp"

namespace epsim {

void SweepProgress::update(std::size_t done, std::size_t total) {
  const std::string label = fmt::format("{} of {} runs", done, total);
  bar_.update(static_cast<double>(done) / static_cast<double>(total), label);
  const auto now = std::chrono::steady_clock::now();
  if (now - logged_ < std::chrono::seconds(30) || isatty(STDERR_FILENO) != 0) return;
  logged_ = now;
  log_info(label + " done");
}

void run_locally(const PointStore& store, const std::vector<std::size_t>& runs, int jobs) {
  SweepProgress progress;
  share_among_workers(
      runs.size(), jobs, [&](std::size_t index) { store.simulate(runs[index]); },
      [&](std::size_t done) { progress.update(done, runs.size()); });
}

}  // namespace epsim
