#pragma once

#include <memory>
#include "router/lane_ring.hpp"
#include "router/router.hpp"

namespace epsim {

/// Runs the steps of every instance. When an instance's entry in the agenda falls due, the caller
/// has it `end` what it was doing and then `begin` what it does next, which sets the entry again.
/// The requests that a step completes or preempts go to the router.
class StepRunner {
 public:
  /// `has_timeout` says that a waiting request may give up.
  StepRunner(Router& router, RequestTable& requests, Backend& backend,
             const std::vector<Observer*>& observers, bool has_timeout);

  /// In the order of their entries in the agenda.
  void add(RoutedPool& pool, Instance& instance);

  /// False if the instance goes on: with the step that it had planned before a pause, or with the
  /// step in which news has found its stride.
  bool end(std::uint32_t entry, Seconds now);
  void begin(std::uint32_t entry, Seconds now);

  /// No stride reaches past `time`, at which every instance must be up to date.
  void set_horizon(Seconds time) { horizon_ = time; }
  /// Makes an ordinary step of the one that each stride is in.
  void end_strides(Seconds now);
  /// Takes the request out before the next step of the instance that has it, or that gets it.
  void cancel(RequestId id);
  /// Drops the step that the instance is in.
  void cut_short(Instance& instance);
  /// For an instance of which a part has changed speed. What is left of its step is timed again.
  void set_timer(Instance& instance, std::shared_ptr<StepModel> timer, Seconds now);
  /// The instance stops for `pause` after the step that it is in, to move weights.
  void set_pause(const Instance& instance, Seconds pause, Seconds now);

 private:
  /// What an instance is doing until its next entry in the agenda.
  struct Activity {
    enum class Kind : std::uint8_t {
      idle,
      pause,  // it moves weights, and has already planned the step that follows
      step,
      stride,   // several decode steps of one batch; see router/strides.cpp
      flights,  // a pipeline's steps; see router/pipelining.cpp
      rounds,   // a stride of all its lanes
    };

    RoutedPool* pool = nullptr;
    Instance* instance = nullptr;
    Kind kind = Kind::idle;
    Seconds pause;         // owed before the next step
    Seconds pause_from;    // when that was ordered, or the step that was running then ended
    StepLoad load;         // of the step, or of a stride's first
    StepLoad load_growth;  // from each step of a stride to the next
    std::unique_ptr<LaneRing> lanes;  // of a pipeline
    int rounds = 0;                   // the launches that its stride has for each lane

    /// The load of a stride's step, counted from 0; between two steps, the mean of theirs.
    StepLoad load_of(double step) const { return load.plus(load_growth, step); }
  };

  Activity& activity_of(const Instance& instance) { return activities_[instance.wakeup.entry()]; }
  void drop_cancelled(Activity& activity, Seconds now);
  /// Sets the activity's load; false if no request can run.
  bool plan_step(Activity& activity, Seconds now);
  void begin_step(Activity& activity, Seconds now);
  void note_step(Activity& activity, Seconds now);
  void finish_step(Activity& activity, Seconds now);

  // In router/pipelining.cpp
  void launch(Activity& activity, Seconds now);
  bool launch_on(int number, Activity& activity, Seconds now);
  void land(Activity& activity, Seconds now);
  static void retime_flights(Activity& activity, StepModel& timer, Seconds now);

  // In router/strides.cpp
  static constexpr int fewest_steps = 3;  // of a stride
  /// Below `fewest_steps` if there can be no stride.
  int steady_steps(const Activity& activity, Seconds now) const;
  /// False if too few steps would be alike.
  bool begin_stride(Activity& activity, Seconds now);
  /// Finishes the steps that are over by `now`, and makes an ordinary step of the one that is
  /// running or ends just then.
  void end_stride(Activity& activity, Seconds now);
  /// Tells the router that the instance's KV grows by `tokens` on the mean rank in each `period`.
  static void note_growth(const Activity& activity, double tokens, Seconds period);

  // In router/rounds.cpp, the same for a pipeline
  bool begin_rounds(Activity& activity, Seconds now);
  void end_rounds(Activity& activity, Seconds now);
  void tell_of_rounds(Activity& activity, std::span<const int> done);

  Router& router_;
  RequestTable& requests_;
  Backend& backend_;
  bool takes_strides_;
  bool has_timeout_;
  std::vector<Activity> activities_;  // by entry in the agenda
  std::vector<Observer*> observers_;
  std::vector<Observer*> stride_observers_;
  Seconds horizon_;
  std::vector<RequestId> preempted_;
  std::vector<RequestId> cancelled_;
};

}  // namespace epsim
