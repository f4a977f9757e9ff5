#pragma once

#include <functional>
#include <list>
#include <map>

#include "analysis/audit/sampled_step.hpp"
#include "results/run.hpp"

namespace epsim {

/// Picks the steps of a run that are audited: one of each pool in every interval, those around
/// failures, and those of the worst periods. It changes nothing of the run.
class StepSampler final : public Observer {
 public:
  using Take = std::function<void(const SampledStep&)>;

  /// `take` gets each step soon after it has run.
  StepSampler(const Scenario& scenario, Seconds interval, const Workload& workload, Take take);

  /// Call before the run. It gives `backend`, by way of which the sampler sees KV transfers.
  std::unique_ptr<Backend> tap(std::unique_ptr<Backend> backend, const Platform& platform);
  /// Only now are the worst periods known, and their steps taken.
  void finish(const RunResult& result);

  void on_step(const Instance& instance, const StepLoad& load, Seconds start, Seconds end) override;
  void on_minute(Seconds time, const MinuteRow& row, double done) override;
  void on_mishap(Seconds time, const Mishap& mishap) override;
  bool wants_every_step() const override { return false; }

 private:
  class Tap;

  /// The wish for one step. It binds itself to the first suitable instance that ends a step, and
  /// takes the second step after that one, since it then knows the transfers that are under way.
  struct Watch {
    PoolId pool = 0;
    AuditReason reason = AuditReason::schedule;
    std::optional<int> gpu;    // that the instance must have
    Seconds until;             // watches on that GPU follow one another up to this time
    std::uint64_t missed = 0;  // for a worst period, in the minute that ends at `from`
    Seconds from;
    const Instance* instance = nullptr;
    int steps_seen = 0;
    std::vector<SampledStep::Transfer> transfers;
    std::optional<SampledStep> latest;  // which must do if the instance runs no more
  };

  void plan(Seconds from, Watch watch);
  void begin_due(Seconds now);
  void note_transfer(KvPlace from, KvPlace to, Bytes bytes, Seconds start, Seconds end);
  SampledStep sample(const Watch& watch, const StepLoad& load, Seconds start) const;
  void close(Watch& watch);

  Seconds interval_;
  Seconds warm_up_;
  std::size_t pools_;
  Take take_;
  const Platform* platform_ = nullptr;
  std::multimap<Seconds, Watch> planned_;
  std::list<Watch> watching_;
  std::vector<Seconds> last_loss_;                   // by pool, of those that were audited
  std::multimap<std::uint64_t, Watch> bad_minutes_;  // by their misses
};

}  // namespace epsim
