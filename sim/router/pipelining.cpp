// The steps of a pipeline, of which several are in flight at once.
//
// As in the engines' loops, the lanes take their turns in a ring. Whenever the first stage is free,
// the next lane gets a step, or is passed over if it has nothing to run. A lane whose last step is
// still in flight holds the ring up until that is back. So a request that comes meanwhile waits,
// and joins that lane; and a long prompt's chunks follow each other on all the lanes.

#include "router/step_runner.hpp"

namespace epsim {

void StepRunner::launch(Activity& activity, Seconds now) {
  Instance& instance = *activity.instance;
  LaneRing& lanes = *activity.lanes;
  const auto first_stage_free = [&] {
    return lanes.newest() != nullptr ? lanes.newest()->first_stage_free() : Seconds{};
  };
  if (activity.pause > Seconds{} && lanes.oldest() < 0) {
    const Seconds resumes = activity.pause_from + activity.pause;
    if (resumes > now) return instance.wakeup.at(resumes);
    activity.pause = {};
  }
  bool has_launched = false;
  if (activity.pause == Seconds{} && first_stage_free() <= now) {
    for (int turns = 0; turns < lanes.size() && !has_launched && !lanes[lanes.next()].is_in_flight;
         ++turns) {
      has_launched = launch_on(lanes.next(), activity, now);
      lanes.set_next(lanes.next() + 1);
    }
  }
  const int oldest = lanes.oldest();
  if (oldest < 0) return instance.wakeup.by(instance.next_work());
  activity.kind = Activity::Kind::flights;
  if (has_launched && begin_rounds(activity, now)) return;
  const bool waits_for_stage = first_stage_free() > now && oldest != lanes.next();
  instance.wakeup.at(std::min(lanes[oldest].passage.end(),
                              waits_for_stage ? first_stage_free() : Seconds::infinite()));
}

bool StepRunner::launch_on(int number, Activity& activity, Seconds now) {
  Instance& instance = *activity.instance;
  LaneRing& lanes = *activity.lanes;
  LaneRing::Lane& lane = lanes[number];
  instance.turn_to(number);
  lane.is_in_flight = plan_step(activity, now);
  if (const double waiting = std::exchange(lane.left_waiting, 0); waiting > 0)
    activity.pool->done.steps.decode_only.paused_time += waiting * (now - lane.passage.end());
  if (lane.is_in_flight) {
    lane.load = activity.load;
    backend_.pass(instance, lane.load, now, lanes.newest(), lane.passage);
    lanes.set_newest(number);
  }
  instance.leave_lane();
  return lane.is_in_flight;
}

void StepRunner::land(Activity& activity, Seconds now) {
  Instance& instance = *activity.instance;
  LaneRing& lanes = *activity.lanes;
  for (int number = lanes.oldest(); number >= 0 && lanes[number].passage.end() <= now;
       number = lanes.oldest()) {
    LaneRing::Lane& lane = lanes[number];
    lane.is_in_flight = false;
    activity.load = lane.load;
    activity.pause_from = now;
    instance.step_start = lane.passage.start();
    instance.passage = &lane.passage;
    PoolTally& tallies = activity.pool->done.steps;
    (lane.load.has_prompts() ? tallies.with_prompts : tallies.decode_only).shared_time +=
        now - instance.step_start - lane.passage.mean_stage_time();
    instance.turn_to(number);
    note_step(activity, now);
    finish_step(activity, now);
    lane.left_waiting = instance.in_lane();
    instance.leave_lane();
  }
}

// Those whose ends are not known yet are on `messages`, whose GPUs take the new speed on
// themselves.
void StepRunner::retime_flights(Activity& activity, StepModel& timer, Seconds now) {
  const Passage* ahead = nullptr;
  activity.lanes->for_each_in_flight([&](int /*number*/, LaneRing::Lane& lane) {
    if (lane.passage.end() == Seconds::infinite()) return;
    lane.passage.replan(activity.instance->site.timer->legs(lane.load), timer.legs(lane.load), now,
                        ahead);
    ahead = &lane.passage;
  });
  activity.instance->wakeup.at_once();
}

}  // namespace epsim
