// A balancer of your own. Build it with:
//   g++ -std=c++20 -O2 -shared -fPIC soonest.cpp -o soonest.so
#include <epsim/plugin.hpp>

namespace {
using namespace epsim;

/// Sends a request where it should start soonest, counting each request there as some delay.
class Soonest final : public InstanceBalancer {
 public:
  void declare_settings(Settings& settings) override {
    settings.add("per_request", per_request_, values::quantity(Seconds{}, second),
                 "The delay that each waiting or running request counts for.");
  }

  std::size_t choose(const RequestView& request, std::span<const InstanceView> instances) override {
    // A session stays with its cached prefix while that instance has memory to spare.
    if (request.previous >= 0) {
      const InstanceView& last = instances[request.previous];
      if (last.is_open && last.kv_used < 0.9) return request.previous;
    }
    return least_open(instances, [&](const InstanceView& instance) {
      return instance.backlog + (instance.waiting + instance.running) * per_request_;
    });
  }

 private:
  Seconds per_request_ = 5 * millisecond;
};

const RegisteredPolicy<InstanceBalancer, Soonest> soonest("soonest");

}  // namespace
