#pragma once

// What a run has in common with measured ones, and so how wide its errors' ranges are.

#include <bitset>

#include "results/run.hpp"

namespace epsim {

/// Something that a set of measured runs may lack.
struct Trait {
  std::string key;    // as a profile's `accuracy.had` lists it
  std::string words;  // as a summary names it
};

using RunKinds = std::bitset<run_kind_names.size()>;

struct RunTraits {
  std::vector<Trait> traits;
  RunKinds kinds;  // all that fit it

  RunKind kind() const;
  /// The words for those that none of the runs had.
  std::vector<std::string> lacking_in(const MeasuredErrors& measured) const;
};

/// The same for every copy and fine-tune of a model, whatever its name.
std::string shape_key(const Model& model);

/// Of a result with one way, by the pool that decodes. `totals` are those of all its requests, or
/// of one class.
RunTraits traits_of(const RunResult& result, const RequestTotals& totals);

struct LatencyRanges {
  ErrorRange tpot;
  ErrorRange ttft;
};

/// For a run of `kinds` that has `unmeasured` things which the measured runs lacked. Nothing if
/// there was no run of any of its kinds.
std::optional<LatencyRanges> ranges_for(const MeasuredErrors& measured, RunKinds kinds,
                                        std::size_t unmeasured);

}  // namespace epsim
