#include "policy/tracking_balancer.hpp"

namespace epsim {
namespace {

/// Draws two instances and takes the less loaded, as SGLang's gateway does (sgl-model-gateway,
/// policies/power_of_two.rs).
class PowerOfTwo final : public TrackingBalancer {
 public:
  void declare_settings(Settings& settings) override {
    settings.add("poll_interval", poll_interval_,
                 values::or_word("none", values::quantity(Seconds{}, hour)),
                 "How often it asks the instances for their tokens. With none, or until they have "
                 "answered, it compares the requests that it has in flight on them.");
    TrackingBalancer::declare_settings(settings);
  }

  void published(std::size_t target, const InstanceMetrics& metrics, Seconds now) override {
    if (!poll_interval_) return;
    polls_.interval = *poll_interval_;
    polls_.publish(target, metrics, now);
  }

  std::size_t choose(const Assignment& request) override {
    const std::span<const std::uint32_t> open = open_targets();
    if (open.size() == 1) return open.front();
    const std::uint32_t drawn = random().below(open.size());
    const std::size_t first = open[drawn];
    const std::size_t other = open[(drawn + 1 + random().below(open.size() - 1)) % open.size()];
    polls_.scrape(request.prompt->now);
    const std::optional<InstanceMetrics> of_first = polls_[first];
    const std::optional<InstanceMetrics> of_other = polls_[other];
    if (of_first && of_other) return of_first->tokens <= of_other->tokens ? first : other;
    return in_flight(first) <= in_flight(other) ? first : other;
  }

 private:
  std::optional<Seconds> poll_interval_ = 30 * second;  // published
  Scrapes polls_;
};

const RegisteredPolicy<Balancer, PowerOfTwo> power_of_two("power_of_two");

}  // namespace
}  // namespace epsim
