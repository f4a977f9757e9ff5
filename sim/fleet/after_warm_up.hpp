#pragma once

#include "instance/observer.hpp"

namespace epsim {

/// Shows an observer the run without its warm-up, and in times from the warm-up's end.
class AfterWarmUp final : public Observer {
 public:
  AfterWarmUp(Observer& observer, Seconds warm_up) : observer_(observer), warm_up_(warm_up) {}

  void on_step(const Instance& instance, const StepLoad& load, Seconds start,
               Seconds end) override {
    if (start >= warm_up_) observer_.on_step(instance, load, start - warm_up_, end - warm_up_);
  }
  void on_request(std::uint64_t number, const RequestRecord& request) override {
    RequestRecord timed = request;
    timed.arrival -= warm_up_;
    observer_.on_request(number, timed);
  }
  bool wants_requests() const override { return observer_.wants_requests(); }
  bool wants_steps() const override { return observer_.wants_steps(); }
  bool wants_every_step() const override { return observer_.wants_every_step(); }

 private:
  Observer& observer_;
  Seconds warm_up_;
};

}  // namespace epsim
