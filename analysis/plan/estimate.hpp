#pragma once

#include "analysis/plan/demand.hpp"
#include "analysis/plan/instance_option.hpp"
#include "step/step_model.hpp"

// Estimates what one instance can serve under steady traffic, from the step model alone. That takes
// a thousandth of a trial's time, but treats queues and tail latency only roughly.

namespace epsim {

/// Statistics of the traffic's requests, with their work on one model.
struct RequestShapes {
  RequestShapes(const Model& model, const Demand& demand, double attainment);

  double input = 0;  // the means of a request
  double computed = 0;
  double output = 0;
  double prompt_of_a_token = 0;  // the computed tokens of the prompt that a random token is in
  double short_output = 0;       // the harmonic mean, since short outputs feel a stall most
  RankBatch per_token;           // the work of a computed token
  // The lengths at the SLO's attainment percentile: the longest requests that must still meet it.
  Demand::Sample long_prompt;
  double long_output = 0;
  double long_context = 0;
};

/// How fast an instance decodes in the steady state, at some batch size.
struct Pace {
  Seconds tpot = Seconds::infinite();
  Seconds unlucky_tpot = Seconds::infinite();  // of a request that many prompts interrupt
  double tokens_per_s = 0;                     // of the instance
};

class Estimator {
 public:
  /// `steps` must have the design's layout. Its token budget and batch limit may differ.
  Estimator(const Scenario& scenario, const Demand& demand, const RequestShapes& requests,
            const PoolDesign& design, bool mixes, StepModel& steps);

  InstanceEstimate estimate() const;

  /// At `batch` requests on each rank. A colocated instance computes their prompts too.
  Pace pace(double batch) const;
  /// The most requests that a rank's KV memory holds.
  double most_requests() const;
  /// The largest batch, whatever the batch limit, whose TPOT is within the SLO, and at least 1.
  double largest_batch(Seconds Pace::*tpot) const;

 private:
  Seconds tpot_limit() const;
  double largest_batch(Seconds Pace::*tpot, Seconds limit) const;
  Seconds prompt_step(double tokens, const RankBatch& decodes) const;
  Seconds lone_prompt() const;
  Seconds outside_steps() const;
  double prefill_rate() const;
  double units_for_cache() const;

  Slo slo_;
  CacheSettings cache_;
  const Demand& demand_;
  const RequestShapes& requests_;
  const PoolDesign& design_;
  StepModel& steps_;
  double ranks_;
  double lanes_;
  double budget_;
  bool mixes_;
};

}  // namespace epsim
