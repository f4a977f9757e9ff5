#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/units.hpp"
#include "metrics/pool_set.hpp"

// The parts of a step or a run that the user asks to see. Bad text is an InputError.

namespace epsim {

/// "0-7,100" as numbers in order; all of them if there is no text.
std::vector<int> parse_gpu_list(const std::optional<std::string>& text, int gpus);

/// In time from the start of the run.
struct TimelineWindow {
  Seconds from;
  Seconds to = Seconds::infinite();

  bool overlaps(Seconds start, Seconds end) const { return end > from && start < to; }
};

/// "14:00..14:01" or "+2h..+121min", in a run that starts at the clock time `starts_at`.
TimelineWindow parse_window(const std::string& text, Seconds starts_at);

/// A pool's steps, or one instance's, or one step by its number in the fleet timeline.
struct StepChoice {
  PoolId pool = 0;
  std::optional<int> instance;
  std::optional<std::uint64_t> step;
};

/// "decode", "decode-3" or "decode-3:1200", among the names of the `pools`.
StepChoice parse_step_choice(const std::string& text, const std::vector<std::string>& pools);

}  // namespace epsim
