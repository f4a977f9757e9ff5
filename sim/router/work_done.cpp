#include "router/work_done.hpp"

namespace epsim {

WorkDone WorkDone::since(const WorkDone& earlier) const {
  WorkDone more = *this;
  more.input_tokens -= earlier.input_tokens;
  more.output_tokens -= earlier.output_tokens;
  more.prefill_work -= earlier.prefill_work;
  for (std::size_t pool = 0; pool < earlier.steps.size(); ++pool)
    more.steps[pool] = steps[pool].since(earlier.steps[pool]);
  more.cache.read -= earlier.cache.read;
  more.cache.written -= earlier.cache.written;
  more.cache.dropped -= earlier.cache.dropped;
  more.incidents.preemptions -= earlier.incidents.preemptions;
  more.incidents.moves -= earlier.incidents.moves;
  more.incidents.retries -= earlier.incidents.retries;
  more.incidents.unit_losses -= earlier.incidents.unit_losses;
  return more;
}

}  // namespace epsim
