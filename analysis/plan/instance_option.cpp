#include "analysis/plan/instance_option.hpp"

#include <cmath>
#include "instance/rank_limits.hpp"

namespace epsim {

void use_option(PoolSettings& pool, const InstanceOption& option, const Software& engine) {
  // Where `ep` can give the size it does, so that `--set decode.ep=...` resizes the answer.
  const bool ep_gives_size =
      pool.role != Role::colocated && !pool.gpus && option.ep == option.stage_gpus();
  pool.use(option);
  if (ep_gives_size) pool.gpus.reset();
  if (option.mixes_chunks) {
    // SGLang has no flag for another policy, but it has --enable-mixed-chunk.
    pool.batching = engine.rules.batching.name == "prefill_first"
                        ? PolicyChoice{"prefill_first", "{mixed: true}"}
                        : with_chunked_prefill(pool, engine);
  }
  if (option.follows_prefixes) pool.balancer = {"cache_aware"};
  pool.redundant_experts = option.redundant_experts;
  pool.overlap = option.overlap;
  pool.mtp.draft_tokens = option.draft_tokens;
  if (option.token_budget > 0) {
    pool.token_budget = option.token_budget;
    pool.tokens_per_gpu.reset();
  }
  if (option.max_batch > 0)
    (pool.role == Role::decode ? pool.batch_limit : pool.max_batch) = option.max_batch;
}

InstanceOption designed(InstanceOption option, const PoolDesign& design,
                        const ServiceSettings& scenario) {
  const Layout& layout = design.layout;
  static_cast<Parallelism&>(option) = layout;
  option.redundant_experts = layout.redundant_experts;
  option.draft_tokens = layout.mtp.draft_tokens;
  option.has_all_to_all = layout.all_to_all;
  option.limits = design.limits;
  option.ranks_sharing_limits = ranks_sharing_limits(design.software, layout);
  option.nodes = static_cast<double>(layout.gpus) / design.gpu.gpus_per_node;
  option.power = layout.gpus * design.gpu.power_or_nan();
  option.gpu_hour = scenario.prices.gpu_hour_of(design.gpu);
  option.per_hour = layout.gpus * gpu_hour_in(scenario, design.role, design.gpu, design.software);
  return option;
}

// The weights are assumed. They decide only which fleets are tried first.
double distance(const InstanceOption& one, const InstanceOption& other) {
  const auto doublings = [](int a, int b) {
    return a == b ? 0.0F : std::abs(std::log2(static_cast<float>(a) / static_cast<float>(b)));
  };
  const auto unless_equal = [](auto a, auto b, double weight) { return a == b ? 0 : weight; };
  return 0.4 * doublings(one.gpus, other.gpus) +
         0.3 * doublings(one.attention_tp, other.attention_tp) +
         0.25 * doublings(one.limits.token_budget, other.limits.token_budget) +
         0.25 * std::abs(one.draft_tokens - other.draft_tokens) +
         0.3 * doublings(one.pp, other.pp) + unless_equal(one.cp > 1, other.cp > 1, 0.4) +
         unless_equal(one.dcp > 1, other.dcp > 1, 0.3) +
         unless_equal(one.mixes_chunks, other.mixes_chunks, 0.5) +
         unless_equal(one.follows_prefixes, other.follows_prefixes, 0.4) +
         unless_equal(one.ranks() == 1, other.ranks() == 1, 0.3) +
         unless_equal(one.ep == 1, other.ep == 1, 0.15) +
         unless_equal(one.has_all_to_all, other.has_all_to_all, 0.3) +
         unless_equal(one.max_batch == 0, other.max_batch == 0, 0.2) +
         unless_equal(one.max_batch, other.max_batch, 0.03) +
         unless_equal(one.redundant_experts, other.redundant_experts, 0.06) +
         unless_equal(one.overlap, other.overlap, 0.06);
}

}  // namespace epsim
