#include "router/simulation.hpp"

#include "instance/invariants.hpp"

namespace epsim {

Simulation::Simulation(std::vector<Pool> pools, const Routes& routes,
                       const SimulationSettings& settings, Arrivals& arrivals, Recorder& recorder,
                       Backend& backend, const std::vector<Observer*>& observers)
    : arrivals_(arrivals),
      agenda_(backend.has_actors()),
      requests_(recorder, arrivals, observers, settings.admission.timeout, settings.gap_limit),
      router_(std::move(pools), routes, settings.admission, settings.retries, requests_, backend,
              recorder.counted()),
      steps_(router_, requests_, backend, observers, settings.admission.timeout.has_value()),
      overloads_(router_, requests_, settings.admission, recorder.counted()) {
  requests_.set_levels(settings.levels);
}

// Of what is due at the same time, arrivals come first, then the caller, and then the instances.
Seconds Simulation::advance_to(Seconds time) {
  steps_.set_horizon(time);
  while (true) {
    take_arrivals(agenda_.shares_clock() ? agenda_.now() : time);
    const Seconds now = agenda_.now();
    if (!arrivals_have_ended_ && arrivals_.ended(now)) [[unlikely]] {
      arrivals_have_ended_ = true;
      came_at_once_ = requests_.delivered() == 0;
      steps_.end_strides(now);  // the caller comes back sooner than they allowed for
      break;
    }
    if (now >= time) break;
    if (agenda_.next_time() > now) {
      agenda_.advance(std::min({arrivals_.next_time(), agenda_.next_time(), time}));
    } else if (const std::uint32_t entry = agenda_.next_entry(); steps_.end(entry, now)) {
      take_arrivals(now);  // a client that has just got its answer may send its next at once
      steps_.begin(entry, now);
    }
  }
  return std::min(agenda_.now(), time);
}

[[gnu::always_inline]] inline void Simulation::admit(RequestId id, std::uint8_t model) {
  const Seconds now = requests_[id].arrival;
  const Router::Choice choice = router_.choose_pool(id, model, now);
  overloads_.note_arrival(choice.pool->id, now);
  router_.admit(id, choice, now);
}

void Simulation::take_arrivals(Seconds until) {
  // An arrival can wake an instance, which then comes before the next one.
  while (arrivals_.next_time() <= std::max(agenda_.now(), std::min(agenda_.next_time(), until))) {
    agenda_.advance(arrivals_.next_time());
    const Request& request = arrivals_.next();
    const std::uint8_t model = request.model;
    const RequestId id = requests_.enter(request);
    arrivals_.advance();  // first, since a client that is rejected sends its next request
    admit(id, model);
  }
}

RequestId Simulation::submit(Request request, const Instance* to) {
  request.arrival = agenda_.now();
  const RequestId id = requests_.enter(request);
  if (to == nullptr) {
    admit(id, request.model);
    return id;
  }
  overloads_.note_arrival(to->site.pool, request.arrival);
  router_.admit_to(id, *to, request.arrival);
  return id;
}

void Simulation::finish() {
  for (const PoolId pool : router_.routes().all()) {
    for (const auto& instance : router_.pool(pool).instances) steps_.cut_short(*instance);
  }
  router_.abandon(agenda_.now());
  constexpr double float_rounding = 1e-7;  // of a request's tokens a step
  check_invariant(Invariant::output_tokens,
                  total_of(router_.work_done(), router_.routes().all()).output_tokens,
                  static_cast<double>(requests_.delivered()), float_rounding);
}

Instance& Simulation::add_instance(InstanceSite site) {
  RoutedPool& pool = router_.pool(site.pool);
  Instance& instance = *pool.instances.emplace_back(
      std::make_unique<Instance>(std::move(site), agenda_, requests_, pool.rules));
  if (pool.prompts) pool.prompts->instance_added();
  steps_.add(pool, instance);
  instance.wakeup.by(Seconds::infinite());
  return instance;
}

void Simulation::bring_up(Instance& instance) {
  pause(instance, {});
  router_.bring_up(instance, agenda_.now());
}

void Simulation::halt(Instance& instance) {
  instance.is_dead = true;
  steps_.cut_short(instance);
  router_.strand(instance);
}

void Simulation::take_down(Instance& instance, bool is_lost) {
  set_feeding(instance, false);
  steps_.cut_short(instance);
  router_.take_down(instance, std::exchange(instance.is_dead, false) || is_lost, agenda_.now());
}

}  // namespace epsim
