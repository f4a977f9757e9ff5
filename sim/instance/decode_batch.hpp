#pragma once

#include <numeric>
#include <vector>

#include "instance/finish_wheel.hpp"
#include "instance/knee_sums.hpp"
#include "instance/request_table.hpp"
#include "instance/speculation.hpp"
#include "instance/step_series.hpp"
#include "step/instance_design.hpp"

namespace epsim {

/// The requests that an instance is decoding.
///
/// No step touches a request that goes on. When a request joins, the number of its steps is drawn,
/// and it is put in a wheel under the last of them. Each rank keeps only the sum of its requests'
/// KV, and the sum of what they add in a step.
class DecodeBatch {
 public:
  /// With `ranks_pause`, a rank may sit out a step in which the others decode.
  DecodeBatch(const InstanceDesign& design, PoolId pool, RequestTable& requests, Random random,
              bool ranks_pause, bool reserves_output);

  /// Draws the steps of a request that is about to `join`. It is apart so that a caller can do it
  /// for many requests in a row, none of which then waits for the one before.
  void draw_steps(RequestState& request) {
    const std::uint32_t remaining = request.output - request.generated;
    request.steps = speculation_.draw_steps(remaining, random_);
    request.growth = static_cast<float>(remaining) / static_cast<float>(request.steps);
  }
  /// On the request's rank. `last_token` is when its user last got a token.
  void join(RequestId id, Seconds last_token);
  /// Leaves the rank out of the coming step.
  void pause(int rank) { cohort_of(rank).is_paused = true; }
  /// Completes the requests that the step ended, and returns how many tokens they produced here.
  double finish_step(Seconds now);
  /// Ends the first `steps` of a series, which must be fewer than `steady_steps`.
  void skip(const StepSeries& series, int steps);
  /// Takes out a request that has not ended, which keeps its tokens. False if it is not here.
  bool interrupt(RequestId id);
  std::vector<RequestId> interrupt_all();
  /// Calls `visit` for the requests of one rank, or of all.
  template <class Visit>
  void for_each(std::optional<int> rank, Visit visit) const {
    for (const Cohort& cohort : rank ? std::span(&cohort_of(*rank), 1) : std::span(cohorts_)) {
      cohort.wheel.for_each([&](RequestId id) {
        if (!rank || requests_[id].rank == *rank) visit(id);
      });
    }
  }

  /// With every rank decoding.
  StepLoad load() const;
  /// The same after `steps` more steps, in which no request ends.
  StepLoad load_after(int steps) const;
  /// The steps that the batch will run as it is: up to one that ends a request or takes one past a
  /// knee, or fewer if its KV would grow much before then.
  int steady_steps() const;
  /// The rank's part in the coming step, or in the one that is `steps` later.
  DecodeWork work(int rank, int steps = 0) const {
    return cohort_of(rank).is_paused ? DecodeWork{} : work_after(rank, steps);
  }
  /// The same, whether or not it is paused.
  DecodeWork work_after(int rank, int steps) const {
    return {count_[rank], kv_after(rank, steps),
            has_knees_ ? knees_.at(rank, count_[rank], steps) : UpToKnees{}};
  }
  double kv_after(int rank, int steps) const { return kv_[rank] + steps * growth_[rank]; }

  /// The context that a running request has reached, or will after `steps` more steps.
  double tokens_of(RequestId id, int steps = 0) const;
  bool reserves_output() const { return !longest_.empty(); }
  /// These two only with `reserves_output`. The context that a request may reach, for all that a
  /// scheduler knows: its prompt and `max_tokens`, or else the longest that the engine serves.
  double longest_of(RequestId id) const {
    return std::min(1.0 * requests_[id].input + requests_.max_tokens(id), longest_context_);
  }
  /// What the rank's requests may yet add to their KV.
  double output_left(int rank) const { return longest_[rank] - kv_[rank]; }
  /// The sum of `longest_of` over the batch, or 0 without `reserves_output`.
  double reserved() const { return std::accumulate(longest_.begin(), longest_.end(), 0.0); }

  const std::vector<double>& kv() const { return kv_; }
  const std::vector<float>& count() const { return count_; }
  double total_kv() const { return total_kv_; }
  double running() const { return running_; }
  /// By the steps' own sums, less the parts of a token that interrupted requests lost.
  double produced() const { return produced_; }

 private:
  struct LateJoiner {
    RequestId id;
    Seconds last_token;
  };
  /// Ranks that always decode together: all of them, or each by itself.
  struct Cohort {
    FinishWheel wheel;
    int first_rank = 0;
    int ranks = 0;
    std::uint64_t running = 0;
    double growth = 0;
    bool is_paused = false;
    // For inter-token latency. All but the late joiners got their last tokens at the same time.
    Seconds last_tokens;
    std::vector<LateJoiner> late;
    std::uint64_t steps_since_stall = std::uint64_t{1} << 40;
  };

  Cohort& cohort_of(int rank) { return cohorts_[cohorts_.size() > 1 ? rank : 0]; }
  const Cohort& cohort_of(int rank) const { return cohorts_[cohorts_.size() > 1 ? rank : 0]; }
  double advance(Cohort& cohort, Seconds now);
  void grow(const Cohort& cohort, int steps);
  void record_gaps(Cohort& cohort, Seconds now);
  void record_later_gaps(Cohort& cohort, const StepSeries& series, int steps);
  /// Frees a request's memory, and returns how many tokens it has produced here.
  double leave(Cohort& cohort, RequestId id);
  void stop_early(RequestId id);

  RequestTable& requests_;
  PoolId pool_;
  Speculation speculation_;
  Random random_;
  std::vector<Cohort> cohorts_;
  // By rank. A request's growth is a float, so these sums of it are exact.
  std::vector<double> kv_;
  std::vector<double> growth_;
  std::vector<float> count_;
  std::vector<double> longest_;  // empty unless outputs are reserved
  double longest_context_;
  bool has_knees_;
  KneeSums knees_;
  double running_ = 0;
  double total_kv_ = 0;
  double produced_ = 0;
};

}  // namespace epsim
