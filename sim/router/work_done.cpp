#include "router/work_done.hpp"

#include <functional>

namespace epsim {
namespace {

/// All but the steps, which have sums of their own.
template <class Operation>
WorkDone combined(WorkDone work, const WorkDone& other, Operation operation) {
  const auto apply = [&](auto& own, const auto& others) { own = operation(own, others); };
  apply(work.input_tokens, other.input_tokens);
  apply(work.output_tokens, other.output_tokens);
  apply(work.prefill_work, other.prefill_work);
  apply(work.cache.read, other.cache.read);
  apply(work.cache.written, other.cache.written);
  apply(work.cache.dropped, other.cache.dropped);
  apply(work.incidents.preemptions, other.incidents.preemptions);
  apply(work.incidents.moves, other.incidents.moves);
  apply(work.incidents.retries, other.incidents.retries);
  apply(work.incidents.unit_losses, other.incidents.unit_losses);
  work.cache.overflowed |= other.cache.overflowed;
  return work;
}

}  // namespace

WorkDone WorkDone::plus(const WorkDone& other) const {
  WorkDone sum = combined(*this, other, std::plus{});
  sum.steps = {steps.with_prompts.plus(other.steps.with_prompts),
               steps.decode_only.plus(other.steps.decode_only)};
  return sum;
}

WorkDone WorkDone::since(const WorkDone& earlier) const {
  WorkDone more = combined(*this, earlier, std::minus{});
  more.steps = steps.since(earlier.steps);
  return more;
}

WorkDone total_of(const std::vector<WorkDone>& work, PoolSet pools) {
  WorkDone sum;
  for (const PoolId pool : pools) sum = sum.plus(work[pool]);
  return sum;
}

}  // namespace epsim
