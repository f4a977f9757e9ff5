// Work and time must be counted over the same period, or a fleet could seem to do more than it can.
//
// Traffic that goes on has a warm-up and a cool-down. The fleet then carries as much work into the
// duration as out of it, and is billed for the duration. If it falls behind, it is billed until its
// queues are empty again. A fleet that starts empty carries work out that nothing makes up for, and
// so is billed until it has done that too. Each model has its own end, so that none pays for the
// backlog of another.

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
                     Simulation& simulation, Recorder& recorder)
    : workload_(workload),
      run_out_(run_out),
      arrivals_(arrivals),
      simulation_(simulation),
      recorder_(recorder),
      at_end_(simulation.router().routes().models().size()),
      overloads_(all_pools().size()) {
  if (workload.warm_up == Seconds{}) at_start_.emplace(all_pools().size());
}

Seconds RunPhases::next_time() const {
  if (!at_start_) return workload_.warm_up;
  if (!arrivals_end_) return workload_.end();
  // A cool-down is not simulated for longer than the counted requests need it.
  if (cools_down()) return std::min(time_ + second, deadline());
  for (std::size_t model = 0; model < at_end_.size(); ++model) {
    if (catches_up(model))
      return std::min(time_ + std::max(second, (time_ - *arrivals_end_) / 100), deadline());
  }
  return deadline();
}

void RunPhases::reach(Seconds time) {
  const Router& router = simulation_.router();
  time_ = time;
  if (!at_start_) {
    if (time < workload_.warm_up) return;
    at_start_ = router.work_done();
    recorder_.count_gaps(true);
  }
  // An open loop's duration passes even if its requests end sooner.
  const bool has_set_length = workload_.duration && !workload_.concurrency;
  if (!arrivals_end_ && (time >= workload_.end() || (!has_set_length && arrivals_.ended(time))))
    end_arrivals(time);
  if (!arrivals_end_) return;

  const std::vector<WorkDone> done = router.work_done();
  for (std::size_t model = 0; model < at_end_.size(); ++model) {
    if (catches_up(model) &&
        router.queued_prompts(pools_of(model)) + router.waiting_handoffs(pools_of(model)) == 0)
      at_end_[model] = {time - workload_.warm_up, done};
  }
  const WorkDone total = total_of(done, all_pools());
  const double tokens = total.input_tokens + total.output_tokens;
  if (std::exchange(tokens_seen_, tokens) != tokens) last_progress_ = time;
  has_run_out_ = time >= deadline();
  if (has_run_out_) simulation_.finish();
}

void RunPhases::end_arrivals(Seconds time) {
  const bool has_lasted = time >= workload_.end();
  arrivals_end_ = last_progress_ = time;
  sessions_begun_ = arrivals_.sessions().begun();
  is_batch_ = !has_lasted && (workload_.concurrency || simulation_.came_at_once());
  // A closed loop waits for the fleet, and so cannot outrun it.
  if (!workload_.concurrency && !is_batch_) {
    for (const PoolId pool : simulation_.router().routes().prefilling())
      overloads_[pool] = simulation_.overloads().overload(pool, cools_down());
  }
  is_overloaded_ = overload(all_pools()).has_value();
  for (std::size_t model = 0; model < at_end_.size() && has_lasted; ++model) {
    if (!overload(pools_of(model)))
      at_end_[model] = {*workload_.duration, simulation_.router().work_done()};
  }
  if (is_overloaded_ && workload_.cool_down > Seconds{}) arrivals_.stop(time);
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

std::optional<Overload> RunPhases::overload(PoolSet pools) const {
  std::optional<Overload> worst;
  for (const PoolId pool : pools) {
    const std::optional<Overload>& own = overloads_[pool];
    if (own && (!worst || own->unserved_share > worst->unserved_share)) worst = own;
  }
  return worst;
}

std::vector<WorkDone> RunPhases::since_start(std::vector<WorkDone> work) const {
  for (const PoolId pool : all_pools()) work[pool] = work[pool].since((*at_start_)[pool]);
  return work;
}

BilledWork RunPhases::billed(std::size_t model, const Measurements& measured) const {
  BilledWork billed{std::max(finish(measured), arrivals_end()),
                    since_start(simulation_.router().work_done())};
  const std::optional<BilledWork>& end = at_end_[model];
  if (!end) return billed;
  const std::vector<WorkDone> so_far = since_start(end->work);
  if (workload_.cool_down > Seconds{} ||
      have_same_tokens(total_of(so_far, pools_of(model)), total_of(billed.work, pools_of(model)),
                       negligible_share))
    billed = {end->horizon, so_far};
  return billed;
}

// What is carried into a duration and out of it differs by chance, and from fleet to fleet. Where
// that is all, the counted requests' own tokens are the steadier figure, and add up with the rest.
bool RunPhases::settle_tokens(Account& account) const {
  WorkDone& work = account.work;
  const RequestTotals& counted = account.measured.all;
  const bool is_steady = workload_.cool_down > Seconds{} && !account.overload;
  const double by_chance =
      is_steady ? std::clamp(2 / std::sqrt(counted.arrived + 1), negligible_share, 0.1)
                : negligible_share;
  const WorkDone own{static_cast<double>(counted.tokens.input),
                     static_cast<double>(counted.tokens.output)};
  if (!have_same_tokens(work, own, by_chance)) return workload_.warm_up > Seconds{};
  work.input_tokens = own.input_tokens;
  work.output_tokens = own.output_tokens;
  return false;
}

}  // namespace epsim
