#include "scenario/idle_settings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/text.hpp"
#include "fleet/fleet.hpp"
#include "instance/decode_capacity.hpp"
#include "instance/rank_limits.hpp"
#include "model/sizes.hpp"
#include "policy/balancer.hpp"
#include "policy/batch_policy.hpp"
#include "scenario/notes.hpp"
#include "step/kernels.hpp"

namespace epsim {
namespace {

void note_formats(std::optional<Precision> activations, const InstanceDesign& design,
                  std::vector<std::string>& notes) {
  const WeightFormats& formats = design.model.formats;
  const char* const weights = format_of(formats.weights).name;
  if (activations) {
    WeightFormats whole = formats;
    whole.exceptions = {};
    const Precision used =
        Processor(design.gpu).computed(whole.of(WeightPart::experts)).activations;
    if (used != *activations) {
      notes.push_back(fmt::format("activations has no effect: {} multiplies {} weights with {}",
                                  design.gpu.name, weights, format_of(used).name));
    }
  }
  if (formats.weights != Precision::int4 &&
      Processor(design.gpu).rate(formats.weights) == FlopRate{}) {
    notes.push_back(fmt::format(
        "{} has no {} units, so {} weights save memory but are multiplied at the BF16 rate",
        design.gpu.name,
        is_four_bit(formats.weights)        ? "FP4"
        : formats.weights == Precision::fp8 ? "FP8"
                                            : "INT8",
        weights));
  }
}

void note_model(const Model& model, std::vector<std::string>& notes) {
  if (!model.is_type_known) {
    notes.push_back(fmt::format(
        "{} has the model_type {}, which epsim does not know, so its layers were read by their "
        "keys alone; compare its parameters in `epsim check` with the published count",
        model.name, in_quotes(model.model_type)));
  }
  if (has_only_windows(model)) {
    notes.push_back(fmt::format(
        "every layer of {} has a window, and its KV beyond that is taken to stay in memory",
        model.name));
  }
}

void note_drafts(const Scenario& scenario, const PoolSettings& pool,
                 std::vector<std::string>& notes) {
  if (pool.mtp.draft_tokens > 0) return;
  const std::string key = pool.key("mtp.");
  const auto states = [&](const char* name) { return scenario.source.find(key + name) != nullptr; };
  const bool has_acceptance = pool.mtp.acceptance != MtpSettings{}.acceptance ||
                              (states("acceptance") && !states("draft_tokens"));
  for (const auto& [name, is_set] : {std::pair{"eagle", pool.mtp.eagle.has_value()},
                                     {"model", pool.mtp.model.has_value()},
                                     {"ngram", pool.mtp.ngram},
                                     {"acceptance", has_acceptance}}) {
    if (is_set)
      notes.push_back(fmt::format("{}{} has no effect, since draft_tokens is 0", key, name));
  }
}

void note_engine_limits(const Scenario& scenario, const PoolDesign& design,
                        std::vector<std::string>& notes) {
  const PoolSettings& pool = scenario.pools[design.id];
  const std::string& name = design.key;
  const std::string& engine = design.software.rules.name;
  if (design.layout.all_to_all && pool.overlap != Overlap::fastest &&
      pool.overlap != design.layout.overlap &&
      scenario.source.find(fmt::format("{}.overlap", name)) != nullptr) {
    notes.push_back(fmt::format(
        "{}.overlap has no effect, since {} runs nothing beside its all-to-all", name, engine));
  }
  if (design.limits.is_fraction_assumed) {
    notes.push_back(fmt::format(
        "{} is taken to be {}, since the one that {} chooses by itself leaves no KV memory; state "
        "one here and in the launch command",
        pool.key("memory_fraction"), design.limits.memory_fraction, engine));
  }
  if (design.limits.is_batch_capped) {
    const std::string full =
        design.own_pool_limits_batch()
            ? fmt::format("the pool of {}; {} sizes it", design.memory.own_pool_name(),
                          pool.key(own_pool_key(design, pool)))
            : "the largest low-latency buffer of " + engine;
    notes.push_back(fmt::format("{}.{} has no effect beyond {} requests a rank, which fill {}",
                                name, pool.batch_limit ? "batch_limit" : "max_batch",
                                design.limits.max_batch, full));
  }
}

void note_chunking(const PoolSettings& pool, const PoolDesign& design,
                   std::vector<std::string>& notes) {
  const Node policy = batching_value().show(pool.batching_on(design.software));
  const auto is_set = [&](const char* key) {
    const Node* value = policy.find(key);
    return prefills(design.role) && value != nullptr && value->text != "none";
  };
  if (is_set("dynamic_chunks") && design.layout.pp == 1)
    notes.push_back(
        fmt::format("dynamic_chunks has no effect in {}, which has no `pp`", design.key));
  if (is_set("long_prefill_threshold") && policy.find("chunked")->text == "false") {
    notes.push_back(
        fmt::format("long_prefill_threshold has no effect in {} without `chunked`", design.key));
  }
}

void note_cache_layout(const PoolSettings& pool, const PoolDesign& design,
                       std::vector<std::string>& notes) {
  if (pool.kv_block && *pool.kv_block != design.limits.kv_block) {
    notes.push_back(fmt::format("{} is raised to {}, which {} needs for this model and GPU",
                                pool.key("kv_block"), with_commas(design.limits.kv_block),
                                design.software.name));
  }
  const bool has_own_pool = design.memory.snapshots.own_pool > 0;
  const std::string used = has_own_pool ? own_pool_key(design, pool) : "";
  for (const auto& [key, is_set] : {std::pair{"window_ratio", pool.window_ratio.has_value()},
                                    {"state_ratio", pool.state_ratio.has_value()},
                                    {"state_slots", pool.state_slots.has_value()}}) {
    if (!is_set || key == used) continue;
    notes.push_back(fmt::format(
        "{} has no effect, since {}", pool.key(key),
        has_own_pool ? fmt::format("{} sizes the pool of {}", used, design.memory.own_pool_name())
                     : fmt::format("{} keeps all the cache of {} in one pool", design.software.name,
                                   design.model.name)));
  }
}

void note_moe_backends(const PoolDesign& design, std::vector<std::string>& notes) {
  const std::vector<std::string>& asked = design.software.rules.first_moe_backends;
  if (asked.empty()) return;
  if (design.model.is_dense()) {
    notes.push_back(fmt::format("software.first_moe_backends has no effect, since {} is dense",
                                design.model.name));
    return;
  }
  Software only_those = design.software;
  only_those.fits.moe_backends.clear();
  only_those.fits.dp_moe_backends.clear();
  const Precision weights = design.model.formats.of(WeightPart::experts).weights;
  const auto fit = [&](const Software& software) {
    return software.fused_experts_on(design.gpu, weights, design.layout.ranks() > 1);
  };
  if (fit(only_those) && fit(only_those) == fit(design.software)) return;
  notes.push_back(fmt::format(
      "software.first_moe_backends has no effect, since {} has no fit of {} for {} experts on {}",
      design.software.name, fmt::join(asked, " or "), format_of(weights).name, design.gpu.name));
}

void note_tiers(const CacheSettings& cache, std::vector<std::string>& notes) {
  const CacheSettings usual;
  const DiskTierSettings& disk = cache.disk;
  // The disk's bandwidth to a node also sets the time to load weights.
  const bool describes_disk = disk.bandwidth != usual.disk.bandwidth ||
                              disk.latency != usual.disk.latency ||
                              disk.write_timeout != usual.disk.write_timeout;
  for (const auto& [tier, is_idle] :
       {std::pair{"host",
                  cache.host.capacity == Bytes{} && cache.host.bandwidth != usual.host.bandwidth},
        {"disk", disk.capacity == Bytes{} && describes_disk}}) {
    if (is_idle) note_once(notes, fmt::format("cache.{} has no effect without a capacity", tier));
  }
}

void note_prices(const Prices& stated, const PoolDesign& design, std::vector<std::string>& notes) {
  const Prices prices = stated.of_model(design.model.name);
  const bool sells = prices.input_hit || prices.output || prices.paid_share != 1;
  if (sells && prices.tariffs.empty() && !(prices.input_miss && prices.output)) {
    note_once(notes,
              fmt::format("there is no revenue without prices.{}, since {} has no published price",
                          prices.output ? "input_miss" : "output", design.model.name));
  }
  const Prices usual;
  if (!prices.ownership_of(design.gpu) &&
      (prices.life != usual.life || prices.electricity != usual.electricity))
    note_once(
        notes,
        fmt::format(
            "prices.life and prices.electricity have no effect on {} without a purchase price",
            design.gpu.name));
  if (prices.must_assume(design.gpu)) {
    note_once(
        notes,
        fmt::format(
            "the data sheet of {} has no rent, so ${:.2f} an hour is assumed; set prices.gpu_hour",
            design.gpu.name, assumed_gpu_hour.value));
  }
}

/// `prefilling` is the pool itself, or one that feeds it.
void note_cache(const Scenario& scenario, const PoolSettings& pool, const PoolDesign& prefilling,
                const Workload& workload, std::vector<std::string>& notes) {
  const bool on_gpus = caches_on_gpus(scenario, prefilling, workload);
  if (!prefills(pool.role) && !on_gpus && make_policy<Balancer>(pool.balancer)->follows_prefixes())
    notes.push_back(pool.name() + " has no prefix cache, so its balancer goes by load alone");
  if (scenario.cache.gpu.value_or(false) && !on_gpus) {
    note_once(notes, fmt::format("cache.gpu has no effect, since {}",
                                 scenario.cache.enabled ? "the traffic has no hash ids"
                                                        : "cache.enabled is false"));
  }
  if (pool.balancer.name == "session" && !workload.has_sessions)
    notes.push_back(
        fmt::format("the traffic has no sessions, so {} goes by load alone", pool.key("balancer")));
  note_tiers(cache_of(scenario, prefilling.software), notes);
}

/// Of the pools that have these settings: one pool's own, or the scenario's.
void note_experts(const ExpertSettings& experts, const std::string& key,
                  const std::vector<const PoolDesign*>& pools, std::vector<std::string>& notes) {
  if (pools.empty()) return;
  if (std::ranges::all_of(pools, [](const PoolDesign* pool) { return pool->model.is_dense(); })) {
    if (experts.drift || experts.load != ExpertSettings{}.load || !experts.eplb)
      notes.push_back(
          fmt::format("`{}` has no effect, since {} is dense", key, pools.front()->model.name));
  } else if (!experts.eplb && std::ranges::all_of(pools, [](const PoolDesign* pool) {
               return pool->layout.ep == 1;
             })) {
    notes.push_back(key + ".eplb has no effect, since with ep 1 every GPU has every expert");
  }
}

void note_unused_gpus(const Scenario& scenario, const std::vector<PoolDesign>& designs,
                      std::vector<std::string>& notes) {
  const auto note = [&](const char* where, const std::string& gpu) {
    const auto uses_it = [&](const PoolDesign& design) {
      return lower_case(design.gpu.name) == lower_case(gpu);
    };
    if (std::ranges::none_of(designs, uses_it))
      notes.push_back(fmt::format("{} {}, which no pool uses", where, in_quotes(gpu)));
  };
  for (const GpuPrice& price : scenario.prices.gpus) note("prices.gpus has a price for", price.gpu);
  for (const auto& [gpu, stock] : scenario.fleet.inventory) note("fleet.inventory has", gpu);
}

void note_traffic(const Scenario& scenario, const Workload& workload,
                  std::vector<std::string>& notes) {
  const std::vector<std::uint8_t> levels = scenario.classes.levels_of(workload.classes);
  const auto has_priority = [](const ClassRules& rules) { return rules.priority != 0; };
  if (*std::max_element(levels.begin(), levels.end()) == 0) {
    if (std::any_of(scenario.classes.rules.begin(), scenario.classes.rules.end(), has_priority))
      notes.emplace_back("the priorities have no effect, since every class has the same");
    if (scenario.admission.step_share.value_or(*Admission{}.step_share) != Admission{}.step_share)
      notes.emplace_back(
          "admission.step_share has no effect, since no class has a higher priority");
  }
  if (scenario.failures.repair && !scenario.failures.spares)
    notes.emplace_back("failures.repair has no effect, since failures.spares is unlimited");
}

void note_concurrency(const WorkloadSettings& workload, std::vector<std::string>& notes) {
  const auto note = [&](const SourceSettings& source, const std::string& key) {
    const std::optional<int> own = source.synthetic ? source.synthetic->concurrency : std::nullopt;
    if (!own || !workload.concurrency || own == workload.concurrency) return;
    notes.push_back(fmt::format(
        "{}.synthetic.concurrency of {} has no effect, since workload.concurrency is {}", key, *own,
        *workload.concurrency));
  };
  note(workload, "workload");
  for (std::size_t index = 0; index < workload.mix.size(); ++index)
    note(workload.mix[index], fmt::format("workload.mix.{}", index));
}

void note_max_tokens(const Scenario& scenario, const PoolDesign& design, const Workload& workload,
                     std::vector<std::string>& notes) {
  const auto policy = scenario.pools[design.id].batch_policy_on(design.software);
  if (!workload.lacks_max_tokens || !policy->reserves_output()) return;
  note_once(
      notes,
      fmt::format(
          "this scheduler never preempts, so a request without max_tokens reserves KV memory for a "
          "whole context of {} tokens; if your clients send one, set {}max_tokens",
          with_commas(longest_request(design)),
          !scenario.workload.mix.empty() ? "each class's "
          : scenario.workload.trace      ? "workload."
                                         : "workload.synthetic."));
}

}  // namespace

// A value that is the default gets no note, since a scenario that epsim wrote states them all.
std::vector<std::string> idle_layout_settings(const Scenario& scenario, const PoolDesign& design) {
  const PoolSettings& pool = scenario.pools[design.id];
  const InstanceSettings usual = default_instance(design.role);
  const std::string& name = design.key;
  std::vector<std::string> notes;
  const bool wants_overlap = pool.overlap != usual.overlap && pool.overlap != Overlap::none &&
                             pool.overlap != Overlap::fastest;
  for (const auto& [key, is_set] : {std::pair{"overlap", wants_overlap},
                                    {"dispatch", pool.dispatch != usual.dispatch},
                                    {"combine", pool.combine != usual.combine}}) {
    if (!is_set || design.layout.all_to_all) continue;
    notes.push_back(fmt::format("{}.{} has no effect, since {} has no all-to-all here", name, key,
                                parallelism_text(design.layout)));
  }
  if (design.model.is_dense() && design.layout.ranks() > 1) {
    notes.push_back(
        fmt::format("with {}.attention_tp {}, each of the {} ranks holds all of {}, and they wait "
                    "for one another at every step; raise attention_tp, or use more instances "
                    "(`units`) with fewer `gpus` each",
                    name, design.layout.attention_tp, design.layout.ranks(), design.model.name));
  }
  note_model(design.model, notes);
  note_drafts(scenario, pool, notes);
  note_engine_limits(scenario, design, notes);
  note_chunking(pool, design, notes);
  note_cache_layout(pool, design, notes);
  note_formats(pool.activations ? pool.activations : scenario.activations, design, notes);
  if (scenario.state_cache && !design.memory.snapshots.has_states) {
    notes.push_back(
        fmt::format("state_cache has no effect on {}, which has no states", design.model.name));
  }
  note_moe_backends(design, notes);
  return notes;
}

std::vector<std::string> idle_settings(const Scenario& scenario,
                                       const std::vector<PoolDesign>& designs, const Routes& routes,
                                       const Workload& workload) {
  std::vector<std::string> notes;
  std::vector<const PoolDesign*> with_common_experts;
  for (const PoolDesign& design : designs) {
    const PoolSettings& pool = scenario.pools[design.id];
    for (std::string& note : idle_layout_settings(scenario, design))
      note_once(notes, std::move(note));
    note_cache(scenario, pool, designs[routes.prefillers_of(design.id).front()], workload, notes);
    note_prices(scenario.prices, design, notes);
    if (decodes(design.role)) note_max_tokens(scenario, design, workload, notes);
    if (!pool.experts) with_common_experts.push_back(&design);
    if (pool.experts && scenario.source.find(pool.key("experts")) != nullptr)
      note_experts(*pool.experts, pool.key("experts"), {&design}, notes);
  }
  note_traffic(scenario, workload, notes);
  note_concurrency(scenario.workload, notes);
  note_experts(scenario.experts, "experts", with_common_experts, notes);
  note_unused_gpus(scenario, designs, notes);
  return notes;
}

}  // namespace epsim
