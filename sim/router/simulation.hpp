#pragma once

#include "router/overload_watch.hpp"
#include "router/step_runner.hpp"

namespace epsim {

struct SimulationSettings {
  Admission admission;
  int retries = 0;
  std::optional<Seconds> gap_limit;  // the SLO's, on inter-token latency
  std::vector<std::uint8_t> levels;  // of each class's priority
};

/// A serving fleet, and the only owner of its clock.
///
/// Time passes only in `advance_to`, which takes events in order: the workload's next arrival, or
/// the instance that is next on the agenda. Between two such calls every instance is up to date,
/// and the caller may submit requests, change the instances and read the router. Each request that
/// enters leaves exactly once, through the recorder, by `finish` at the latest.
class Simulation {
 public:
  /// The pools have no instances yet.
  Simulation(std::vector<Pool> pools, const Routes& routes, const SimulationSettings& settings,
             Arrivals& arrivals, Recorder& recorder, Backend& backend,
             const std::vector<Observer*>& observers);

  /// Fills the caches as the traffic before the run would have left them.
  void warm(RequestSource& earlier) { router_.warm(earlier); }
  /// A request from outside, which arrives now. The workload must have no sessions and no closed
  /// loop. The id is the request's own until it leaves, which it may have done already.
  /// With `to`, which must take prompts, it passes the router by; the workload must have hash ids.
  RequestId submit(Request request, const Instance* to = nullptr);
  /// The client of a request that has not left gives it up. It leaves as timed out, and frees its
  /// memory, when the instance that has it is next between two steps, unless it completes first.
  void cancel(RequestId id) { steps_.cancel(id); }
  /// Serves requests until `time` and returns it. Once, when the workload's last request has
  /// arrived, it stops short and returns the time then.
  Seconds advance_to(Seconds time);
  /// What is left is unfinished, and all memory and tokens must then add up.
  void finish();

  // For the operator (fleet/fleet.cpp)

  /// It is neither up nor fed.
  Instance& add_instance(InstanceSite site);
  void bring_up(Instance& instance);
  void set_feeding(Instance& instance, bool takes_requests) {
    router_.set_feeding(instance, takes_requests, agenda_.now());
  }
  /// For an instance of which a part has changed speed. What is left of its step is timed again.
  void set_timer(Instance& instance, std::shared_ptr<StepModel> timer) {
    steps_.set_timer(instance, std::move(timer), agenda_.now());
  }
  /// The instance stops for `pause` after the step that it is in, to move weights.
  void pause(const Instance& instance, Seconds pause) {
    steps_.set_pause(instance, pause, agenda_.now());
  }
  /// The instance stops dead. It is still sent requests, which wait until it is taken down.
  void halt(Instance& instance);
  /// Its requests move, or if its memory `is_lost` they start again or fail.
  void take_down(Instance& instance, bool is_lost);

  Seconds now() const { return agenda_.now(); }
  /// When an instance next ends a step, or has news.
  Seconds next_time() const { return agenda_.next_time(); }
  const RequestState& request(RequestId id) const { return requests_[id]; }
  const Router& router() const { return router_; }
  OverloadWatch& overloads() { return overloads_; }
  std::size_t in_flight() const { return requests_.in_flight(); }
  /// Whether the workload's last request arrived before the first had ended.
  bool came_at_once() const { return came_at_once_; }

 private:
  /// Routes the requests that arrive before any instance is due, but none after `until`.
  void take_arrivals(Seconds until);
  void admit(RequestId id, std::uint8_t model);

  Arrivals& arrivals_;
  Agenda agenda_;
  RequestTable requests_;
  Router router_;
  StepRunner steps_;
  OverloadWatch overloads_;
  bool arrivals_have_ended_ = false;
  bool came_at_once_ = false;
};

/// Lets a run's time pass in place of the operator, so that it can submit requests as it goes, or
/// look at the fleet.
class Driver {
 public:
  virtual ~Driver() = default;

  /// As Simulation::advance_to, but it may stop sooner.
  virtual Seconds advance(Simulation& simulation, Seconds until) = 0;
  /// Whether the requests are its own, and not the scenario's.
  virtual bool brings_requests() const { return false; }
  /// If so, whether it has brought the last.
  virtual bool has_ended() const { return false; }
};

}  // namespace epsim
