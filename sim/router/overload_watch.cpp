#include "router/overload_watch.hpp"

namespace epsim {

OverloadWatch::OverloadWatch(const Router& router, const RequestTable& requests,
                             const Admission& admission, Period counted)
    : router_(router),
      requests_(requests),
      counted_(counted),
      sheds_load_(admission.max_wait || admission.max_queued < Admission{}.max_queued),
      pools_(router.routes().all().size()) {}

void OverloadWatch::set_restarting(PoolId pool, double share) {
  pools_[pool].backlog.set_restarting(share);
  pools_[pool].population.set_restarting(share);
}

void OverloadWatch::sample(PoolId pool, Seconds now) {
  if (now >= counted_.until) return;
  const bool waits_for_decode = router_.waiting_handoffs(router_.routes().decoders_of(pool)) > 0;
  pools_[pool].backlog.note(now, backlog_of(pool), waits_for_decode);
  pools_[pool].population.note(now, requests_.in_flight(pool), true);
}

std::uint64_t OverloadWatch::backlog_of(PoolId pool) const {
  // What only the simulator's own limits turn away would have gone on waiting.
  return router_.pool(pool).prompts->queued() +
         router_.waiting_handoffs(router_.routes().decoders_of(pool)) +
         (sheds_load_ ? 0 : requests_.turned_away(pool));
}

bool OverloadWatch::thrashes(PoolId decoder) const {
  std::uint64_t arrivals = 0;
  for (const PoolId pool : router_.routes().prefillers_of(decoder))
    arrivals += pools_[pool].backlog.arrivals();
  return 10 * router_.pool(decoder).done.incidents.preemptions > arrivals;
}

std::optional<Overload> OverloadWatch::overload(PoolId pool, bool goes_on) {
  auto& [backlog, population] = pools_[pool];
  if (goes_on) {
    backlog.note_end(backlog_of(pool));
    population.note_end(requests_.in_flight(pool));
  }
  const std::optional<Overload> found = backlog.overload(counted_.from, sheds_load_);
  // A pool that preempts all the time now and then takes in its whole queue, only to put it back.
  // Its memory is full, so any growth in the number of its requests is a backlog.
  const PoolSet thrashing =
      router_.routes().decoders_of(pool).where([&](PoolId each) { return thrashes(each); });
  return found || thrashing.empty() ? found : population.overload(counted_.from, true);
}

}  // namespace epsim
