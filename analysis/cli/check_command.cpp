#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "analysis/cli/scenario_arguments.hpp"
#include "config/yaml.hpp"
#include "core/log.hpp"
#include "core/text.hpp"
#include "results/training_report.hpp"
#include "scenario/deployment.hpp"
#include "scenario/notes.hpp"
#include "scenario/routing.hpp"

namespace epsim {
namespace {

Json budget_json(const InstanceDesign& design) {
  const MemoryBudget& memory = design.memory;
  return {{"total_gb", memory.total / gigabyte},
          {"weights_gb", memory.weights / gigabyte},
          {"buffers_gb", memory.buffers / gigabyte},
          {"kv_capacity_gb", memory.kv_capacity / gigabyte},
          {"unused_gb", std::max(0.0, memory.unused() / gigabyte)},
          {"kv_tokens_per_rank", memory.kv_tokens_per_rank},
          {"own_pool_gb", memory.own_pool_size() / gigabyte},
          {"max_model_len", design.limits.max_model_len}};
}

std::string own_pool_text(const PoolDesign& design) {
  const MemoryBudget& memory = design.memory;
  if (memory.snapshots.own_pool == 0) return "";
  return fmt::format(
      "# {}: {} of the KV memory is a fixed pool of {}, for at most {} requests a rank\n",
      design.name, rounded_text(memory.own_pool_size()), memory.own_pool_name(),
      with_commas(memory.most_requests));
}

/// As comments, so that the whole output is a scenario.
std::string budget_text(const std::vector<PoolDesign>& designs) {
  std::vector<std::vector<std::string>> rows = {
      {"per GPU", "instance", "experts", "memory", "weights", "buffers", "KV", "KV tokens/rank"}};
  std::string own_pools;
  for (const PoolDesign& design : designs) {
    const MemoryBudget& memory = design.memory;
    own_pools += own_pool_text(design);
    rows.push_back({design.name,
                    fmt::format("{} {}", parallelism_text(design.layout), design.gpu.name),
                    std::to_string(design.layout.slots_per_gpu), rounded_text(memory.total),
                    rounded_text(memory.weights), rounded_text(memory.buffers),
                    rounded_text(memory.kv_capacity), with_commas(memory.kv_tokens_per_rank)});
  }
  return text_table(rows, "llrrrrrr", "# ") + own_pools;
}

/// Writes what `auto` came to. A prefill or decode pool keeps following its `ep`, so that the
/// printed scenario can still be resized by that key alone.
void resolve(PoolSettings& pool, const PoolDesign& design) {
  const Layout& layout = design.layout;
  pool.redundant_experts = layout.redundant_experts;
  pool.eplb_policy = layout.eplb_policy;
  if (pool.role == Role::prefill && !pool.token_budget && !pool.tokens_per_gpu)
    pool.tokens_per_gpu = design.software.rules.prefill_tokens_per_gpu;
  if (pool.overlap != Overlap::fastest && layout.all_to_all) pool.overlap = layout.overlap;
  if (pool.role != Role::colocated) return;
  const int sharers = ranks_sharing_limits(design.software, layout);
  pool.gpus = layout.gpus;
  pool.attention_tp = layout.attention_tp;
  pool.ep = layout.ep;
  pool.all_to_all = layout.all_to_all;
  pool.batching = pool.batching_on(design.software);
  if (!pool.tokens_per_gpu) pool.token_budget = design.limits.token_budget * sharers;
  pool.max_batch = design.limits.max_batch * sharers;
  pool.memory_fraction = design.limits.memory_fraction;
  pool.kv_block = design.limits.kv_block;
  pool.max_model_len = design.limits.max_model_len;
}

std::string size_text(const Model& model) {
  const ModelSize size = size_of(model);
  return fmt::format("# {}: {} parameters, {} of them active; {} in {}, without MTP\n", model.name,
                     abbreviated(size.parameters), abbreviated(size.active_parameters),
                     rounded_text(size.weights), format_of(model.formats.weights).name);
}

Json size_json(const Model& model) {
  const ModelSize size = size_of(model);
  return {{"parameters", std::llround(size.parameters)},
          {"active_parameters", std::llround(size.active_parameters)},
          {"weights_gb", size.weights / gigabyte}};
}

class CheckCommand : public Command {
 public:
  std::vector<Argument> arguments() override { return scenario_.before({}); }

  Answer run() override {
    Scenario scenario = scenario_.load();
    Json memory;
    std::string budgets;
    Json sizes;
    std::vector<std::string> size_texts;
    if (scenario.training) {
      const TrainingDesign design = design_training(scenario);
      if (scenario.only_trains()) platform_for_training(scenario, design);
      for (const std::string& note : design.notes) log_warning(note);
      const TrainingJob job(design);
      memory["training"] = training_memory_json(design, job);
      budgets = "# training, per GPU: " + training_memory_text(design, job) + "\n";
      sizes = size_json(design.group.model);
      if (scenario.only_trains()) size_texts.push_back(size_text(design.group.model));
    }
    if (!scenario.only_trains()) {
      Deployment deployment(scenario);
      if (!deployment.platform.path.empty()) Platform{deployment.platform};
      deployment.workload.source->next_batch();
      locating(scenario.source, [&] { check_all_are_served(scenario, deployment.routes); });
      for (const std::string& note : deployment.notes) log_warning(note);
      sizes = size_json(deployment.designs.front().model);
      for (const PoolDesign& design : deployment.designs) {
        PoolSettings& pool = scenario.pools[design.id];
        resolve(pool, design);
        if (decodes(pool.role))
          (pool.is_named() ? pool.kv_cache : scenario.kv_cache) = design.layout.kv;
        (pool.is_named() ? memory["pools"] : memory)[design.name] = budget_json(design);
        if (pool.is_named()) sizes["pools"][design.name] = size_json(design.model);
        note_once(size_texts, size_text(design.model));
      }
      budgets = budget_text(deployment.designs) + budgets;
    }
    return {fmt::format("{}\n{}{}", scenario_yaml(scenario), fmt::join(size_texts, ""), budgets),
            json_text({{"scenario", to_json(show_settings(scenario))},
                       {"sizes", sizes},
                       {"memory", memory}})};
  }

 private:
  ScenarioArguments scenario_;
};

const Registered<CheckCommand> check_command(
    30, "check", "Check a scenario; print it resolved, with each GPU's memory budget",
    {"epsim check my.yaml", "epsim check deepseek-day --set decode.ep=32"});

}  // namespace
}  // namespace epsim
