#pragma once

#include "metrics/backlog.hpp"
#include "router/activity.hpp"
#include "router/kv_router.hpp"
#include "router/prompt_router.hpp"
#include "router/work_done.hpp"

namespace epsim {

struct RouterSettings {
  Admission admission;
  CacheSettings cache;
  int retries = 0;
  std::optional<Seconds> gap_limit;  // the SLO's, on inter-token latency
  std::vector<std::uint8_t> levels;  // of each class's priority
};

/// The path of a request: arrival, prefill, a KV transfer unless one instance does both, and
/// decode. The router runs every instance's steps, and makes every move between instances.
///
/// It takes events in order of time: the next arrival, or the instance that is next on the agenda.
class Router {
 public:
  /// Prompts go to the first pool, and are decoded in the last. The pools have no instances yet.
  Router(std::vector<Pool> pools, const RouterSettings& settings, Arrivals& arrivals,
         Recorder& recorder, Backend& backend, const std::vector<Observer*>& observers);

  /// Fills the cache as the traffic before the run would have left it.
  void warm(RequestSource& earlier) { prompts_.warm(earlier); }
  /// Serves requests until `time`, or until the last request has arrived if that is sooner, and
  /// returns the time then. The caller is the fleet's operator (fleet/fleet.cpp), who scales the
  /// pools, lets failures happen and reads the gauges, all between two of these calls.
  Seconds run_until(Seconds time);
  /// Whether a backlog keeps growing, going by the counted arrivals so far and their warm-up. If
  /// the traffic `goes_on`, the time since its last arrival is a lull in it.
  std::optional<Overload> overload(bool goes_on);
  std::uint64_t waiting() const { return prompts_.queued() + handoffs_.waiting(); }
  /// The largest share of any pool that is starting again after a failure.
  void set_restarting(double share) {
    backlog_.set_restarting(share);
    population_.set_restarting(share);
  }
  /// Whether the last request arrived before the first had ended.
  bool came_at_once() const { return came_at_once_; }

  Instance& add_instance(InstanceSite site);
  void bring_up(Instance& instance);
  void set_feeding(Instance& instance, bool takes_requests);
  /// For an instance of which a part has changed speed. What is left of its step is timed again.
  void set_timer(Instance& instance, std::shared_ptr<StepModel> timer);
  /// The instance stops dead. It is still sent requests, which wait until it is taken down.
  void halt(Instance& instance);
  /// Takes the instance down. Its requests move, or if its memory `is_lost` they start again or
  /// fail.
  void take_down(Instance& instance, bool is_lost);
  /// Ends the run: what is left is unfinished, and all memory and tokens must then add up.
  void abandon();

  std::size_t in_flight() const { return requests_.in_flight(); }
  const PromptRouter& prompts() const { return prompts_; }
  const KvRouter& handoffs() const { return handoffs_; }
  const Pool& pool(Role role) const { return prefills(role) ? pools_.front() : pools_.back(); }
  /// Sums since the start: the time that prompts took by PrefillCosts, and the time from a
  /// request's arrival to the end of its prefill.
  Seconds prefill_work() const { return prefill_work_; }
  Seconds prefill_latency() const { return prefill_latency_; }
  std::uint64_t prefilled() const { return prefilled_; }
  /// Since the start, summed over the instances while they took new prompts.
  struct PrefillUse {
    Seconds worked;  // a step's work counts as its time passes, and so never exceeds that time
    Seconds open;
  };
  PrefillUse prefill_use(Seconds now) const;
  WorkDone work_done() const;
  const CacheHits& cache_hits() const { return cache_.hits(); }
  CacheTotals cache_totals() const { return cache_.totals(); }

 private:
  struct Evacuees {
    std::vector<RequestId> prompts;
    std::vector<RequestId> decodes;
  };

  bool is_too_long(const RequestState& request) const;
  /// Output tokens since the start, those of unfinished requests included.
  double produced() const;
  void note_backlog(Seconds now);
  std::uint64_t backlog() const;
  /// Routes the requests that arrive before any instance is due, but none after `until`.
  void take_arrivals(Seconds until);
  /// Ends what the instance was doing, and begins what it does next.
  void serve(Activity& activity, Seconds now);
  void plan_step(Activity& activity, Seconds now);
  void begin_step(Activity& activity, Seconds now);
  void note_step(Activity& activity, Seconds now);
  void finish_step(Instance& instance, const StepLoad& load, Seconds now);
  /// Drops the step that the instance is in.
  void cut_short(Instance& instance);

  // In router/strides.cpp
  /// False if too few steps would be alike.
  bool begin_stride(Activity& activity, Seconds now);
  /// Finishes the steps that are over by `now`, and makes an ordinary step of the one that is
  /// running or ends just then.
  void end_stride(Activity& activity, Seconds now);
  void end_strides(Seconds now);

  void hand_over(Instance& instance, RequestId id, Seconds now);
  void restart(RequestId id, Seconds now);
  Evacuees evacuate(Instance& instance);

  std::vector<Pool> pools_;
  Arrivals& arrivals_;
  Backend& backend_;
  bool takes_strides_;
  bool has_timeout_;
  Agenda agenda_;
  std::vector<Activity> activities_;  // by entry in the agenda
  std::vector<Observer*> step_observers_;
  int retries_;
  std::uint32_t context_limit_;
  std::uint32_t longest_prompt_;
  double prompt_capacity_;  // of a rank that prefills, in tokens
  double decode_capacity_;
  RequestTable requests_;
  KvStore cache_;
  PromptRouter prompts_;
  KvRouter handoffs_;
  Seconds operator_due_;
  std::vector<RequestId> preempted_;
  Period counted_;
  BacklogWatch backlog_;
  BacklogWatch population_;  // of all the requests in the fleet, at the same samples
  bool sheds_load_;          // by the scenario's choice
  bool arrivals_have_ended_ = false;
  bool came_at_once_ = false;
  std::uint64_t prefilled_tokens_ = 0;
  Seconds prefill_work_;
  PrefillUse prefill_use_;  // `prefill_use` adds the instances that are open now
  Seconds prefill_latency_;
  std::uint64_t prefilled_ = 0;
  std::uint64_t one_token_outputs_ = 0;  // that ended in a prefill pool
  Incidents incidents_;
};

}  // namespace epsim
