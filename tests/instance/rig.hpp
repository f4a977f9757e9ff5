#pragma once

#include <map>

#include "instance/scheduler.hpp"
#include "step/instances.hpp"

namespace epsim::testing {

struct NoTraffic final : RequestSource {
  std::span<const Request> next_batch() override { return {}; }
};

/// A RequestTable with no fleet around it. Class 1 has a higher priority than classes 0 and 2.
class LoneTable {
 public:
  explicit LoneTable(bool keeps_prefixes) {
    requests.set_levels(std::array<std::uint8_t, 3>{0, 1, 0});
    requests.keep_max_tokens();
    if (keeps_prefixes) requests.keep_prefixes({&store});
    store.open_instance(1);
  }

 private:
  Workload workload_{.source = std::make_unique<NoTraffic>()};
  Recorder recorder_{{}, {}, {"a", "b", "c"}, {}};
  Arrivals arrivals_{workload_};

 public:
  KvStore store{{}, Bytes{1}};
  RequestTable requests{recorder_, arrivals_, {}, {}, {}};
};

/// An instance in round numbers. All but the role and the policy are for each rank.
struct Shape {
  Role role = Role::colocated;
  PolicyChoice batching{"running_first"};
  int ranks = 1;
  int capacity = 1000;
  int token_budget = 100;
  int max_batch = 1000;
  int block = 1;
  int state = 0;
  int exchange = 0;
  int drafts = 0;
  bool caches = false;
  bool has_priorities = false;
};

/// The design and the requests that a scheduler or its parts need.
struct Parts : LoneTable {
  explicit Parts(const Shape& wanted) : LoneTable(wanted.caches), shape(wanted) {
    design.layout.attention_tp = design.layout.gpus / shape.ranks;
    design.layout.mtp.draft_tokens = shape.drafts;
    design.limits.token_budget = shape.token_budget;
    design.limits.max_batch = shape.max_batch;
    design.limits.kv_block = shape.block;
    design.memory.kv_tokens_per_rank = shape.capacity;
    design.memory.state_tokens = shape.state;
    design.memory.exchange_per_request = design.memory.cache_on_gpu.per_token * shape.exchange;
    design.software.costs.front_end = {};
    if (shape.has_priorities) rules.level_budgets.push_back(rules.level_budgets.front());
  }

  /// With `text`, its prompt is named in blocks of 16 tokens, which are the same wherever that is.
  RequestId enter(Request request, std::uint64_t text = 0) {
    const Branch branch{text, request.input_tokens / 16 * 16};
    if (text > 0 && branch.end > 0) request.branches = {&branch, 1};
    request.block_tokens = 16;
    return requests.enter(request);
  }

  static const TestInstance& node() {
    static const TestInstance made(Role::colocated, "{gpus: 8}", "load: uniform", "vllm", "h200");
    return made;
  }
  /// With a cap on attention that never binds.
  static const PrefillCosts& costs() {
    static StepModel model = node().model();
    static const PrefillCosts made(model, hour);
    return made;
  }

  Shape shape;
  InstanceDesign design = node().design;
  InstanceRules rules{.balancer = {"least_loaded"},
                      .batching = shape.batching,
                      .costs = &costs(),
                      .caches_on_gpus = shape.caches,
                      .store = &store};
};

/// Drives a scheduler as a router would, with steps of one second.
struct Rig : Parts {
  using Parts::Parts;

  /// It arrives now, unless it says that it came earlier, and is ready after `delay`.
  RequestId add(Request request, std::uint64_t text = 0, Seconds delay = {}) {
    if (request.arrival == Seconds{}) request.arrival = now;
    const RequestId id = enter(request, text);
    RequestState& state = requests[id];
    if (shape.caches) {
      const CacheLoad found =
          store.load(0, requests.request_of(id), now, &scheduler.bind_to_rank(id, 0));
      requests.prefix(id).found = found;
      state.hit = found.tokens();
      state.looked_up = true;
    }
    scheduler.add(id, costs().work(state.hit, state.input - state.hit), now, now + delay);
    return id;
  }
  RequestId add(std::uint32_t input, std::uint32_t output) { return add({now, input, output}); }

  /// A request that was prefilled elsewhere, and whose KV takes `delay`. Nothing if it has no room.
  std::optional<RequestId> add_kv(std::uint32_t input, std::uint32_t output, Seconds delay) {
    const RequestId id = enter({now, input, output});
    const std::optional<KvTransfer> transfer = scheduler.inbox().accept(id, now, 0);
    if (!transfer) {
      requests.drop(id, Outcome::turned_away, now);
      return std::nullopt;
    }
    scheduler.inbox().arrives(transfer->ticket, now + delay);
    return id;
  }

  /// Returns the step's load. A second passes even if nothing ran.
  StepLoad step() {
    const StepLoad load = scheduler.schedule(now, now);
    preempted.assign(scheduler.preempted().begin(), scheduler.preempted().end());
    now += second;
    prefilled.clear();
    if (load.peak.tokens() == 0) return load;
    if (decodes(shape.role)) scheduler.finish_decodes(now);
    if (!load.has_prompts()) return load;
    for (const RequestId id : scheduler.finish_prompts(now)) {
      prefilled.push_back(id);
      if (decodes(shape.role)) scheduler.keep(id, now);
    }
    return load;
  }

  /// Steps until no request is left, and returns the time at which each prompt was last completed.
  std::map<RequestId, double> drain() {
    std::map<RequestId, double> ends;
    while (requests.in_flight() > 0 && now < day) {
      step();
      for (const RequestId id : prefilled) ends[id] = now.value;
    }
    return ends;
  }

  bool abort(RequestId id) {
    if (!scheduler.abort(id)) return false;
    requests.drop(id, Outcome::unfinished, now);
    return true;
  }

  double used() const { return scheduler.memory().used(); }
  double backlog() const { return scheduler.backlog().size + scheduler.backlog().attention; }

  Seconds now;
  Scheduler scheduler{design, shape.role, 0, requests, rules};
  std::vector<RequestId> preempted;  // these two in the last step
  std::vector<RequestId> prefilled;
};

}  // namespace epsim::testing
