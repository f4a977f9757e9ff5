// A pipeline's stride (see strides.cpp). While its lanes only decode, they settle into rounds, in
// each of which every lane's passage is that of the round before, one period later. The period
// grows on a line, as a step's time does.
//
// The stride begins just after a launch, at a moment when every lane with requests is in flight.
// Whenever it ends, each lane is moved on by the launches that it has had since.

#include <cmath>

#include "router/step_runner.hpp"

namespace epsim {
namespace {

/// How much later than in the stride's first round something happens after `rounds` more.
Seconds lapse_of(const StepSeries& periods, int rounds) {
  return periods.end_of(rounds + 1) - periods.end_of(1);
}

/// The rounds, up to `most`, in which what first happened at `first` happens again before `time`.
int repeats_before(const StepSeries& periods, Seconds first, Seconds time, int most) {
  int rounds = periods.steps_until(periods.end_of(1) + (time - first), most + 2) - 2;
  while (rounds > 0 && first + lapse_of(periods, rounds) >= time) --rounds;
  return std::max(rounds, 0);
}

/// No round is shorter than a batch's way through, or than one leg takes for all the batches.
class LeastPeriod {
 public:
  void add(const LegTimes& legs) {
    longest_way_ = std::max(longest_way_, round_of(legs, 1));
    by_leg_.resize(legs.size());
    for (std::size_t leg = 0; leg < legs.size(); ++leg) by_leg_[leg] += legs[leg];
  }
  Seconds time() const { return std::max(longest_way_, std::ranges::max(by_leg_)); }

 private:
  Seconds longest_way_;
  LegTimes by_leg_;
};

LegTimes times_of(const Passage& passage) {
  LegTimes times(passage.legs.size());
  std::ranges::transform(passage.legs, times.begin(), &Passage::Leg::time);
  return times;
}

/// The time by which the next round follows this one, if that is the same for every lane.
std::optional<Seconds> settled_period(LaneRing& lanes) {
  Passage next = *lanes.newest();
  Seconds least = Seconds::infinite();
  Seconds most;
  lanes.for_each_in_flight([&](int /*number*/, const LaneRing::Lane& lane) {
    next.plan(times_of(lane.passage), lane.passage.end(), &next);
    for (const Seconds period :
         {next.start() - lane.passage.start(), next.end() - lane.passage.end()}) {
      least = std::min(least, period);
      most = std::max(most, period);
    }
  });
  constexpr double alike = 0.002;
  return most - least <= alike * most ? std::optional(most) : std::nullopt;
}

}  // namespace

bool StepRunner::begin_rounds(Activity& activity, Seconds now) {
  Instance& instance = *activity.instance;
  LaneRing& lanes = *activity.lanes;
  double decoding = 0;
  bool has_prompts = false;
  lanes.for_each_in_flight([&](int /*number*/, const LaneRing::Lane& lane) {
    decoding += lane.load.mean.decode.requests * activity.pool->design->layout.ranks();
    has_prompts |= lane.load.has_prompts();
  });
  if (has_prompts || std::abs(decoding - instance.running()) > 0.5) return false;
  const int steps = steady_steps(activity, now);
  if (steps < fewest_steps) return false;
  const std::optional<Seconds> period = settled_period(lanes);
  if (!period) return false;

  LeastPeriod first;
  LeastPeriod last;
  double growth = 0;
  lanes.for_each_in_flight([&](int number, LaneRing::Lane& lane) {
    instance.turn_to(number);
    const StepLoad load = instance.load_after(steps - 1);
    instance.leave_lane();
    first.add(times_of(lane.passage));
    last.add(instance.site.timer->legs(load));
    lane.load_growth = StepLoad{}.plus(load.plus(lane.load, -1), 1.0 / (steps - 1));
    growth += lane.load_growth.mean.decode.kv_tokens;
  });
  const double stretch = std::max(0.0, last.time() / first.time() - 1);
  const StepSeries periods{lanes[lanes.oldest()].passage.end() - *period, *period,
                           *period * stretch / (steps - 1)};
  // The operator must find the instance up to date when it looks or acts.
  const int rounds = repeats_before(periods, now, horizon_, steps - 1);
  if (rounds + 1 < fewest_steps) return false;

  activity.kind = Activity::Kind::rounds;
  activity.rounds = rounds;
  instance.begin_stride(periods, rounds + 1);
  instance.wakeup.by(std::min(now + lapse_of(periods, rounds), instance.next_work()));
  note_growth(activity, growth, *period);
  return true;
}

void StepRunner::end_rounds(Activity& activity, Seconds now) {
  Instance& instance = *activity.instance;
  LaneRing& lanes = *activity.lanes;
  const StepSeries periods = instance.stride();
  std::vector<int> launches(lanes.size());
  std::vector<int> done(lanes.size());  // one more, if the lane is back and waits for its turn
  lanes.for_each_in_flight([&](int number, const LaneRing::Lane& lane) {
    const int rounds = launches[number] =
        repeats_before(periods, lane.passage.start(), now, activity.rounds);
    const bool is_back =
        rounds < activity.rounds && lane.passage.end() + lapse_of(periods, rounds) < now;
    done[number] = rounds + (is_back ? 1 : 0);
  });
  tell_of_rounds(activity, done);

  StepTally& tally = activity.pool->done.steps.decode_only;
  const int ranks = activity.pool->design->layout.ranks();
  int newest = lanes.oldest();
  lanes.for_each_in_flight([&](int number, LaneRing::Lane& lane) {
    Passage& passage = lane.passage;
    const int steps = done[number];
    instance.turn_to(number);
    instance.end_stride(
        {passage.end() - periods.first_time, periods.first_time, periods.time_growth}, steps);
    const double requests = instance.in_lane();
    instance.leave_lane();
    // What a round has grown by is counted as the step's own time.
    const Seconds way = passage.end() - passage.start();
    const Seconds waiting = periods.first_time - way;
    const Seconds time = periods.end_of(steps) - periods.start - steps * waiting;
    tally.add(lane.load.plus(lane.load_growth, (steps - 1) / 2.0), ranks, time, steps);
    tally.shared_time += time * (1 - passage.mean_stage_time() / way);
    tally.paused_time += requests * launches[number] * waiting;

    lane.load = lane.load.plus(lane.load_growth, launches[number]);
    passage.delay(lapse_of(periods, launches[number]));
    lane.is_in_flight = steps == launches[number];
    lane.left_waiting = lane.is_in_flight ? 0 : requests;
    if (launches[number] >= launches[newest]) newest = number;
  });
  lanes.set_newest(newest);
  lanes.set_next(newest + 1);
  // Once the first stage was free, the ring passed the empty lanes over.
  const auto is_empty = [](const LaneRing::Lane& lane) {
    return !lane.is_in_flight && lane.left_waiting == 0;
  };
  while (lanes.newest()->first_stage_free() < now && is_empty(lanes[lanes.next()]))
    lanes.set_next(lanes.next() + 1);
  activity.kind = Activity::Kind::flights;
}

/// `done` has the steps of each lane.
void StepRunner::tell_of_rounds(Activity& activity, std::span<const int> done) {
  if (stride_observers_.empty()) return;
  Instance& instance = *activity.instance;
  for (int round = 0; round < std::ranges::max(done); ++round) {
    activity.lanes->for_each_in_flight([&](int number, const LaneRing::Lane& lane) {
      if (round >= done[number]) return;
      Passage passage = lane.passage;
      passage.delay(lapse_of(instance.stride(), round));
      instance.passage = &passage;
      instance.look_ahead(round);
      instance.turn_to(number);
      for (Observer* observer : stride_observers_)
        observer->on_step(instance, lane.load.plus(lane.load_growth, round), passage.start(),
                          passage.end());
      instance.leave_lane();
      instance.passage = nullptr;
    });
  }
}

}  // namespace epsim
