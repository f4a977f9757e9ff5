// The layouts of a pool. survey.cpp adds the settings of each.

#include "analysis/plan/options.hpp"

#include <fmt/core.h>

#include <map>
#include <set>

#include "instance/rank_limits.hpp"
#include "model/sizes.hpp"
#include "scenario/deployment.hpp"

namespace epsim {
namespace {

// Assumed: beyond these, an all-reduce in every layer costs more than any layout can win back.
constexpr int widest_split = 16;  // of attention or of an expert
constexpr int widest_dense_split = 32;
constexpr int deepest_speculation = 3;

/// Those that cannot be built drop out later.
std::set<int> usual_sizes(const InstanceSettings& own) {
  std::set<int> sizes = {1, 2, 96, 128, 144, own.ep.value_or(1), own.attention_tp.value_or(1)};
  for (int gpus = 4; gpus <= 80; gpus += 4) sizes.insert(gpus);
  if (own.role == Role::decode) sizes.insert({160, 192, 256, 288, 320});
  return sizes;
}

}  // namespace

PoolMenu::PoolMenu(const Scenario& scenario, Role role, OptionLimits limits, const Demand& demand,
                   std::vector<std::string>& warnings)
    : scenario_(scenario),
      own_(scenario.pool(role)),
      limits_(std::move(limits)),
      demand_(demand),
      parts_(scenario, role) {
  // A small model's default instance is a part of a node, which is no choice of the user's.
  if (scenario.source.find(own_.key("gpus")) == nullptr) own_.gpus.reset();
  find_held();
  std::map<int, std::vector<InstanceOption>> by_size;
  std::map<int, std::string> problems;  // by EP size
  std::set<int> built;
  std::set<std::optional<int>> unused(limits_.redundant_experts.begin(),
                                      limits_.redundant_experts.end());
  for (const Parallelism& parallelism : with_splits(parallelisms())) {
    std::set<int> seen;
    for (const std::optional<int> redundant : redundancies(parallelism.ep)) {
      // With the settings that take the least memory.
      const InstanceOption option{
          parallelism,
          redundant.value_or(automatic_redundancy(parts_.model.experts.routed, parallelism.ep)),
          own_.overlap, depths().front(), least_token_budget()};
      try {
        const PoolDesign found = design(option);
        if (!has_kernels_for(found.layout)) {
          problems.emplace(parallelism.ep, fmt::format("the all-to-all of {} does not support EP{}",
                                                       parts_.software.name, parallelism.ep));
          break;
        }
        add_unsupported(found, warnings);
        built.insert(parallelism.ep);
        unused.erase(redundant);
        // Splits multiply the options, so they get only the first redundancy that fits.
        if (!seen.empty() && !has_own_splits(parallelism)) continue;
        if (seen.insert(option.redundant_experts).second)
          by_size[parallelism.gpus].push_back(designed(option, found, scenario));
      } catch (const InputError& error) {
        problems.emplace(parallelism.ep, error.what());
      }
    }
  }
  if (by_size.empty()) {
    const auto own = problems.find(own_.ep.value_or(own_.gpus.value_or(1)));
    throw InputError(
        scenario.source.locate(role_name(role)),
        fmt::format("no {} instance can be built on {}", role_name(role), parts_.gpu.name),
        (own != problems.end() ? *own : *problems.rbegin()).second);
  }
  for (const int ep : limits_.ep) {
    if (!built.contains(ep)) warnings.push_back("left out of the search: " + problems[ep]);
  }
  for (const std::optional<int> redundant : unused) {
    warnings.push_back(fmt::format("left out of the search: no {} EP size fits redundancy {}",
                                   role_name(role),
                                   redundant ? std::to_string(*redundant) : "auto"));
  }
  for (auto& size : by_size) layouts_.push_back(std::move(size.second));
  for (const int depth : limits_.draft_tokens) {
    if (const std::string problem = problem_with_depth(depth); !problem.empty())
      warnings.push_back("left out of the search: " + problem);
  }
}

std::string PoolMenu::problem_with_depth(int depth) const {
  std::string problem;
  for (const std::vector<InstanceOption>& size : layouts_) {
    for (InstanceOption option : size) {
      option.draft_tokens = depth;
      try {
        design(option);
        return "";
      } catch (const InputError& error) {
        problem = error.what();
      }
    }
  }
  return problem;
}

// A key that is `auto` or `none` is left to the search, as is the size that `ep` gives a prefill or
// a decode pool.
void PoolMenu::find_held() {
  const bool ep_gives_size = own_.role != Role::colocated && !own_.gpus && own_.ep != 1;
  for (const auto& [key, has_value] : {
           std::pair{"gpus", own_.gpus.has_value()},
           {"attention_tp", own_.attention_tp.has_value()},
           {"ep", own_.ep && !ep_gives_size && limits_.ep.empty()},
           {"redundant_experts", own_.redundant_experts && limits_.redundant_experts.empty()},
           {"pp", true},
           {"cp", true},
           {"dcp", true},
           {"batching", own_.batching.has_value()},
           {"balancer", prefills(own_.role) && demand_.reuses_prefixes},
           {"overlap", true},
           {"token_budget", own_.token_budget.has_value()},
           {"tokens_per_gpu", own_.tokens_per_gpu.has_value()},
           {"max_batch", own_.max_batch.has_value()},
           {"batch_limit", own_.batch_limit.has_value()},
           {"max_model_len", own_.max_model_len.has_value()},
       }) {
    std::string name = fmt::format("{}.{}", role_name(own_.role), key);
    if (has_value && scenario_.source.find(name) != nullptr) held_.push_back(std::move(name));
  }
}

bool PoolMenu::holds(const char* key) const {
  const std::string name = fmt::format("{}.{}", role_name(own_.role), key);
  return std::find(held_.begin(), held_.end(), name) != held_.end();
}

std::vector<Parallelism> PoolMenu::parallelisms() const {
  const bool is_dense = parts_.model.is_dense();
  const bool states_ep =
      scenario_.source.find(fmt::format("{}.ep", role_name(own_.role))) != nullptr;
  const int own_tp = holds("attention_tp") ? *own_.attention_tp : 0;
  const int own_rank = own_tp * own_.cp;
  // The splits are the scenario's, so what is searched is the layout of one pipeline stage.
  const std::optional<int> own_gpus =
      own_.gpus ? std::optional(std::max(1, *own_.gpus / own_.pp)) : std::nullopt;
  std::set<std::pair<int, int>> shapes;  // its GPUs and EP size
  for (const int ep : limits_.ep) shapes.emplace(own_gpus.value_or(std::max(ep, own_rank)), ep);
  for (const int gpus : own_gpus ? std::set{*own_gpus} : usual_sizes(own_)) {
    if (!limits_.ep.empty()) break;
    const bool may_split =
        own_.gpus || gpus <= std::max(own_rank, is_dense ? widest_dense_split : widest_split);
    if (holds("ep")) {
      // More GPUs would split each expert further than was asked for.
      if (own_.gpus || (own_.ep == 1 ? may_split : gpus == std::max(*own_.ep, own_rank)))
        shapes.emplace(gpus, *own_.ep);
      continue;
    }
    if (!is_dense) shapes.emplace(gpus, gpus);
    if (may_split && (is_dense || !states_ep || !own_.ep)) shapes.emplace(gpus, 1);
  }
  std::vector<Parallelism> found;
  const auto add = [&](int gpus, int tp, int ep) {
    found.push_back({own_.pp * gpus, tp, ep, own_.pp, own_.cp, own_.dcp});
  };
  for (const auto& [gpus, ep] : shapes) {
    const int all = std::max(1, gpus / own_.cp);
    if (own_tp > 0 || is_dense) {
      // The ranks of a dense model would be whole copies that wait for one another.
      if (own_tp == 0 || !is_dense || own_.gpus || gpus == own_rank)
        add(gpus, own_tp > 0 ? own_tp : all, ep);
      continue;
    }
    for (const int tp : std::set{1, 2, 4, 8, gpus <= widest_split ? all : 1}) {
      if (all % tp == 0) add(gpus, tp, ep);
    }
  }
  return found;
}

// Assumed: a split pays only within a node's worth of GPUs, and a pipeline only of such stages.
std::vector<Parallelism> PoolMenu::with_splits(std::vector<Parallelism> layouts) const {
  constexpr int widest = 8;
  constexpr double long_context = 8192;
  const Gpu& gpu = parts_.gpu;
  const auto add_for_each = [&](const auto& split) {
    for (const Parallelism& layout : std::vector(layouts)) {
      if (layout.stage_gpus() <= widest || own_.gpus) split(layout);
    }
  };
  const bool has_long_prompts = prefills(own_.role) && demand_.has_long_prompts;
  if (has_long_prompts && !holds("cp") && !holds("attention_tp") && own_.dcp == 1) {
    add_for_each([&](Parallelism layout) {
      layout.cp = std::exchange(layout.attention_tp, 1);
      if (layout.cp > 1 && layout.cp <= widest) layouts.push_back(layout);
    });
  }
  if (decodes(own_.role) && demand_.kv_length >= long_context && !holds("dcp")) {
    add_for_each([&](Parallelism layout) {
      layout.dcp = layout.attention_tp / kv_shards(parts_.model, layout.attention_tp);
      if (layout.dcp > 1 && layout.cp == 1) layouts.push_back(layout);
    });
  }
  const bool spans_nodes = parts_.software.rules.can_be_launched() &&
                           size_of(parts_.model).weights > gpu.nvlink_domain * gpu.memory;
  if (prefills(own_.role) && !holds("pp") &&
      (has_long_prompts || spans_nodes || !gpu.nvlink_bandwidth)) {
    add_for_each([&](const Parallelism& one) {
      for (const int pp : {2, 4, 8}) {
        Parallelism layout = one;
        layout.pp = pp;
        if (!own_.gpus) {
          layout.gpus *= pp;
        } else if (one.gpus % pp == 0 && one.ranks() == 1 && !holds("attention_tp") &&
                   !holds("cp") && (one.ep == 1 || !holds("ep"))) {
          for (int* size : {&layout.attention_tp, &layout.ep, &layout.cp, &layout.dcp})
            *size = std::max(1, *size / pp);
        } else {
          continue;
        }
        if (layout.ranks() == 1) layouts.push_back(layout);
      }
    });
  }
  return layouts;
}

std::optional<int> PoolMenu::own_redundancy(int ep) const {
  if (!own_.redundant_experts || ep == 1) return {};
  return fitting_redundancy(parts_.model.experts.routed, ep, *own_.redundant_experts);
}

// The numbers of redundant experts to search. A stated one is rounded up to fit `ep`. Otherwise
// they are the fewest that fit, `auto`, and one more slot on each GPU than `auto`.
std::vector<std::optional<int>> PoolMenu::redundancies(int ep) const {
  if (!limits_.redundant_experts.empty()) return limits_.redundant_experts;
  if (ep == 1 || holds("redundant_experts")) return {own_redundancy(ep)};
  const int experts = parts_.model.experts.routed;
  return {fitting_redundancy(experts, ep, 0), std::nullopt, automatic_redundancy(experts, ep) + ep};
}

std::vector<int> PoolMenu::depths() const {
  std::set<int> depths(limits_.draft_tokens.begin(), limits_.draft_tokens.end());
  if (depths.empty()) {
    depths = {own_.mtp.draft_tokens};
    for (int depth = 1; own_.mtp.draft_tokens > 0 && depth <= deepest_speculation; ++depth)
      depths.insert(depth);
  }
  return {depths.begin(), depths.end()};
}

// Such a size is timed as if it could run, so those that the user listed are searched regardless.
bool PoolMenu::has_kernels_for(const Layout& layout) const {
  return !limits_.ep.empty() ||
         parts_.software.rules.all_to_all_supports.takes_size(layout, prefills(own_.role));
}

// An engine may refuse a budget under its batch limit, and a prompt that it does not cut.
int PoolMenu::least_token_budget() const {
  if (!prefills(own_.role) || holds("token_budget") || holds("tokens_per_gpu")) return 0;
  const int context = chunks_prompts(own_, parts_.software) ? 0 : own_.max_model_len.value_or(0);
  const EngineRules& rules = parts_.software.rules;
  return std::max({512, rules.refuses(Refusal::batch_over_budget) ? own_.max_batch.value_or(0) : 0,
                   rules.refuses(Refusal::context_over_budget) ? context : 0});
}

PoolDesign PoolMenu::design(const InstanceOption& option) const {
  PoolSettings settings = own_;
  use_option(settings, option, parts_.software);
  return parts_.design(settings);
}

}  // namespace epsim
