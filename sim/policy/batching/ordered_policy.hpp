#pragma once

#include <algorithm>

#include "policy/batch_policy.hpp"

namespace epsim {

/// A batch policy with the setting `order`.
class OrderedPolicy : public BatchPolicy {
 public:
  void declare_settings(Settings& settings) override {
    settings.add("order", order_,
                 values::choice<Order>({{"fcfs", Order::fcfs},
                                        {"longest_prefix", Order::longest_prefix},
                                        {"shortest_prompt", Order::shortest_prompt}}),
                 "Which waiting prompt of a priority begins next: the first to come, the one with "
                 "the most cached tokens (SGLang's --schedule-policy lpm), or the one with the "
                 "fewest to compute.");
  }

  std::size_t prompts_to_sort(std::size_t waiting) const override {
    // Published: SGLang leaves a longer queue as it is, since matching its prefixes takes too long.
    constexpr std::size_t longest_matched = 128;
    constexpr std::size_t most_sorted = 4096;  // bounds the simulator's time in overload
    if (order_ == Order::longest_prefix) return waiting <= longest_matched ? waiting : 0;
    return order_ == Order::fcfs ? 0 : std::min(waiting, most_sorted);
  }

  double sort_key(const QueuedPrompt& prompt) const override {
    return (order_ == Order::shortest_prompt ? prompt.tokens : 0) - prompt.cached_tokens;
  }

 private:
  enum class Order { fcfs, longest_prefix, shortest_prompt };

  Order order_ = Order::fcfs;
};

}  // namespace epsim
