// How a prompt gets from a client into a step: through the front end, to a scheduler that looks for
// new requests only between steps, and that may then hold it back for company.

#include <algorithm>

#include "instance/instance.hpp"

namespace epsim {

void Instance::take_in(RequestId id, Seconds now, Seconds ready) {
  if (has_front_end_) ready = std::max(ready, pass_front_end(id, now));
  if (counts_waiting_) count_waiting(requests_[id], 1);
  queue_.push(id, requests_[id].level, now, ready);
}

Seconds Instance::pass_front_end(RequestId id, Seconds now) {
  const FrontEnd& front_end = site.design->software.costs.front_end;
  front_end_free_ = std::max(front_end_free_, now) + front_end.request +
                    requests_[id].input * front_end.prompt_token;
  return front_end_free_ + front_end.latency;
}

void Instance::stepped(Seconds start, Seconds end, bool had_prompts) {
  last_step_start_ = start;
  last_step_end_ = end;
  has_just_stepped_ = true;
  // SGLang counts only decode steps, and always reads after any other.
  const int interval = site.design->software.rules.receive_interval;
  steps_unread_ = had_prompts || steps_unread_ + 1 >= interval ? 0 : steps_unread_ + 1;
}

// An idle scheduler sees a request at once. One that overlaps made this step while the last one was
// starting, and so knows only of the requests that had come by then.
void Instance::read_requests(Seconds now) {
  queue_.take_reloaded(now);
  if (!std::exchange(has_just_stepped_, false)) return queue_.take_loaded(now);
  if (steps_unread_ > 0) return;
  queue_.take_loaded(site.design->software.rules.overlaps_scheduling ? last_step_start_ : now);
}

bool Instance::holds_prompts() {
  const std::vector<float>& decoding = decodes_.count();
  const bool may_hold = policy_->may_hold() && !queue_.ready().empty() &&
                        !prompts_.has_half_done() &&
                        *std::min_element(decoding.begin(), decoding.end()) > 0;
  if (!may_hold) {
    steps_held_ = 0;
    return false;
  }
  const double budget = 1.0 * ranks_ * site.design->limits.token_budget;
  const double places = 1.0 * ranks_ * max_batch_ - running();
  double tokens = running();
  double prompts = 0;
  for (const RequestId id : queue_.ready().items()) {
    if (prompts >= places || (tokens >= budget && prompts >= ranks_)) break;
    tokens += requests_[id].context() - requests_[id].hit;
    ++prompts;
  }
  const bool holds =
      prompts > 0 && policy_->holds({steps_held_, prompts / ranks_, tokens / budget});
  steps_held_ = holds ? steps_held_ + 1 : 0;
  return holds;
}

}  // namespace epsim
