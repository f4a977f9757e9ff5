// Work and time must be counted over the same period, or a fleet could seem to do more than it can.
//
// Traffic that goes on has a warm-up and a cool-down. The fleet then carries as much work into the
// duration as out of it, and is billed for the duration. If it falls behind, it is billed until its
// queues are empty again. A fleet that starts empty carries work out that nothing makes up for, and
// so is billed until it has done that too.

#include "fleet/run_phases.hpp"

#include <cmath>

namespace epsim {
namespace {

/// Of the work. Waiting for the last few requests would distort a bill by more than this.
constexpr double negligible_share = 0.02;

bool have_same_tokens(const WorkDone& one, const WorkDone& other, double tolerance) {
  return std::abs(one.input_tokens - other.input_tokens) <= tolerance * other.input_tokens &&
         std::abs(one.output_tokens - other.output_tokens) <= tolerance * other.output_tokens;
}

}  // namespace

RunPhases::RunPhases(const Workload& workload, std::optional<Seconds> run_out, Arrivals& arrivals,
                     Router& router, Recorder& recorder)
    : workload_(workload),
      run_out_(run_out),
      arrivals_(arrivals),
      router_(router),
      recorder_(recorder) {
  if (workload.warm_up == Seconds{}) at_start_.emplace();
}

Seconds RunPhases::next_time() const {
  if (!at_start_) return workload_.warm_up;
  if (!arrivals_end_) return workload_.end();
  // A cool-down is not simulated for longer than the counted requests need it.
  if (cools_down()) return std::min(time_ + second, deadline());
  if (!catches_up()) return deadline();
  return std::min(time_ + std::max(second, (time_ - *arrivals_end_) / 100), deadline());
}

void RunPhases::reach(Seconds time) {
  time_ = time;
  if (!at_start_) {
    if (time < workload_.warm_up) return;
    at_start_ = router_.work_done();
    recorder_.count_gaps(true);
  }
  // An open loop's duration passes even if its requests end sooner.
  const bool has_set_length = workload_.duration && !workload_.concurrency;
  if (!arrivals_end_ && (time >= workload_.end() || (!has_set_length && arrivals_.ended(time))))
    end_arrivals(time);
  if (!arrivals_end_) return;

  const WorkDone done = router_.work_done();
  if (catches_up() && router_.waiting() == 0) at_end_ = {time - workload_.warm_up, done};
  const double tokens = done.input_tokens + done.output_tokens;
  if (std::exchange(tokens_seen_, tokens) != tokens) last_progress_ = time;
  has_run_out_ = time >= deadline();
  if (has_run_out_) router_.abandon();
}

void RunPhases::end_arrivals(Seconds time) {
  const bool has_lasted = time >= workload_.end();
  arrivals_end_ = last_progress_ = time;
  sessions_begun_ = arrivals_.sessions().begun();
  is_batch_ = !has_lasted && (workload_.concurrency || router_.came_at_once());
  // A closed loop waits for the fleet, and so cannot outrun it.
  if (!workload_.concurrency && !is_batch_) overload_ = router_.overload(cools_down());
  if (has_lasted && !overload_) at_end_ = {*workload_.duration, router_.work_done()};
  if (overload_ && workload_.cool_down > Seconds{}) arrivals_.stop(time);
  if (cools_down()) recorder_.count_gaps(false);
}

Seconds RunPhases::deadline() const {
  if (run_out_) return *arrivals_end_ + *run_out_;
  return std::min(last_progress_ + longest_standstill, *arrivals_end_ + longest_run_out);
}

Seconds RunPhases::finish(const Measurements& measured) const {
  const bool stood_still = has_run_out_ && !run_out_;
  return stood_still ? std::min(measured.finish, last_progress_ - workload_.warm_up)
                     : measured.finish;
}

BilledWork RunPhases::billed(const Measurements& measured) const {
  BilledWork billed{std::max(finish(measured), arrivals_end()),
                    router_.work_done().since(*at_start_)};
  if (at_end_) {
    const WorkDone so_far = at_end_->work.since(*at_start_);
    if (workload_.cool_down > Seconds{} || have_same_tokens(so_far, billed.work, negligible_share))
      billed = {at_end_->horizon, so_far};
  }
  // What is carried into a duration and out of it differs by chance, and from fleet to fleet. Where
  // that is all, the counted requests' own tokens are the steadier figure, and add up with the
  // rest.
  const RequestTotals& all = measured.all;
  const double by_chance = cools_down()
                               ? std::clamp(2 / std::sqrt(all.arrived + 1), negligible_share, 0.1)
                               : negligible_share;
  const WorkDone counted{static_cast<double>(all.tokens.input),
                         static_cast<double>(all.tokens.output)};
  if (have_same_tokens(billed.work, counted, by_chance)) {
    billed.work.input_tokens = counted.input_tokens;
    billed.work.output_tokens = counted.output_tokens;
  } else {
    billed.has_carried_work = workload_.warm_up > Seconds{};
  }
  return billed;
}

}  // namespace epsim
