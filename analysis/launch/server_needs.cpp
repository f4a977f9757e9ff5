#include "analysis/launch/server_needs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/text.hpp"
#include "instance/rank_limits.hpp"
#include "scenario/pool_parts.hpp"
#include "scenario/routing.hpp"
#include "step/memory_budget.hpp"
#include "workload/workload.hpp"

namespace epsim::launch {
namespace {

struct LongestRequest {
  double prompt = 0;
  double context = 0;
};

bool may_reach(const Routes& routes, const Request& request, PoolId pool) {
  const PoolSet first = routes.prompt_pools(routes.model_asked_for(request.model),
                                            request.traffic_class, request.input_tokens);
  const auto hands_to_it = [&](PoolId from) {
    return routes.decode_pools(from, request.traffic_class, request.input_tokens).has(pool);
  };
  return first.has(pool) || !first.where(hands_to_it).empty();
}

/// Of those that are routed to `pool` among the workload's first million, since some traffic never
/// ends.
LongestRequest longest_request(const Scenario& scenario, const std::vector<PoolDesign>& designs,
                               PoolId pool) {
  constexpr std::size_t enough = 1'000'000;
  LongestRequest longest;
  if (!scenario.workload.is_given()) return longest;
  const Workload workload = preview_workload(scenario.workload, scenario.seed, scenario.duration);
  const Routes routes = route_traffic(scenario, designs, workload);
  for (std::size_t seen = 0; seen < enough;) {
    const std::span<const Request> batch = workload.source->next_batch();
    if (batch.empty()) break;
    seen += batch.size();
    for (const Request& request : batch) {
      if (!may_reach(routes, request, pool)) continue;
      const double prompt = request.input_tokens;
      longest = {std::max(longest.prompt, prompt),
                 std::max(longest.context, prompt + request.output_tokens)};
    }
  }
  return longest;
}

/// The same instance under another engine's rules, with its limits as near as those allow.
PoolDesign on_engine(const Scenario& scenario, const PoolDesign& simulated,
                     const Software& profile) {
  const PoolSettings& pool = scenario.pools[simulated.id];
  const Layout& layout = simulated.layout;
  PoolParts parts(scenario, pool);
  parts.software = profile;
  profile.rules.check_gpu(parts.gpu, pool.gpu_key());
  InstanceSettings settings = pool;
  settings.use(layout);
  settings.all_to_all =
      layout.all_to_all &&
      (layout.ranks() > 1 || !profile.rules.refuses(Refusal::all_to_all_without_dp));
  settings.tokens_per_gpu = settings.max_batch = settings.batch_limit = std::nullopt;
  if (prefills(pool.role))
    settings.token_budget = simulated.limits.token_budget * ranks_sharing_limits(profile, layout);
  PoolDesign design = parts.design(settings);
  profile.rules.check_eplb(design.model, design.layout, design.experts.eplb);
  RankLimits& limits = design.limits;
  // A batch without a limit gets the engine's own, but not the far lower one that it has for
  // drafting, which would not carry the simulated load.
  settings.mtp.draft_tokens = 0;
  const bool has_limit = simulated.limits.max_batch != RankLimits::none;
  limits.max_batch =
      std::min((has_limit ? simulated.limits : parts.design(settings).limits).max_batch,
               limits.highest_max_batch);
  // Another engine's default is no reason to set gigabytes aside.
  if (const auto& tokens = profile.rules.low_latency_tokens;
      tokens && limits.has_low_latency_buffer && !pool.max_batch && !pool.batch_limit) {
    const int tokens_each = 1 + layout.mtp.draft_tokens;
    limits.max_batch =
        std::min(limits.max_batch, tokens->batch_for(tokens->usual * tokens_each, layout));
  }
  return design;
}

class NeedsFinder {
 public:
  NeedsFinder(const Scenario& scenario, const std::vector<PoolDesign>& designs, PoolDesign design)
      : scenario_(scenario),
        designs_(designs),
        pool_(scenario.pools[design.id]),
        name_(design.key),
        needs_{std::move(design)},
        rules_(needs_.design.software.rules),
        limits_(needs_.design.limits),
        memory_(needs_.design.memory) {}

  ServerNeeds find() {
    add_limits(needs_.facts, needs_.design, needs_.design.software);
    if (needs_.design.layout.all_to_all)
      needs_.facts["overlap"] = overlap_name(needs_.design.layout.overlap);
    if (!rules_.memory_fraction)  // its own choice may leave it no memory
      needs_.facts["memory_fraction"] = fmt::format("{}", limits_.memory_fraction);
    make_room_for_buffer();
    fit_decode_budget();
    fit_context();
    accept_long_prompts();
    return needs_;
  }

 private:
  LongestRequest routed() const { return longest_request(scenario_, designs_, needs_.design.id); }

  void change(const std::string& name, const std::string& value, const std::string& reason) {
    needs_.facts[name] = value;
    needs_.reasons[name] = fmt::format("{}.{}: {}", name_, name, reason);
  }

  /// A simulated instance takes only as much buffer as its batch needs, and an engine takes all.
  void make_room_for_buffer() {
    if (!limits_.has_low_latency_buffer || !rules_.low_latency_tokens) return;
    const Layout& layout = needs_.design.layout;
    const int tokens = rules_.low_latency_tokens->tokens_for(limits_.max_batch, layout);
    needs_.facts["low_latency_tokens"] = std::to_string(tokens);
    const Bytes buffer = low_latency_buffer(needs_.design.model, layout, tokens);
    const bool lies_outside =
        rules_.memory_fraction_of == SchedulerDefaults::MemoryFraction::weights_and_kv;
    const Bytes lost = lies_outside ? buffer - memory_.unused() : buffer;
    if (lost <= Bytes{}) return;
    memory_.kv_tokens_per_rank -= lost / memory_.cache_on_gpu.per_token;
    if (memory_.longest_context() < 2) {
      throw SettingError(
          fmt::format("{}.{}", name_, pool_.batch_limit ? "batch_limit" : "max_batch"),
          fmt::format("no command can start this pool: DeepEP's buffer for {} tokens a GPU takes "
                      "{}, and leaves no KV memory",
                      tokens, rounded_text(buffer)),
          "lower the batch limit, or use more GPUs");
    }
    if (!lies_outside) return;
    const double fraction =
        std::floor(1000 * (memory_.weights + memory_.kv_capacity - lost) / memory_.fraction_base) /
        1000;
    change("memory_fraction", fmt::format("{}", fraction),
           fmt::format("the commands give {}, to leave {} for DeepEP's buffer", fraction,
                       rounded_text(buffer)));
  }

  /// A decode pool has no token budget of its own, and the engine's must serve its whole batch.
  void fit_decode_budget() {
    if (prefills(pool_.role) || rules_.limits_per != SchedulerDefaults::Scope::rank) return;
    const std::int64_t tokens =
        std::int64_t{limits_.max_batch} * (1 + needs_.design.layout.mtp.draft_tokens);
    if (tokens > rules_.limits_on(needs_.design.gpu).token_budget)
      needs_.facts["token_budget"] = std::to_string(tokens);
  }

  void fit_context() {
    if (pool_.max_model_len || limits_.max_model_len < needs_.design.model.context_limit)
      needs_.facts["max_model_len"] = std::to_string(limits_.max_model_len);
    if (!rules_.refuses(Refusal::context_over_memory)) return;
    // Assumed: the engine's own count of its KV memory may come out this much lower than epsim's.
    constexpr double margin = 0.1;
    const double room = std::floor(memory_.longest_context());
    if (pool_.max_model_len && *pool_.max_model_len > room) {
      throw SettingError(name_ + ".max_model_len",
                         fmt::format("no command can start this pool: beside DeepEP's buffer, a "
                                     "rank's KV memory holds {} tokens",
                                     with_commas(room)),
                         "lower it or the batch limit");
    }
    if (pool_.max_model_len || limits_.max_model_len <= (1 - margin) * room) return;
    const double length = std::min({std::max(std::floor((1 - margin) * room), routed().context),
                                    room, 1.0 * limits_.max_model_len});
    change("max_model_len", fmt::format("{}", length),
           fmt::format("the commands give {}, since {} starts only if a request of that length "
                       "fits in a rank's KV memory, which holds about {}",
                       with_commas(length), rules_.name, with_commas(room)));
  }

  void accept_long_prompts() {
    if (chunks_prompts(pool_, needs_.design.software)) return;
    const double longest = routed().prompt;
    if (longest <= limits_.token_budget) return;
    const std::string problem =
        fmt::format("prompts of up to {} tokens are over the token budget of {}",
                    with_commas(longest), with_commas(limits_.token_budget));
    if (pool_.batching) return change("batching.chunked", "false", problem + ", and are rejected");
    change("batching.chunked", "true",
           fmt::format("the commands turn it on, since {}; --set {} simulates that", problem,
                       chunked_prefill_setting(pool_)));
  }

  const Scenario& scenario_;
  const std::vector<PoolDesign>& designs_;
  const PoolSettings& pool_;
  std::string name_;
  ServerNeeds needs_;
  const EngineRules& rules_;
  const RankLimits& limits_;
  MemoryBudget& memory_;
};

}  // namespace

ServerNeeds server_needs(const Scenario& scenario, const std::vector<PoolDesign>& designs,
                         PoolId pool, const Software& profile) {
  const PoolDesign& simulated = designs[pool];
  return locating(scenario.source, [&] {
    const bool is_own = is_like(simulated.software, profile);
    // A scenario may have lifted a rule, which the engine itself still has.
    if (is_own && simulated.software.rules.refusals != profile.rules.refusals)
      on_engine(scenario, simulated, profile);
    return NeedsFinder(scenario, designs,
                       is_own ? simulated : on_engine(scenario, simulated, profile))
        .find();
  });
}

}  // namespace epsim::launch
