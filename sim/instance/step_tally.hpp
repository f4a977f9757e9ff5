#pragma once

#include <cstdint>

#include "core/units.hpp"
#include "step/step_load.hpp"

namespace epsim {

/// Sums over steps.
struct StepTally {
  std::uint64_t steps = 0;
  Seconds time;
  StepLoad load_time;        // each step's load times its duration in seconds
  double request_steps = 0;  // of the requests that decoded
  double kv_steps = 0;
  double tokens = 0;    // on the mean rank, without drafts
  Seconds paused_time;  // of the running requests that waited for prompts, or for their turn
  Seconds
      shared_time;  // the part of `time` in which a pipeline's mean stage had no part in the step

  /// `count` steps, which take `duration` together.
  void add(const StepLoad& load, int ranks, Seconds duration, int count = 1) {
    steps += count;
    time += duration;
    load_time = load_time.plus(load, duration.value);
    request_steps += load.mean.decode.requests * ranks * count;
    kv_steps += load.mean.decode.kv_tokens * ranks * count;
    tokens += load.mean.tokens() * count;
  }

  Seconds busy_time() const { return time - shared_time; }
  /// The load at a typical moment.
  StepLoad mean_load() const {
    return steps == 0 ? StepLoad{} : StepLoad{}.plus(load_time, 1 / time.value);
  }

  StepTally plus(const StepTally& other) const { return summed(other, steps + other.steps, 1); }
  StepTally since(const StepTally& earlier) const {
    return summed(earlier, steps - earlier.steps, -1);
  }

 private:
  StepTally summed(const StepTally& other, std::uint64_t count, double sign) const {
    return {count,
            time + sign * other.time,
            load_time.plus(other.load_time, sign),
            request_steps + sign * other.request_steps,
            kv_steps + sign * other.kv_steps,
            tokens + sign * other.tokens,
            paused_time + sign * other.paused_time,
            shared_time + sign * other.shared_time};
  }
};

/// A pool's steps. The two kinds differ too much for a mean of both to be like any step.
struct PoolTally {
  StepTally with_prompts;
  StepTally decode_only;

  StepTally all() const { return with_prompts.plus(decode_only); }
  PoolTally since(const PoolTally& earlier) const {
    return {with_prompts.since(earlier.with_prompts), decode_only.since(earlier.decode_only)};
  }
};

}  // namespace epsim
