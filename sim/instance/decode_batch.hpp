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
///
/// In a pipeline the requests are divided among lanes, which step apart. Whatever is about a step
/// is then of the lane that was last turned to, and whatever is about memory is of all.
class DecodeBatch {
 public:
  /// With `ranks_pause`, a rank may sit out a step in which the others decode.
  DecodeBatch(const InstanceDesign& design, PoolId pool, RequestTable& requests, Random random,
              bool ranks_pause, bool reserves_output);

  void turn_to(int lane) { lane_ = lane; }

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
    const bool has_its_own = rank && lane_cohorts_ > 1;
    for (int index = has_its_own ? *rank : 0; index < std::ssize(cohorts_);
         index += has_its_own ? lane_cohorts_ : 1) {
      cohorts_[index].wheel.for_each([&](RequestId id) {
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
    const Sums& sums = sums_of(lane_);
    return {sums.count[rank], sums.kv_after(rank, steps),
            has_knees_ ? knees_[lane_].at(rank, sums.count[rank], steps) : UpToKnees{}};
  }
  /// The requests that the coming step could decode: on a rank, or on all.
  float in_lane(int rank) const { return sums_of(lane_).count[rank]; }
  double in_lane() const { return sums_of(lane_).running; }

  double kv_after(int rank, int steps) const { return all_.kv_after(rank, steps); }
  /// The same, with each context cut off at one of the model's knees.
  double near_kv_after(int rank, int steps, int knee) const;

  /// The context that a running request has reached, or will after `steps` more steps.
  double tokens_of(RequestId id, int steps = 0) const;
  bool reserves_output() const { return !longest_.empty(); }
  /// These two only with `reserves_output`. The context that a request may reach, for all that a
  /// scheduler knows: its prompt and `max_tokens`, or else the longest that the engine serves.
  double longest_of(RequestId id) const {
    return std::min(1.0 * requests_[id].input + requests_.max_tokens(id), longest_context_);
  }
  /// What the rank's requests may yet add to their KV.
  double output_left(int rank) const { return longest_[rank] - all_.kv[rank]; }
  /// The sum of `longest_of` over the batch, or 0 without `reserves_output`.
  double reserved() const { return std::accumulate(longest_.begin(), longest_.end(), 0.0); }

  const std::vector<double>& kv() const { return all_.kv; }
  const std::vector<float>& count() const { return all_.count; }
  double total_kv() const { return all_.total_kv; }
  double running() const { return all_.running; }
  /// By the steps' own sums, less the parts of a token that interrupted requests lost.
  double produced() const { return produced_; }

 private:
  struct LateJoiner {
    RequestId id;
    Seconds last_token;
  };
  /// Over some requests. A request's growth is a float, so the sums of it are exact.
  struct Sums {
    explicit Sums(int ranks) : kv(ranks), growth(ranks), count(ranks) {}

    std::vector<double> kv;  // these three by rank
    std::vector<double> growth;
    std::vector<float> count;
    double running = 0;
    double total_kv = 0;

    double kv_after(int rank, int steps) const { return kv[rank] + steps * growth[rank]; }
    /// A request that has `tokens` comes, or with a `sign` of -1 goes.
    void add(const RequestState& request, double tokens, float sign);
  };

  /// Ranks that always decode together on a lane: all of them, or each by itself.
  struct Cohort {
    FinishWheel wheel;
    int lane = 0;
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

  int index_of(int lane, int rank) const {
    return lane * lane_cohorts_ + (lane_cohorts_ > 1 ? rank : 0);
  }
  Cohort& cohort_of(int rank) { return cohorts_[index_of(lane_, rank)]; }
  const Cohort& cohort_of(int rank) const { return cohorts_[index_of(lane_, rank)]; }
  /// Of the cohort that has a running request.
  int cohort_with(RequestId id) const {
    return index_of(lanes_.empty() ? 0 : requests_.lane(id), requests_[id].rank);
  }
  std::span<Cohort> lane_cohorts() {
    return {&cohort_of(0), static_cast<std::size_t>(lane_cohorts_)};
  }
  const Sums& sums_of(int lane) const { return lanes_.empty() ? all_ : lanes_[lane]; }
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
  int lane_ = 0;
  int lane_cohorts_;
  std::vector<Cohort> cohorts_;  // lane by lane
  Sums all_;
  std::vector<Sums> lanes_;      // empty without a pipeline
  std::vector<double> longest_;  // by rank; empty unless outputs are reserved
  double longest_context_;
  bool has_knees_;
  std::vector<KneeSums> knees_;  // by lane
  double produced_ = 0;
};

}  // namespace epsim
