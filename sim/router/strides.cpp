// A small batch goes on unchanged for tens to thousands of decode steps. From each of those steps
// to the next only the contexts grow, by the same amount, so the steps' times lie on a line. A
// stride times the first step and the last, and then costs the same however many there are.
//
// A stride is planned to end with the first request that finishes, before memory runs out, and
// before the fleet's operator acts. News, such as a request, ends it sooner. Either way its last
// step becomes an ordinary one, so the rest of the router needs to know nothing of strides.

#include <algorithm>

#include "router/router.hpp"

namespace epsim {

bool Router::begin_stride(Activity& activity, Seconds now) {
  Instance& instance = *activity.instance;
  if (!takes_strides_) return false;
  // A waiting request's timeout is noticed between two steps.
  if (has_timeout_ && (instance.queued_prompts() > 0 || handoffs_.waiting() > 0)) return false;
  constexpr int fewest_steps = 3;
  const Seconds next_work = instance.next_work();
  const int steps = next_work <= now ? 1 : instance.steady_steps(activity.load);
  if (steps < fewest_steps) return false;

  StepModel& timer = *instance.site.timer;
  const StepLoad last = instance.load_after(steps - 1);
  const Seconds first_time = timer.time(activity.load);
  const StepSeries series{now, first_time, (timer.time(last) - first_time) / (steps - 1)};
  // The operator must find the instance up to date when it looks or acts.
  const int before_operator = series.steps_until(operator_due_, steps + 1) - 1;
  if (before_operator < fewest_steps) return false;

  activity.kind = Activity::Kind::stride;
  activity.load_growth = StepLoad{}.plus(last.plus(activity.load, -1), 1.0 / (steps - 1));
  instance.begin_stride(series, series.steps_until(next_work, before_operator));
  instance.wakeup.by(instance.step_end);
  if (prefills(activity.pool->role)) {
    const double tokens =
        activity.load_growth.mean.decode.kv_tokens * activity.pool->design->layout.ranks();
    prompts_.instance_grows(instance, tokens / first_time.value);
  }
  return true;
}

void Router::end_stride(Activity& activity, Seconds now) {
  Instance& instance = *activity.instance;
  const StepSeries series = instance.stride();
  const int done = instance.look_ahead_to(now);
  for (Observer* observer : step_observers_) {
    for (int step = 0; step < done; ++step) {
      instance.look_ahead_to(series.end_of(step + 1));
      observer->on_step(instance, activity.load_of(step), series.end_of(step),
                        series.end_of(step + 1));
    }
  }
  instance.end_stride(done);
  if (done > 0) {
    activity.pool->tally.decode_only.add(activity.load_of((done - 1) / 2.0),
                                         activity.pool->design->layout.ranks(),
                                         instance.step_start - series.start, done);
  }
  activity.kind = Activity::Kind::step;
  activity.load = activity.load_of(done);
}

void Router::end_strides(Seconds now) {
  for (Activity& activity : activities_) {
    if (activity.kind != Activity::Kind::stride) continue;
    end_stride(activity, now);
    activity.instance->wakeup.at(activity.instance->step_end);
  }
}

}  // namespace epsim
