// A small batch goes on unchanged for tens to thousands of decode steps. From each of those steps
// to the next only the contexts grow, by the same amount, so the steps' times lie on a line. A
// stride times the first step and the last, and then costs the same however many there are.
//
// A stride is planned to end with the first request that finishes, before memory runs out, and
// before the fleet's operator acts. News, such as a request, ends it sooner. Either way its last
// step becomes an ordinary one, so nothing else needs to know of strides.

#include <algorithm>

#include "router/step_runner.hpp"

namespace epsim {

int StepRunner::steady_steps(const Activity& activity, Seconds now) const {
  const Instance& instance = *activity.instance;
  if (!takes_strides_) return 1;
  const std::optional<KvRouter>& handoffs = activity.pool->handoffs;
  // A waiting request's timeout is noticed between two steps.
  if (has_timeout_ && (instance.queued_prompts() > 0 || (handoffs && handoffs->waiting() > 0)))
    return 1;
  return activity.load.has_prompts() || instance.next_work() <= now
             ? 1
             : instance.steady_steps(activity.load);
}

void StepRunner::note_growth(const Activity& activity, double tokens, Seconds period) {
  if (!activity.pool->prompts) return;
  activity.pool->prompts->instance_grows(
      *activity.instance, tokens * activity.pool->design->layout.ranks() / period.value);
}

bool StepRunner::begin_stride(Activity& activity, Seconds now) {
  const int steps = steady_steps(activity, now);
  if (steps < fewest_steps) return false;

  Instance& instance = *activity.instance;
  StepModel& timer = *instance.site.timer;
  const StepLoad last = instance.load_after(steps - 1);
  const Seconds first_time = timer.time(activity.load);
  const StepSeries series{now, first_time, (timer.time(last) - first_time) / (steps - 1)};
  // The operator must find the instance up to date when it looks or acts.
  const int before_operator = series.steps_until(horizon_, steps + 1) - 1;
  if (before_operator < fewest_steps) return false;

  activity.kind = Activity::Kind::stride;
  activity.load_growth = StepLoad{}.plus(last.plus(activity.load, -1), 1.0 / (steps - 1));
  instance.begin_stride(series, series.steps_until(instance.next_work(), before_operator));
  instance.wakeup.by(instance.step_end);
  note_growth(activity, activity.load_growth.mean.decode.kv_tokens, first_time);
  return true;
}

void StepRunner::end_stride(Activity& activity, Seconds now) {
  Instance& instance = *activity.instance;
  const StepSeries series = instance.stride();
  const int done = instance.look_ahead_to(now);
  for (Observer* observer : stride_observers_) {
    for (int step = 0; step < done; ++step) {
      instance.look_ahead_to(series.end_of(step + 1));
      observer->on_step(instance, activity.load_of(step), series.end_of(step),
                        series.end_of(step + 1));
    }
  }
  instance.end_stride(series, done);
  if (done > 0) {
    activity.pool->done.steps.decode_only.add(activity.load_of((done - 1) / 2.0),
                                              activity.pool->design->layout.ranks(),
                                              instance.step_start - series.start, done);
  }
  activity.kind = Activity::Kind::step;
  activity.load = activity.load_of(done);
}

void StepRunner::end_strides(Seconds now) {
  for (Activity& activity : activities_) {
    if (activity.kind == Activity::Kind::rounds) {
      end_rounds(activity, now);
      activity.instance->wakeup.at_once();
    }
    if (activity.kind != Activity::Kind::stride) continue;
    end_stride(activity, now);
    activity.instance->wakeup.at(activity.instance->step_end);
  }
}

}  // namespace epsim
