#include "router/router.hpp"

#include "instance/invariants.hpp"

namespace epsim {
namespace {

/// The cache as far as it holds distinct KV.
CacheSettings without_copies(CacheSettings cache, const MemoryBudget& memory) {
  cache.host.capacity = cache.host.capacity.value_or(Bytes{}) / memory.host_copies;
  return cache;
}

}  // namespace

Router::Router(std::vector<Pool> pools, const RouterSettings& settings, Arrivals& arrivals,
               Recorder& recorder, Backend& backend, const std::vector<Observer*>& observers)
    : pools_(std::move(pools)),
      arrivals_(arrivals),
      backend_(backend),
      takes_strides_(backend.follows_timers()),
      has_timeout_(settings.admission.timeout.has_value()),
      agenda_(backend.has_actors()),
      step_observers_(observers),
      retries_(settings.retries),
      context_limit_(pools_.back().design->limits.max_model_len),
      longest_prompt_(pools_.front().design->limits.longest_prompt),
      prompt_capacity_(pools_.front().design->memory.longest_context()),
      decode_capacity_(pools_.back().design->memory.longest_context()),
      requests_(recorder, arrivals, observers, settings.admission.timeout, settings.gap_limit),
      cache_(without_copies(settings.cache, pools_.front().design->memory),
             pools_.front().design->memory.cache.per_token, recorder.counted()),
      prompts_(pools_.front(), settings.admission, requests_, cache_),
      handoffs_(pools_.back(), requests_, backend),
      counted_(recorder.counted()),
      sheds_load_(settings.admission.max_wait ||
                  settings.admission.max_queued < Admission{}.max_queued) {
  std::erase_if(step_observers_, [](const Observer* observer) { return !observer->wants_steps(); });
  requests_.set_levels(settings.levels);
  if (pools_.front().follows_prefixes) requests_.keep_prefixes(cache_);
  if (make_policy<BatchPolicy>(pools_.back().rules.batching)->reserves_output())
    requests_.keep_max_tokens();
  for (Pool& pool : pools_) pool.rules.store = &cache_;
}

bool Router::is_too_long(const RequestState& request) const {
  const std::uint32_t length = request.input + request.output;
  return length > context_limit_ || request.input > longest_prompt_ ||
         request.input > prompt_capacity_ ||
         (length > decode_capacity_ && (request.output > 1 || pools_.size() == 1));
}

// Of what is due at the same time, arrivals come first, then the operator, and then the instances.
Seconds Router::run_until(Seconds time) {
  operator_due_ = time;
  while (true) {
    take_arrivals(agenda_.shares_clock() ? agenda_.now() : time);
    const Seconds now = agenda_.now();
    if (!arrivals_have_ended_ && arrivals_.ended(now)) [[unlikely]] {
      arrivals_have_ended_ = true;
      came_at_once_ = requests_.delivered() == 0;
      end_strides(now);  // the operator comes back sooner than they allowed for
      break;
    }
    if (now >= time) break;
    if (agenda_.next_time() <= now) {
      serve(activities_[agenda_.next_entry()], now);
    } else {
      agenda_.advance(std::min({arrivals_.next_time(), agenda_.next_time(), time}));
    }
  }
  agenda_.synchronise();
  return std::min(agenda_.now(), time);
}

void Router::take_arrivals(Seconds until) {
  // An arrival can wake an instance, which then comes before the next one.
  while (arrivals_.next_time() <= std::max(agenda_.now(), std::min(agenda_.next_time(), until))) {
    agenda_.advance(arrivals_.next_time());
    if (backlog_.is_due()) note_backlog(arrivals_.next_time());
    const RequestId id = requests_.enter(arrivals_.next());
    arrivals_.advance();
    const RequestState& request = requests_[id];
    if (is_too_long(request)) [[unlikely]] {
      requests_.drop(id, Outcome::too_long, request.arrival);
    } else {
      prompts_.admit(id, request.arrival);
    }
  }
}

void Router::note_backlog(Seconds now) {
  if (now >= counted_.until) return;
  backlog_.note(now, backlog(), handoffs_.waiting() > 0);
  population_.note(now, in_flight(), true);
}

std::uint64_t Router::backlog() const {
  // What only the simulator's own limits turn away would have gone on waiting.
  return waiting() + (sheds_load_ ? 0 : requests_.turned_away());
}

std::optional<Overload> Router::overload(bool goes_on) {
  if (goes_on) {
    backlog_.note_end(backlog());
    population_.note_end(in_flight());
  }
  const std::optional<Overload> found = backlog_.overload(counted_.from, sheds_load_);
  // A fleet that preempts all the time now and then takes in its whole queue, only to put it back.
  // Its memory is full, so any growth in the number of its requests is a backlog.
  const bool thrashes = 10 * incidents_.preemptions > backlog_.arrivals();
  return found || !thrashes ? found : population_.overload(counted_.from, true);
}

void Router::serve(Activity& activity, Seconds now) {
  using Kind = Activity::Kind;
  Instance& instance = *activity.instance;
  if (activity.kind == Kind::pause) return begin_step(activity, now);
  if (activity.kind != Kind::idle) {
    if (activity.kind == Kind::stride) end_stride(activity, now);
    if (now < instance.step_end) return instance.wakeup.at(instance.step_end);
    note_step(activity, now);
    instance.pause_from = now;
    finish_step(instance, activity.load, now);
    take_arrivals(now);  // a client that has just got its answer may send its next request at once
  }
  plan_step(activity, now);
}

void Router::plan_step(Activity& activity, Seconds now) {
  Instance& instance = *activity.instance;
  activity.kind = Activity::Kind::idle;
  if (instance.is_dead) [[unlikely]]
    return instance.wakeup.by(Seconds::infinite());
  const bool has_work = instance.plan_step(now, activity.load, preempted_);
  incidents_.preemptions += preempted_.size();
  if (prefills(instance.site.pool)) {
    prompts_.instance_changed(instance);
  } else {
    for (const RequestId id : preempted_) restart(id, now);
  }
  preempted_.clear();
  if (!has_work) return instance.wakeup.by(instance.next_work());
  if (instance.pause > Seconds{}) [[unlikely]] {
    activity.kind = Activity::Kind::pause;
    instance.step_start = std::max(now, instance.pause_from + std::exchange(instance.pause, {}));
    return instance.wakeup.at(instance.step_start);
  }
  if (!begin_stride(activity, now)) begin_step(activity, now);
}

void Router::begin_step(Activity& activity, Seconds now) {
  Instance& instance = *activity.instance;
  activity.kind = Activity::Kind::step;
  instance.step_start = now;
  instance.step_end = backend_.step(instance, activity.load, now);
  instance.wakeup.at(instance.step_end);
}

void Router::note_step(Activity& activity, Seconds now) {
  Instance& instance = *activity.instance;
  const StepLoad& load = activity.load;
  const Seconds time = now - instance.step_start;
  instance.stepped(instance.step_start, now, load.has_prompts());
  const int ranks = activity.pool->design->layout.ranks();
  PoolTally& tallies = activity.pool->tally;
  StepTally& tally = load.has_prompts() ? tallies.with_prompts : tallies.decode_only;
  tally.add(load, ranks, time);
  if (load.has_prompts())
    tally.paused_time += (instance.running() - load.mean.decode.requests * ranks) * time;
  for (Observer* observer : step_observers_)
    observer->on_step(instance, load, instance.step_start, now);
}

// Decodes come first, so that a prompt that ends in this step is not taken to have decoded in it.
void Router::finish_step(Instance& instance, const StepLoad& load, Seconds now) {
  const Role role = instance.site.pool;
  if (decodes(role)) cache_.store_unindexed(instance.cache_port, instance.finish_decodes(now), now);
  if (load.has_prompts()) {
    prefill_work_ += instance.step_work();
    if (instance.takes_requests) prefill_use_.worked += instance.step_work_by(now);
    for (const RequestId id : instance.finish_prompts(now)) hand_over(instance, id, now);
  }
  if (decodes(role)) handoffs_.changed(now);
  if (prefills(role)) prompts_.instance_changed(instance);
}

[[gnu::always_inline]] inline void Router::hand_over(Instance& instance, RequestId id,
                                                     Seconds now) {
  RequestState& request = requests_[id];
  if (request.generated == 0) {
    const std::uint32_t computed = request.input - request.hit;
    if (pools_.front().follows_prefixes) [[unlikely]] {
      cache_.store(instance.cache_port, requests_.request_of(id), computed, now);
    } else {
      cache_.store_unindexed(instance.cache_port, computed, now);
    }
    prefill_latency_ += now - request.arrival;
    prefilled_tokens_ += request.input;
    ++prefilled_;
  }
  if (decodes(instance.site.pool)) return instance.keep(id, now);
  if (request.output > 1) {
    handoffs_.offer({id, request.rank, instance.kv_place(request.rank), &instance}, now);
    if (has_timeout_ && handoffs_.waiting() == 1) [[unlikely]]
      end_strides(now);  // so that the decode pool notices if it times out
    return;
  }
  instance.release(request.rank, request.context());
  request.first_token = request.prefill_end;
  ++one_token_outputs_;
  requests_.complete(id, now);
}

void Router::restart(RequestId id, Seconds now) {
  if (requests_[id].context() > prompt_capacity_) return requests_.drop(id, Outcome::too_long, now);
  prompts_.route(id, now);
}

Instance& Router::add_instance(InstanceSite site) {
  Pool& pool = prefills(site.pool) ? pools_.front() : pools_.back();
  Instance& instance = *pool.instances.emplace_back(
      std::make_unique<Instance>(std::move(site), agenda_, requests_, pool.rules));
  if (prefills(pool.role)) prompts_.instance_added();
  activities_.push_back({&pool, &instance});
  instance.wakeup.by(Seconds::infinite());
  return instance;
}

void Router::bring_up(Instance& instance) {
  instance.is_up = true;
  instance.pause = {};
  instance.cache_port = cache_.open_instance(static_cast<double>(instance.site.gpus.count) /
                                             instance.site.design->gpu.gpus_per_node);
}

void Router::set_feeding(Instance& instance, bool takes_requests) {
  if (std::exchange(instance.takes_requests, takes_requests) == takes_requests) return;
  instance.wakeup.ring();
  if (prefills(instance.site.pool)) {
    // Both sums are taken as they stand when an instance leaves, less what they were when it
    // joined.
    const double sign = takes_requests ? -1 : 1;
    prefill_use_.worked += sign * instance.step_work_by(agenda_.now());
    prefill_use_.open += sign * agenda_.now();
    prompts_.membership_changed(agenda_.now());
  }
  if (decodes(instance.site.pool)) handoffs_.changed(agenda_.now());
}

Router::PrefillUse Router::prefill_use(Seconds now) const {
  PrefillUse use = prefill_use_;
  for (const auto& instance : pools_.front().instances) {
    if (!instance->takes_requests) continue;
    use.worked += instance->step_work_by(now);
    use.open += now;
  }
  return use;
}

void Router::set_timer(Instance& instance, std::shared_ptr<StepModel> timer) {
  const Activity& activity = activities_[instance.wakeup.entry()];
  if (activity.kind == Activity::Kind::step && timer != instance.site.timer &&
      instance.step_end < Seconds::infinite()) {
    const double slowdown = timer->time(activity.load) / instance.site.timer->time(activity.load);
    instance.step_end = agenda_.now() + (instance.step_end - agenda_.now()) * slowdown;
    instance.wakeup.at(instance.step_end);
  }
  instance.site.timer = std::move(timer);
}

void Router::cut_short(Instance& instance) {
  ++instance.life;
  instance.disturbance.ring();
  activities_[instance.wakeup.entry()].kind = Activity::Kind::idle;
  instance.wakeup.at_once();
}

void Router::halt(Instance& instance) {
  instance.is_dead = true;
  cut_short(instance);
  for (const RequestId id : handoffs_.take_waiting(&instance)) instance.stranded.push_back(id);
}

Router::Evacuees Router::evacuate(Instance& instance) {
  cut_short(instance);
  Evacuees left{.decodes = instance.evacuate_decodes()};
  if (prefills(instance.site.pool)) {
    left.prompts = handoffs_.take_waiting(&instance);
    for (const RequestId id : std::exchange(instance.stranded, {})) left.prompts.push_back(id);
    for (const RequestId id : instance.evacuate_prompts()) left.prompts.push_back(id);
    prompts_.instance_changed(instance);
  }
  instance.forget_prefixes(left.decodes);
  instance.forget_prefixes(left.prompts);
  check_invariant(Invariant::kv_memory,
                  std::abs(instance.kv_tokens()) < 0.5 && std::abs(instance.committed_kv()) < 0.5);
  return left;
}

void Router::take_down(Instance& instance, bool is_lost) {
  set_feeding(instance, false);
  is_lost |= std::exchange(instance.is_dead, false);
  const Seconds present = agenda_.now();
  incidents_.unit_losses += is_lost ? 1 : 0;
  const auto move = [&](RequestId id, bool keeps_kv) {
    RequestState& request = requests_[id];
    if (is_lost && ++request.losses > retries_) return requests_.drop(id, Outcome::lost, present);
    ++(is_lost ? incidents_.retries : incidents_.moves);
    if (!keeps_kv) return restart(id, present);
    handoffs_.offer_first({.id = id, .from = instance.kv_place(request.rank)});
  };
  const Evacuees left = evacuate(instance);
  for (const RequestId id : left.decodes) move(id, !is_lost);
  for (const RequestId id : left.prompts) move(id, false);
  handoffs_.changed(present);
  instance.is_up = false;
  cache_.close_instance(instance.cache_port);
}

double Router::produced() const {
  auto tokens = static_cast<double>(one_token_outputs_);
  for (const Pool& pool : pools_) {
    for (const auto& instance : pool.instances) tokens += instance->produced();
  }
  return tokens;
}

WorkDone Router::work_done() const {
  WorkDone done{.input_tokens = static_cast<double>(prefilled_tokens_),
                .output_tokens = std::round(produced()),
                .prefill_work = prefill_work_,
                .cache = cache_.totals(),
                .incidents = incidents_};
  for (const Pool& pool : pools_) done.steps.push_back(pool.tally);
  return done;
}

void Router::abandon() {
  const auto give_up = [this](const std::vector<RequestId>& left) {
    for (const RequestId id : left) requests_.drop(id, Outcome::unfinished, agenda_.now());
  };
  for (const Pool& pool : pools_) {
    for (const auto& instance : pool.instances) {
      const Evacuees left = evacuate(*instance);
      give_up(left.decodes);
      give_up(left.prompts);
    }
  }
  give_up(prompts_.take_unrouted());
  give_up(handoffs_.take_waiting(nullptr));
  constexpr double float_rounding = 1e-7;  // of a request's tokens a step
  check_invariant(Invariant::output_tokens, produced(), static_cast<double>(requests_.delivered()),
                  float_rounding);
}

}  // namespace epsim
