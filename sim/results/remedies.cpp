#include "results/remedies.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/text.hpp"
#include "instance/rank_limits.hpp"
#include "instance/static_fraction.hpp"
#include "policy/balancer.hpp"
#include "policy/batch_policy.hpp"
#include "results/diagnosis.hpp"
#include "results/length_limits.hpp"
#include "results/long_context_remedies.hpp"

namespace epsim {
namespace {

/// As KEY=VALUE, what mixes chunks of prompts into the decode steps; nothing if the pool does.
std::vector<std::string> mixed_batching(const PoolSettings& pool, const Software& software) {
  if (pool.batch_policy_on(software)->mixes() && chunks_prompts(pool, software)) return {};
  // SGLang has no flag for another policy, but it has --enable-mixed-chunk.
  if (software.rules.batching.name == "prefill_first")
    return {pool.key("batching=prefill_first"), pool.key("batching.mixed=true")};
  return {pool.key("batching=running_first")};
}

class RemedyList {
 public:
  /// `result` is of one way through the `fleet`.
  RemedyList(const RunResult& result, const std::vector<PoolDesign>& fleet)
      : result_(result), scenario_(result.scenario), fleet_(fleet) {}

  /// A pool that is too small can delay any stage, so more instances are tried for every cause.
  void add_for(Cause cause) {
    const bool is_after_prefill = lies_in_decode(cause);
    add_units(is_after_prefill ? Role::decode : Role::prefill);
    for (Remedy& remedy : long_context_remedies(result_, cause)) add(std::move(remedy));
    if (cause == Cause::prefill_capacity || cause == Cause::prompt_length) recover_hits();
    if (cause == Cause::prefill_capacity) add_for_queue();
    if (cause == Cause::prompt_length) add_for_long_prompts();
    if (cause == Cause::cache_load) add_for_cache();
    if (cause == Cause::kv_transfer) halve_kv();
    if (cause == Cause::decode_memory) add_for_room();
    if (cause == Cause::decode_speed) add_for_slow_decode();
    if (cause == Cause::stalls) add_for_interruptions();
    if (cause == Cause::request_length) add_for_long_requests();
    if (cause == Cause::admission) add_for_admission();
    if (cause == Cause::failures)
      add("allow more retries", "failures.retries", scenario_.failures.retries + 2);
    if (cause == Cause::overload && !result_.fleet.overload && scenario_.fleet.run_out)
      add("let the fleet run on for longer", "fleet.run_out",
          exact_text(std::max(hour, 4 * *scenario_.fleet.run_out)));
    add_units(is_after_prefill ? Role::prefill : Role::decode);
  }

  std::vector<Remedy> take() { return std::move(remedies_); }

 private:
  const PoolDesign& design(Role role) const {
    return prefills(role) ? result_.designs.front() : result_.designs.back();
  }
  const PoolSettings& settings(Role role) const { return result_.settings_of(design(role)); }
  std::string key(Role role, const char* name) const { return settings(role).key(name); }
  /// Of a setting that a named pool can have for itself, and that others take from the scenario.
  std::string own_key(Role role, const char* name) const {
    return settings(role).is_named() ? key(role, name) : name;
  }

  void add(Remedy remedy) {
    const auto is_same = [&](const Remedy& other) { return other.set == remedy.set; };
    if (std::none_of(remedies_.begin(), remedies_.end(), is_same))
      remedies_.push_back(std::move(remedy));
  }
  template <class T>
  void add(const std::string& action, const std::string& setting, const T& value) {
    add({action, {fmt::format("{}={}", setting, value)}});
  }

  Remedy::Stock stock_for(const PoolDesign& pool) const {
    const std::optional<int> stated = scenario_.fleet.inventory_of(pool.gpu.name);
    if (!stated) return {};
    Remedy::Stock stock{lower_case(pool.gpu.name), *stated, 0, pool.layout.gpus};
    for (const UnitCount& units : result_.fleet.units.changes()) {
      int gpus = 0;
      for (const PoolDesign& other : fleet_) {
        if (other.id != pool.id && other.gpu.name == pool.gpu.name)
          gpus += units.billed[other.id] * other.layout.gpus;
      }
      stock.for_others = std::max(stock.for_others, gpus);
    }
    return stock;
  }

  void add_units(Role role) {
    const PoolDesign& pool = design(role);
    const InstanceCount& units = settings(role).units;
    const std::vector<PoolOutcome>& outcomes = result_.fleet.pools;
    const int peak = (prefills(role) ? outcomes.front() : outcomes.back()).peak_units;
    const auto offer = [&](const std::string& action, const char* name, int count, int too_few) {
      Remedy remedy{fmt::format(fmt::runtime(action), pool.name),
                    {key(role, name)},
                    too_few,
                    stock_for(pool)};
      if (scenario_.fleet.max_nodes) remedy.set.emplace_back("fleet.max_nodes=none");
      if (scenario_.fleet.max_power) remedy.set.emplace_back("fleet.max_power=none");
      // `units` takes the place of `nodes`, and only that rounds the redundancy to fit.
      if (const std::optional<int> redundant = settings(role).redundant_experts;
          redundant > 0 && scenario_.source.find(key(role, "nodes")) != nullptr)
        remedy.set.push_back(fmt::format("{}={}", key(role, "redundant_experts"), *redundant));
      remedy.set_count(count);
      add(std::move(remedy));
    };
    if (units.autoscaler && peak >= units.autoscaler->max)
      offer("let the autoscaler add {} instances", "units.autoscaler.max", 2 * peak, 0);
    if (!units.is_fixed()) offer("keep the peak's {} instances all the time", "units", peak, 0);
    const bool is_deep = result_.totals().attainment() < 0.5 || result_.fleet.overload;
    if (peak >= 4) offer("add {} instances", "units", peak + peak / (is_deep ? 2 : 4), peak);
    offer("add {} instances", "units", 2 * peak, peak);
  }

  /// KEY=VALUE for the token budget times `factor`, under whichever key the scenario uses for it.
  std::string token_budget_times(double factor) const {
    const PoolDesign& pool = design(Role::prefill);
    const int budget = static_cast<int>(pool.limits.token_budget * factor);
    const PoolSettings& stated = settings(Role::prefill);
    if (stated.tokens_per_gpu || (pool.role == Role::prefill && !stated.token_budget &&
                                  pool.software.rules.prefill_tokens_per_gpu)) {
      return fmt::format("{}={}", key(Role::prefill, "tokens_per_gpu"),
                         budget / pool.layout.rank_gpus());
    }
    return fmt::format("{}={}", key(Role::prefill, "token_budget"), as_stated(budget, pool));
  }

  void scale_token_budget(double factor) {
    add({factor > 1 ? "raise the token budget" : "lower the token budget",
         {token_budget_times(factor)}});
  }

  /// A rank's limit in the terms of the pool's engine.
  static std::int64_t as_stated(std::int64_t limit, const PoolDesign& pool) {
    return limit * ranks_sharing_limits(pool.software, pool.layout);
  }

  /// Puts more GPUs to work on each request, up to a node's.
  void widen_ranks(Role role) {
    const Layout& layout = design(role).layout;
    const int node = design(role).gpu.gpus_per_node;
    if (layout.rank_gpus() >= node) return;
    if (layout.ranks() > 1) {
      return add("split attention over more GPUs", key(role, "attention_tp"),
                 std::min(node, layout.stage_gpus()) / layout.cp);
    }
    add({"use larger instances",
         {fmt::format("{}={}", key(role, "gpus"), 2 * layout.gpus),
          fmt::format("{}={}", key(role, "attention_tp"), 2 * layout.attention_tp)}});
  }

  void halve_kv() {
    if (design(Role::decode).layout.kv == Precision::bf16)
      add("use an FP8 KV cache", own_key(Role::decode, "kv_cache"), "fp8");
  }

  void balance_experts(Role role) {
    if (!design(role).experts.eplb && design(role).layout.ep > 1)
      add("balance the experts", own_key(role, "experts.eplb"), true);
  }

  /// Where much of what prefill computes had been computed before.
  void recover_hits() {
    const CacheHits& hits = result_.fleet.hits;
    const auto found = static_cast<double>(hits.gpu_tokens + hits.host_tokens + hits.disk_tokens);
    const double computed = static_cast<double>(hits.input_tokens) - found;
    if (!scenario_.cache.enabled || static_cast<double>(hits.ideal_tokens) - found < computed / 3)
      return;
    const PolicyChoice& balancer = settings(Role::prefill).balancer;
    if (!make_policy<Balancer>(balancer)->follows_prefixes() && balancer.name != "session")
      add("send prompts to their prefixes", key(Role::prefill, "balancer"), "cache_aware");
    if (!(scenario_.cache.host.capacity > Bytes{}))
      add("keep prefixes in host memory", "cache.host.capacity", "1TB");
  }

  void add_for_queue() {
    scale_token_budget(2);
    balance_experts(Role::prefill);
    if (!scenario_.cache.enabled) add("turn the prefix cache on", "cache.enabled", true);
  }

  void add_for_long_prompts() {
    widen_ranks(Role::prefill);
    scale_token_budget(4);
    scale_token_budget(0.5);
  }

  void add_for_cache() {
    const CacheSettings& cache = scenario_.cache;
    for (const auto& [name, bandwidth] :
         {std::pair{"disk.node_bandwidth", cache.disk.node_bandwidth},
          {"disk.bandwidth", cache.disk.bandwidth},
          {"host.bandwidth", cache.host.bandwidth}}) {
      add("give the cache more bandwidth", std::string("cache.") + name, exact_text(4 * bandwidth));
    }
    add("compute prefixes in place of loading them", "cache.enabled", false);
  }

  /// A fixed pool of windows or states either caps the batch, or takes memory from the KV.
  void resize_own_pool() {
    const PoolDesign& pool = design(Role::decode);
    const PoolSettings& stated = settings(Role::decode);
    const SnapshotMemory& snapshots = pool.memory.snapshots;
    if (snapshots.own_pool == 0) return;
    const std::string setting = key(Role::decode, own_pool_key(pool, stated));
    for (const double factor : {4.0, 1.5, 0.5}) {
      if (factor > 1 && !pool.own_pool_limits_batch()) continue;
      const std::string action =
          fmt::format("give the {} {} of the cache memory", pool.memory.own_pool_name(),
                      factor > 1 ? "more" : "less");
      if (!snapshots.has_states) {
        add(action, setting,
            fmt::format("{:.3g}", std::min(1.0, factor * pool.limits.window_ratio)));
      } else if (stated.state_slots) {
        add(action, setting, static_cast<int>(factor * *stated.state_slots));
      } else if (!pool.limits.state_slots) {
        add(action, setting, fmt::format("{:.3g}", factor * pool.limits.state_ratio));
      }
    }
  }

  void add_for_room() {
    const PoolDesign& pool = design(Role::decode);
    const PoolSettings& stated = settings(Role::decode);
    const char* const action = "allow larger batches";
    for (const int factor : {2, 16}) {
      if (pool.own_pool_limits_batch()) break;
      if (pool.role == Role::decode && stated.max_batch) {
        add(action, key(Role::decode, "max_batch"), factor * *stated.max_batch);
      } else if (pool.limits.max_batch < pool.limits.highest_max_batch) {
        add(action, key(Role::decode, pool.role == Role::decode ? "batch_limit" : "max_batch"),
            as_stated(std::min<std::int64_t>(std::int64_t{factor} * pool.limits.max_batch,
                                             pool.limits.highest_max_batch),
                      pool));
      }
    }
    resize_own_pool();
    const double usual = pool.software.rules.memory_fraction.value_or(usual_static_fraction);
    if (pool.limits.memory_fraction < usual)
      add("give the KV cache more memory", key(Role::decode, "memory_fraction"), usual);
    halve_kv();
  }

  void add_for_slow_decode() {
    const PoolDesign& pool = design(Role::decode);
    balance_experts(Role::decode);
    if (pool.model.mtp_layers > 0 && pool.layout.mtp.draft_tokens == 0)
      add("draft tokens with MTP", key(Role::decode, "mtp.draft_tokens"), 1);
    if (const Overlap best = pool.software.rules.overlap_for(Overlap::fastest, false);
        pool.layout.all_to_all && pool.layout.overlap != best) {
      add(best == Overlap::fastest ? "overlap only where it is faster" : "run one microbatch",
          key(Role::decode, "overlap"), overlap_name(best));
    }
    add_for_interruptions();
    widen_ranks(Role::decode);
  }

  void add_for_interruptions() {
    if (result_.fleet.work.incidents.preemptions > 0) halve_kv();
    if (!result_.is_colocated()) return;
    scale_token_budget(0.25);
    std::vector<std::string> set =
        mixed_batching(settings(Role::colocated), design(Role::colocated).software);
    if (set.empty()) return;
    set.push_back(token_budget_times(0.25));
    add({"mix small chunks of prompts into the decode steps", std::move(set)});
  }

  void add_for_long_requests() {
    for (Remedy& remedy : length_remedies(result_)) add(std::move(remedy));
    halve_kv();
    widen_ranks(Role::decode);
  }

  void add_for_admission() {
    const Admission& admission = scenario_.admission;
    if (admission.max_wait) add("turn no request away", "admission.max_wait", "none");
    if (admission.timeout) add("let requests wait", "admission.timeout", "none");
    if (admission.max_queued < Admission{}.max_queued)
      add("allow a longer queue", "admission.max_queued", Admission{}.max_queued);
  }

  const RunResult& result_;
  const Scenario& scenario_;
  const std::vector<PoolDesign>& fleet_;
  std::vector<Remedy> remedies_;
};

/// Two significant digits, and some room.
std::string rounded_up(Seconds time) {
  const double micros = std::max(10.0, 1.05 * (time / microsecond));
  const double step = std::pow(10, std::floor(std::log10(micros)) - 1);
  return fmt::format("{}ms", std::ceil(micros / step) * step / 1000);
}

}  // namespace

void Remedy::set_count(int count) {
  set.front() = fmt::format("{}={}", set.front().substr(0, set.front().find('=')), count);
  if (stock.gpu.empty()) return;
  const std::string inventory = fmt::format("fleet.inventory.{}=", stock.gpu);
  std::erase_if(set, [&](const std::string& each) { return each.starts_with(inventory); });
  const int needed = stock.for_others + count * stock.each;
  if (needed > stock.stated) set.push_back(inventory + std::to_string(needed));
}

std::vector<Remedy> likely_remedies(const RunResult& result) {
  std::optional<RunResult> part;
  const RunResult& way =
      result.has_one_way() ? result : part.emplace(worst_way(result, result.routes.all()));
  RemedyList list(way, result.designs);
  for (const Cause cause : main_causes(way)) list.add_for(cause);
  return list.take();
}

Remedy looser_slo(const RunResult& result) {
  const Slo& slo = result.scenario.slo;
  const RequestTotals& totals = result.totals();
  // Each limit may cost requests of its own, so the allowed misses are shared among them.
  const double share = 1 - (1 - slo.attainment) / static_cast<double>(slo.limits().size());
  Remedy remedy{"no change to the fleet helped, so loosen the SLO"};
  const auto loosen = [&](const char* name, std::optional<Seconds> limit, Seconds reached) {
    if (limit && reached > *limit)
      remedy.set.push_back(fmt::format("slo.{}={}", name, rounded_up(reached)));
  };
  if (slo.limits().empty() || !result.scenario.has_one_objective()) return remedy;
  loosen("ttft", slo.ttft, totals.ttft.quantile(share));
  loosen("tpot", slo.tpot, totals.tpot.quantile(share));
  loosen("itl", slo.itl, result.fleet.measured.itl.quantile(1));
  loosen("e2e", slo.e2e, totals.e2e.quantile(share));
  return remedy;
}

}  // namespace epsim
