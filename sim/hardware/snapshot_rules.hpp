#pragma once

#include <optional>

#include "config/values.hpp"

namespace epsim {

/// Where an engine keeps the windows and states with which a later prompt can go on. It always does
/// at the end of a prompt. The defaults are assumed, for a stack that says nothing.
struct SnapshotRules {
  bool all_windows = false;
  bool chunk_ends = false;
  bool forks = true;
  std::optional<int> answer_interval = 1;

  bool operator==(const SnapshotRules&) const = default;
};

inline void declare(Settings& settings, SnapshotRules& rules) {
  settings.add("all_windows", rules.all_windows, values::boolean(),
               "Whether window layers' KV is cached for every token, so that a model with no "
               "recurrent layers can hit anywhere.");
  settings.add("chunk_ends", rules.chunk_ends, values::boolean(),
               "Whether they are kept wherever a step ends within a prompt.");
  settings.add("forks", rules.forks, values::boolean(),
               "Whether they are kept where a prompt leaves a cached prefix that had none.");
  settings.add("answer_interval", rules.answer_interval,
               values::or_word("none", values::integer(1, 1 << 20)),
               "An answer keeps them at its last multiple of this many tokens.");
}

}  // namespace epsim
