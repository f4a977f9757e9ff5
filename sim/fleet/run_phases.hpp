#pragma once

#include "fleet/fleet_outcome.hpp"
#include "fleet/operations.hpp"
#include "router/simulation.hpp"

namespace epsim {

/// The time that a model is billed for, from the end of the warm-up, and what each pool did in it.
struct BilledWork {
  Seconds horizon;
  std::vector<WorkDone> work;
};

/// Takes a run through its warm-up, its counted arrivals and the wait for the last of those, and
/// says when it is over and what it is billed for.
class RunPhases {
 public:
  RunPhases(const Workload& workload, std::optional<Seconds> run_out, Arrivals& arrivals,
            Simulation& simulation, Recorder& recorder);

  /// When `reach` must next be called.
  Seconds next_time() const;
  /// Call whenever the simulation has reached `time`.
  void reach(Seconds time);

  /// Every counted request has arrived, and has left or been given up.
  bool is_done() const { return arrivals_end_ && recorder_.in_flight() == 0; }
  /// The same, and there is no reason to wait for the minute's end.
  bool must_end() const { return is_done() && (has_run_out_ || cools_down()); }

  // Once it is done. Times are from the end of the warm-up.

  Seconds arrivals_end() const { return *arrivals_end_ - workload_.warm_up; }
  /// Of those of `pools` that take prompts, the one that leaves the largest share unserved.
  std::optional<Overload> overload(PoolSet pools) const;
  /// The work is a fixed amount, that was there from the start or that clients asked for in turn.
  bool is_batch() const { return is_batch_; }
  std::uint64_t sessions_begun() const { return sessions_begun_; }
  /// When the last request ended. The wait for a fleet that stood still for good is no part of it.
  Seconds finish(const Measurements& measured) const;
  BilledWork billed(std::size_t model, const Measurements& measured) const;
  /// Gives billed work the counted requests' own tokens, if it differs from them only by chance.
  /// Returns whether it is left different by a backlog that was carried in or out.
  bool settle_tokens(Account& account) const;

 private:
  bool cools_down() const { return workload_.cool_down > Seconds{} && !is_overloaded_; }
  bool catches_up(std::size_t model) const {
    return workload_.cool_down > Seconds{} && overload(pools_of(model)) && !at_end_[model];
  }
  void end_arrivals(Seconds time);
  Seconds deadline() const;
  PoolSet all_pools() const { return simulation_.router().routes().all(); }
  PoolSet pools_of(std::size_t model) const {
    return simulation_.router().routes().pools_of(model);
  }
  std::vector<WorkDone> since_start(std::vector<WorkDone> work) const;

  const Workload& workload_;
  std::optional<Seconds> run_out_;
  Arrivals& arrivals_;
  Simulation& simulation_;
  Recorder& recorder_;
  Seconds time_;
  std::optional<std::vector<WorkDone>> at_start_;
  /// By model: at the end of the duration, if the traffic lasted for it, or else of its backlog.
  std::vector<std::optional<BilledWork>> at_end_;
  std::optional<Seconds> arrivals_end_;
  std::vector<std::optional<Overload>> overloads_;  // by pool
  bool is_overloaded_ = false;
  bool is_batch_ = false;
  bool has_run_out_ = false;
  std::uint64_t sessions_begun_ = 0;
  double tokens_seen_ = 0;
  Seconds last_progress_;
};

}  // namespace epsim
