#pragma once

#include "fleet/service_settings.hpp"

namespace epsim {

/// What the step model expects of a pool built from one option. It only orders the search.
struct InstanceEstimate {
  double units = 0;  // the instances that the peak traffic would keep fully busy
  /// An idle instance's latency divided by the SLO's limit. Above 1, no number of them should pass.
  double slowness = 0;
  double ttft_slowness = 0;  // the same for TTFT alone
  double prompts_per_s = 0;  // in full steps that do nothing else
  Seconds lone_ttft;         // of the longest prompt that must meet the SLO, on an idle instance
};

/// Assumed: the step model is not this wrong about an idle instance.
inline constexpr double hopeless_slowness = 1.3;

/// One way to configure a pool's instances: a layout, policies and the scheduler's limits.
struct InstanceOption : Parallelism {
  int redundant_experts = 0;
  Overlap overlap = Overlap::none;
  int draft_tokens = 0;
  int token_budget = 0;  // these two as the engine takes them; 0 leaves the scenario's
  int max_batch = 0;
  bool mixes_chunks =
      false;  // of prompts into the decode steps, where the engine by itself does not
  bool follows_prefixes = false;  // by a balancer in place of the default one

  // The rest follows from those.
  bool is_own = false;  // it has the scenario's own settings, apart from its size
  bool has_all_to_all = false;
  RankLimits limits;
  int ranks_sharing_limits = 1;
  double nodes = 0;
  Watts power;
  Dollars gpu_hour;
  Dollars per_hour;  // with its host cache
  InstanceEstimate estimate;
};

/// Gives `pool` the option's settings.
void use_option(PoolSettings& pool, const InstanceOption& option, const Software& engine);

/// `option`, with all that follows from its `design`.
InstanceOption designed(InstanceOption option, const PoolDesign& design,
                        const ServiceSettings& scenario);

/// How unlike two options are: 0 for equal ones, and 1 or more where a trial of one says little
/// about the other.
double distance(const InstanceOption& one, const InstanceOption& other);

}  // namespace epsim
