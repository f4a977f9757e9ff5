#pragma once

#include <algorithm>
#include <utility>

#include "instance/request_state.hpp"
#include "step/instance_design.hpp"

namespace epsim {

/// An instance's front end: when a request gets from its client to the scheduler. Prompts are
/// tokenised one after another, and the scheduler looks for new ones only between steps.
class Intake {
 public:
  explicit Intake(const InstanceDesign& design)
      : is_free_(design.software.costs.front_end == FrontEnd{}),
        plans_ahead_(plans_ahead(design)),
        software_(design.software) {}

  /// Whether a step is made while the last one runs. In a pipeline the other stages hide that work.
  static bool plans_ahead(const InstanceDesign& design) {
    return design.software.rules.overlaps_scheduling && design.layout.pp == 1;
  }

  /// When a prompt that comes `now` has been tokenised.
  Seconds tokenise(const RequestState& request, Seconds now) {
    if (is_free_) return now;
    const FrontEnd& costs = software_.costs.front_end;
    busy_until_ = std::max(busy_until_, now) + costs.request + request.input * costs.prompt_token;
    return busy_until_ + costs.latency + request.input * costs.token_latency;
  }
  /// How long after its transfer a KV cache is noticed.
  Seconds handoff_delay(bool is_decoding) const {
    return software_.costs.handoff.latency +
           (is_decoding ? software_.costs.handoff.steps : 0) * (last_step_end_ - last_step_start_);
  }

  void stepped(Seconds start, Seconds end, bool had_prompts) {
    last_step_start_ = start;
    last_step_end_ = end;
    has_just_stepped_ = true;
    // SGLang counts only decode steps, and always reads after any other.
    const int interval = software_.rules.receive_interval;
    steps_unread_ = had_prompts || steps_unread_ + 1 >= interval ? 0 : steps_unread_ + 1;
  }
  /// For decode steps of which `stepped` is not told.
  void skipped(int steps) {
    steps_unread_ = (steps_unread_ + steps) % software_.rules.receive_interval;
  }
  /// Call once for each plan of a step. Prompts that were ready by the result are known to it.
  /// An idle scheduler sees a request at once. One that overlaps made this step while the last one
  /// was starting, and so knows only of the requests that had come by then.
  Seconds read(Seconds now) {
    if (!std::exchange(has_just_stepped_, false)) return now;
    if (steps_unread_ > 0) return Seconds::infinite() * -1;
    return plans_ahead_ ? last_step_start_ : now;
  }

 private:
  bool is_free_;
  bool plans_ahead_;
  bool has_just_stepped_ = false;
  int steps_unread_ = 0;  // since the scheduler last read new requests
  const Software& software_;
  Seconds busy_until_;
  Seconds last_step_start_;
  Seconds last_step_end_;
};

}  // namespace epsim
