#include "step/passage.hpp"

namespace epsim {

Seconds Passage::mean_stage_time() const {
  Seconds total;
  for (int stage = 0; stage < stages(); ++stage) total += legs[step_leg(stage)].time();
  return total / stages();
}

void Passage::plan(const LegTimes& times, Seconds from, const Passage* ahead) {
  legs.resize(times.size());
  for (std::size_t leg = 0; leg < legs.size(); ++leg) {
    if (ahead != nullptr) from = std::max(from, ahead->legs[leg].end);
    legs[leg] = {from, from + times[leg]};
    from = legs[leg].end;
  }
}

void Passage::replan(const LegTimes& before, const LegTimes& times, Seconds now,
                     const Passage* ahead) {
  Seconds from = now;
  for (std::size_t index = 0; index < legs.size(); ++index) {
    Leg& leg = legs[index];
    if (leg.end <= now) continue;
    if (leg.start <= now) {
      leg.end = now + (leg.end - now) * (times[index] / before[index]);
    } else {
      leg.start = ahead != nullptr ? std::max(from, ahead->legs[index].end) : from;
      leg.end = leg.start + times[index];
    }
    from = leg.end;
  }
}

void Passage::delay(Seconds time) {
  for (Leg& leg : legs) leg = {leg.start + time, leg.end + time};
}

}  // namespace epsim
