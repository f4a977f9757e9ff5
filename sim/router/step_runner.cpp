#include "router/step_runner.hpp"

namespace epsim {

StepRunner::StepRunner(Router& router, RequestTable& requests, Backend& backend,
                       const std::vector<Observer*>& observers, bool has_timeout)
    : router_(router),
      requests_(requests),
      backend_(backend),
      takes_strides_(backend.follows_timers()),
      has_timeout_(has_timeout) {
  for (Observer* observer : observers) {
    if (observer->wants_steps()) observers_.push_back(observer);
    if (observer->wants_every_step()) stride_observers_.push_back(observer);
  }
}

void StepRunner::add(RoutedPool& pool, Instance& instance) {
  Activity& activity = activities_.emplace_back(Activity{&pool, &instance});
  if (const int lanes = pool.design->limits.lanes; lanes > 1)
    activity.lanes = std::make_unique<LaneRing>(lanes);
}

bool StepRunner::end(std::uint32_t entry, Seconds now) {
  using Kind = Activity::Kind;
  Activity& activity = activities_[entry];
  Instance& instance = *activity.instance;
  if (activity.kind == Kind::idle) return true;
  if (activity.kind >= Kind::flights) [[unlikely]] {
    if (activity.kind == Kind::rounds) end_rounds(activity, now);
    land(activity, now);
    return true;
  }
  if (activity.kind == Kind::pause) {
    begin_step(activity, now);
    return false;
  }
  if (activity.kind == Kind::stride) end_stride(activity, now);
  if (now < instance.step_end) {
    instance.wakeup.at(instance.step_end);
    return false;
  }
  note_step(activity, now);
  activity.pause_from = now;
  finish_step(activity, now);
  return true;
}

bool StepRunner::plan_step(Activity& activity, Seconds now) {
  Instance& instance = *activity.instance;
  RoutedPool& pool = *activity.pool;
  const bool has_work = instance.plan_step(now, activity.load, preempted_);
  pool.done.incidents.preemptions += preempted_.size();
  if (pool.prompts) {
    pool.prompts->instance_changed(instance);
  } else {
    for (const RequestId id : preempted_) router_.restart(id, now);
  }
  preempted_.clear();
  pool.for_each_balancer([&](PoolBalancer& balancer) { balancer.publish(instance, now); });
  return has_work;
}

void StepRunner::begin(std::uint32_t entry, Seconds now) {
  Activity& activity = activities_[entry];
  Instance& instance = *activity.instance;
  activity.kind = Activity::Kind::idle;
  if (instance.is_dead) [[unlikely]]
    return instance.wakeup.by(Seconds::infinite());
  if (!cancelled_.empty()) [[unlikely]]
    drop_cancelled(activity, now);
  if (activity.lanes) [[unlikely]]
    return launch(activity, now);
  if (!plan_step(activity, now)) return instance.wakeup.by(instance.next_work());
  if (activity.pause > Seconds{}) [[unlikely]] {
    activity.kind = Activity::Kind::pause;
    instance.step_start = std::max(now, activity.pause_from + std::exchange(activity.pause, {}));
    return instance.wakeup.at(instance.step_start);
  }
  if (!begin_stride(activity, now)) begin_step(activity, now);
}

void StepRunner::cancel(RequestId id) {
  RequestState& request = requests_[id];
  request.is_cancelled = true;
  cancelled_.push_back(id);
  for (const auto& instance : router_.pool(request.decode_pool).instances) instance->wakeup.ring();
}

// A request that completed first stays listed until its id is used again, which clears the mark.
void StepRunner::drop_cancelled(Activity& activity, Seconds now) {
  std::erase_if(cancelled_, [&](RequestId id) {
    if (!requests_[id].is_cancelled) return true;
    if (!activity.instance->abort(id)) return false;
    requests_.drop(id, Outcome::timed_out, now);
    return true;
  });
  if (activity.pool->handoffs) activity.pool->handoffs->changed(now);
}

void StepRunner::begin_step(Activity& activity, Seconds now) {
  Instance& instance = *activity.instance;
  activity.kind = Activity::Kind::step;
  instance.step_start = now;
  instance.step_end = backend_.step(instance, activity.load, now);
  instance.wakeup.at(instance.step_end);
}

void StepRunner::note_step(Activity& activity, Seconds now) {
  Instance& instance = *activity.instance;
  const StepLoad& load = activity.load;
  const Seconds time = now - instance.step_start;
  instance.stepped(instance.step_start, now, load.has_prompts());
  const int ranks = activity.pool->design->layout.ranks();
  PoolTally& tallies = activity.pool->done.steps;
  StepTally& tally = load.has_prompts() ? tallies.with_prompts : tallies.decode_only;
  tally.add(load, ranks, time);
  if (load.has_prompts())
    tally.paused_time += (instance.in_lane() - load.mean.decode.requests * ranks) * time;
  for (Observer* observer : observers_) observer->on_step(instance, load, instance.step_start, now);
}

// Decodes come first, so that a prompt that ends in this step is not taken to have decoded in it.
void StepRunner::finish_step(Activity& activity, Seconds now) {
  Instance& instance = *activity.instance;
  RoutedPool& pool = *activity.pool;
  if (pool.handoffs)
    pool.rules.store->store_unindexed(instance.cache_port, instance.finish_decodes(now), now);
  if (activity.load.has_prompts()) {
    pool.done.prefill_work += instance.step_work();
    if (instance.takes_requests) pool.prefill_use.worked += instance.step_work_by(now);
    for (const RequestId id : instance.finish_prompts(now)) {
      if (router_.hand_over(pool, instance, id, now) && has_timeout_) [[unlikely]]
        end_strides(now);  // so that the decode pool notices if it times out
    }
  }
  if (pool.handoffs) pool.handoffs->changed(now);
  if (pool.prompts) pool.prompts->instance_changed(instance);
}

void StepRunner::cut_short(Instance& instance) {
  ++instance.life;
  if (const auto& lanes = activity_of(instance).lanes) lanes->clear();
  activity_of(instance).kind = Activity::Kind::idle;
  instance.wakeup.at_once();
}

void StepRunner::set_timer(Instance& instance, std::shared_ptr<StepModel> timer, Seconds now) {
  Activity& activity = activity_of(instance);
  if (activity.kind == Activity::Kind::flights && timer != instance.site.timer)
    retime_flights(activity, *timer, now);
  if (activity.kind == Activity::Kind::step && timer != instance.site.timer &&
      instance.step_end < Seconds::infinite()) {
    const double slowdown = timer->time(activity.load) / instance.site.timer->time(activity.load);
    instance.step_end = now + (instance.step_end - now) * slowdown;
    instance.wakeup.at(instance.step_end);
  }
  instance.site.timer = std::move(timer);
}

void StepRunner::set_pause(const Instance& instance, Seconds pause, Seconds now) {
  activity_of(instance).pause = pause;
  activity_of(instance).pause_from = now;
}

}  // namespace epsim
