#pragma once

#include <optional>

#include "router/kv_router.hpp"
#include "router/prompt_router.hpp"
#include "router/work_done.hpp"

namespace epsim {

/// Since the start, summed over a pool's instances while they took new prompts.
struct PrefillUse {
  Seconds worked;  // a step's work counts as its time passes, and so never exceeds that time
  Seconds open;
};

/// A pool in a running fleet: the ways into it, and sums of what it has done since the start.
struct RoutedPool : Pool {
  explicit RoutedPool(Pool pool) : Pool(std::move(pool)) {}

  std::optional<PromptRouter> prompts;  // if it prefills
  std::optional<KvRouter> handoffs;     // if it decodes
  PrefixDirectory directory;            // if `rules` point to it
  RoutedPool* only_decoder = nullptr;   // of its prompts, unless there is a choice
  bool owns_cache = false;              // of the pools that share one, it stands for its totals

  // In tokens. The capacity is that of one rank.
  double longest_prompt = 0;
  std::uint32_t context_limit = 0;
  double capacity = 0;

  WorkDone done;            // but for what its instances and its cache count themselves
  PrefillUse prefill_use;   // but for the instances that are open now
  Seconds prefill_latency;  // from a request's arrival to the end of its prefill
  std::uint64_t prefilled = 0;

  /// Those of its ways in.
  template <class Visit>
  void for_each_balancer(const Visit& visit) {
    if (prompts) visit(prompts->balancer());
    if (handoffs) visit(handoffs->balancer());
  }

  /// Whether it could see a request of this length to its end. A prompt that only passes through a
  /// decode pool's limits, since its one token comes from prefill, needs no memory there.
  bool can_decode(const RequestState& request) const {
    const std::uint32_t length = request.input + request.output;
    return length <= context_limit &&
           (length <= capacity || (request.output == 1 && role == Role::decode));
  }
};

}  // namespace epsim
