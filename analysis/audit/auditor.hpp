#pragma once

#include "analysis/audit/step_sampler.hpp"
#include "core/spare_cores.hpp"

namespace epsim {

/// Replays some steps of a run on `messages`, on the other cores while the run goes on.
class Auditor {
 public:
  /// Enters itself in `options`, whose backend must be chosen by now. Refuses an audit that would
  /// take many hours.
  Auditor(const Scenario& scenario, Seconds interval, const Deployment& deployment,
          RunOptions& options);
  Auditor(const Auditor&) = delete;
  Auditor& operator=(const Auditor&) = delete;

  /// Of the files that `finish` may write.
  std::vector<std::string> trace_names() const;
  /// Gives the result its audit and warnings. With a `folder`, the slowest step of each pool is
  /// saved there as a timeline.
  void finish(RunResult& result, const std::optional<Path>& folder);

 private:
  void take(const SampledStep& step);
  void do_job(std::string_view job, Platform& platform) const;
  void save_slowest(Audit& audit, const Path& folder);

  std::vector<PoolDesign> designs_;
  std::uint64_t seed_;
  Seconds interval_;
  StepSampler sampler_;
  std::optional<SpareCores> cores_;
  std::vector<SampledStep> taken_;
  int scheduled_ = 0;  // of those
};

}  // namespace epsim
