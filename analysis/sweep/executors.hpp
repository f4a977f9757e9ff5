#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "analysis/sweep/point_store.hpp"
#include "core/progress.hpp"

// Each executor fills a store with the runs that it lacks.

namespace epsim {

/// A bar on a terminal, and elsewhere a line in the log now and then.
class SweepProgress {
 public:
  void update(std::size_t done, std::size_t total);

 private:
  ProgressBar bar_;
  std::chrono::steady_clock::time_point logged_ = std::chrono::steady_clock::now();
};

void run_locally(const PointStore& store, const std::vector<std::size_t>& runs, int jobs);

/// Slurm's default MaxArraySize allows no more.
inline constexpr int default_slurm_tasks = 1000;

struct SlurmOptions {
  std::vector<std::string> sbatch;  // as the user typed them
  std::optional<int> tasks;
  std::optional<int> at_once;
};

/// Submits a job array whose tasks run `epsim sweep ... --slurm-task FILE`, and waits for it. An
/// array that an interrupted command left in the queue is waited for first.
void run_on_slurm(const PointStore& store, const SweepRequest& request,
                  const SlurmOptions& options);
/// One task's share of the fingerprints that `list` holds.
void run_slurm_task(const PointStore& store, const Path& list);

/// sbatch's arguments from one --sbatch: "-p cpu --comment=a b" is -p, cpu and "--comment=a b".
std::vector<std::string> sbatch_arguments(const std::string& typed);

}  // namespace epsim
