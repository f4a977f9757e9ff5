#include "analysis/launch/routers.hpp"

#include <fmt/format.h>

#include "analysis/launch/manifests/kubernetes_export.hpp"
#include "config/yaml.hpp"
#include "core/text.hpp"
#include "policy/balancer.hpp"
#include "scenario/notes.hpp"
#include "scenario/pool_list.hpp"

namespace epsim::launch {
namespace {

/// The settings in which a balancer differs from its defaults, as BALANCER.KEY.
Facts own_facts(const PolicyChoice& balancer) {
  Facts facts;
  if (balancer.settings.empty()) return facts;
  const Node usual = policy_value(policies_of<Balancer>()).show({balancer.name, "{}"});
  for (const Node& setting : parse_yaml(balancer.settings, "balancer").children) {
    if (setting.text != usual.find(setting.key)->text)
      facts[balancer.name + "." + setting.key] = setting.text;
  }
  return facts;
}

/// How to run a balancer that is another project's router.
std::string where_it_runs(const PolicyChoice& balancer) {
  if (balancer.name == "llm_d") return "; the real one is llm-d's endpoint picker, on Kubernetes";
  if (balancer.name != "dynamo_kv") return "";
  Facts facts = own_facts(balancer);
  facts["balancer"] = balancer.name;
  return fmt::format(
      "; for the real one, start the servers as Dynamo's workers, behind `python3 -m "
      "dynamo.frontend {}`",
      fmt::join(flag_lines(write_flags(dynamo_frontend().flags, facts, {})), " "));
}

class RouterWriter {
 public:
  RouterWriter(LaunchScript& script, const Scenario& scenario, const Engine& engine,
               const std::vector<PoolDesign>& designs, PoolSet exported, bool on_kubernetes)
      : script_(script),
        scenario_(scenario),
        engine_(engine),
        designs_(designs),
        exported_(exported),
        on_kubernetes_(on_kubernetes) {}

  void write() {
    const std::vector<PoolSet> groups = router_groups(scenario_, exported_);
    for (const PoolSet group : groups) {
      add_router(group);
      for (const PoolId pool : group) omit_routes(pool, group);
    }
    for (const PoolId pool : exported_) {
      if (const PoolSet all = pools_beside(scenario_, pool); (all & exported_).front() == pool)
        omit_choice_of_group(all, groups);
    }
    if ((pools_beside(scenario_, exported_.front()) & exported_) != exported_)
      omit(
          "pools: each model has its own address, and no command chooses one by a request's model");
  }

 private:
  void omit(const std::string& what) { note_once(script_.not_expressed, what); }
  std::string names(PoolSet pools) const { return names_of(scenario_, pools); }
  std::string model_of(PoolSet pools) const {
    return in_quotes(designs_[pools.front()].model_name);
  }
  PoolSet with_role(PoolSet pools, Role role) const {
    return pools.where([&](PoolId pool) { return designs_[pool].role == role; });
  }
  static std::string balancer_fact(Role role) {
    return role == Role::colocated ? "balancer" : fmt::format("{}.balancer", role_name(role));
  }

  /// The most instances that a router must reach.
  int reach_of(const PoolSettings& pool) const {
    return on_kubernetes_ && has_hpa(pool, engine_) ? pool.units.most() : units_to_start(pool);
  }

  Facts router_facts(PoolSet group) const {
    Facts facts;
    for (const Role role : all_roles) {
      const PoolSet pools = with_role(group, role);
      if (pools.empty()) continue;
      std::vector<std::string> urls;
      for (const PoolId pool : pools) {
        for (int unit = 0; unit < reach_of(scenario_.pools[pool]); ++unit)
          urls.push_back(
              fmt::format("http://{}-{}:{}", designs_[pool].name, unit, server_port(pool)));
      }
      const std::string name = role_name(role);
      if (!on_kubernetes_) facts[name + ".urls"] = fmt::to_string(fmt::join(urls, " "));
      facts[name + ".units"] = std::to_string(urls.size());
      // A single instance needs no policy, and two of the routers refuse the default one for it.
      const std::string& policy = scenario_.pools[pools.front()].balancer.name;
      if (urls.size() != 1 || policy != PoolSettings{}.balancer.name)
        facts[balancer_fact(role)] = policy;
      facts.merge(own_facts(scenario_.pools[pools.front()].balancer));
    }
    return facts;
  }

  void add_router(PoolSet group) {
    const PoolSettings& first = scenario_.pools[group.front()];
    const bool is_colocated = first.role == Role::colocated;
    if (group.size() == 1 && !is_colocated) {
      return omit(fmt::format("{} has no router, since --pool leaves out the pools that {} for it",
                              first.key(), prefills(first.role) ? "decode" : "prefill"));
    }
    if (group.size() == 1 && reach_of(first) <= 1) {
      if (first.balancer != PoolSettings{}.balancer && designs_[group.front()].layout.ranks() > 1)
        omit(first.key("balancer") +
             ": the engine spreads requests over an instance's ranks in its own way");
      return;
    }
    const Facts wanted = router_facts(group);
    Facts facts = wanted;
    engine_.router.translate(facts);
    // No pool's name has a dot, so no pool's file has the router's.
    RouterPlan plan{is_colocated, first.is_named() ? first.name() + ".router" : "router",
                    on_kubernetes_ ? pod_port : first_router_port + group.front(),
                    write_flags(engine_.router.flags, facts, {})};
    if (on_kubernetes_)
      std::ranges::copy(discovery_options(scenario_, group), std::back_inserter(plan.options));
    LaunchStep step{.pool = "router",
                    .command = engine_.router_command(plan),
                    .pools = group,
                    .is_router = true};
    if (step.command.empty()) {
      for (const PoolId pool : group) {
        omit(
            fmt::format("{}.balancer: {} has no router for colocated instances, so put a load "
                        "balancer in front of them",
                        designs_[pool].key, engine_.title));
      }
      return;
    }
    if (first.is_named()) {
      step.advice = fmt::format("For {}, over {}. ", model_of(group), names(group));
      step.endpoint = {
          "router", designs_[pools_beside(scenario_, group.front()).front()].model_name, plan.port};
    }
    step.advice += fmt::format(
        "Start it last. Put the address of each instance's first node in place of {}-0 and the "
        "like.",
        first.name());
    script_.steps.push_back(step);
    facts = read_flags(engine_.router.flags, plan.options, {}).facts;
    engine_.router.interpret(facts);
    omit_balancers(group, wanted, facts);
  }

  void omit_balancers(PoolSet group, const Facts& wanted, const Facts& stated) {
    for (const PoolId id : group) {
      const PoolSettings& pool = scenario_.pools[id];
      if (!wanted.contains(balancer_fact(pool.role))) continue;
      const std::string given = fact(stated, balancer_fact(pool.role));
      const PoolSet peers = with_role(group, pool.role);
      if (given != pool.balancer.name) {
        const bool is_shared = pool.balancer.name != wanted.at(balancer_fact(pool.role));
        omit(fmt::format("{} is {}, and the commands give {}{}", pool.key("balancer"),
                         pool.balancer.name, given.empty() ? "the router's default" : given,
                         is_shared ? ", since a router has one policy for " + names(peers)
                                   : where_it_runs(pool.balancer)));
        continue;
      }
      for (const auto& [name, value] : own_facts(pool.balancer)) {
        if (fact(stated, name) != value)
          omit(fmt::format("{}{} is {}, which the router's command does not give",
                           pool.key("balancer"), name.substr(given.size()), value));
      }
      if (peers.size() > 1 && given != "least_loaded") {
        omit(
            fmt::format("pools: the router applies {} to all instances of {}, where the simulation "
                        "first picks the least loaded pool",
                        given, names(peers)));
      }
    }
  }

  void omit_routes(PoolId id, PoolSet group) {
    const PoolSettings& pool = scenario_.pools[id];
    if (const Serves& serves = pool.serves; serves.is_given()) {
      const PoolSet others =
          with_role(group, pool.role).where([&](PoolId each) { return each != id; });
      const char* const rule = serves.classes.empty()                 ? "prompt length"
                               : serves.min_input || serves.max_input ? "class and prompt length"
                                                                      : "class";
      omit(fmt::format(
          "{}: no command routes by {}, so this pool takes any request for {}{}",
          pool.key("serves"), rule, model_of(group),
          others.empty() ? "" : ", and those meant for it also go to " + names(others)));
    }
    if (pool.role != Role::prefill) return;
    const PoolSet wanted = decode_pools_of(scenario_, pool);
    const PoolSet more =
        with_role(group, Role::decode).where([&](PoolId each) { return !wanted.has(each); });
    if (!more.empty())
      omit(fmt::format("{}: the router also hands its requests to {}", pool.key("decode_in"),
                       names(more)));
    const PoolSettings& drafting = drafting_pool(scenario_, pool);
    for (const PoolId decoder : wanted) {
      const MtpSettings& mtp = scenario_.pools[decoder].mtp;
      if (mtp.draft_tokens == drafting.mtp.draft_tokens &&
          mtp.drafting() == drafting.mtp.drafting())
        continue;
      omit(fmt::format("{}.mtp: the servers of {} are started with that of {}",
                       designs_[decoder].key, pool.name(), drafting.name()));
    }
  }

  /// `all` are the pools of one model.
  void omit_choice_of_group(PoolSet all, const std::vector<PoolSet>& groups) {
    std::vector<std::string> own;
    for (const PoolSet group : groups) {
      if (all.has(group.front())) own.push_back("[" + names(group) + "]");
    }
    const PoolSet colocated = with_role(all & exported_, Role::colocated);
    if (own.size() > 1) {
      omit(fmt::format(
          "pools: {} has an address for each of {}, and no command chooses among them, since {}",
          model_of(all), fmt::join(own, " and "),
          colocated.empty() ? "a router lets any prefill server hand over to any decode server"
                            : "a router is for either colocated or disaggregated servers"));
    }
    const PoolSet absent = all.where([&](PoolId pool) { return !exported_.has(pool); });
    if (!absent.empty())
      omit(fmt::format("--pool leaves out {}, so no command here sends requests for {} there",
                       names(absent), model_of(all)));
  }

  LaunchScript& script_;
  const Scenario& scenario_;
  const Engine& engine_;
  const std::vector<PoolDesign>& designs_;
  PoolSet exported_;
  bool on_kubernetes_;
};

}  // namespace

int units_to_start(const PoolSettings& pool) {
  const InstanceCount& units = pool.units;
  return units.autoscaler ? units.autoscaler->initial.value_or(units.autoscaler->min)
                          : units.most();
}

std::vector<PoolSet> router_groups(const Scenario& scenario, PoolSet exported) {
  std::vector<PoolSet> groups;
  for (const PoolId id : exported) {
    const PoolSettings& pool = scenario.pools[id];
    PoolSet joined = PoolSet::of(id);
    if (pool.role == Role::prefill) joined = joined | (decode_pools_of(scenario, pool) & exported);
    if (pool.role == Role::colocated) {
      joined = (pools_beside(scenario, id) & exported).where([&](PoolId each) {
        return scenario.pools[each].role == Role::colocated;
      });
    }
    const auto overlaps = [&](PoolSet group) { return !(group & joined).empty(); };
    for (const PoolSet group : groups) {
      if (overlaps(group)) joined = joined | group;
    }
    std::erase_if(groups, overlaps);
    groups.push_back(joined);
  }
  std::ranges::sort(groups, {}, &PoolSet::front);
  return groups;
}

void add_routers(LaunchScript& script, const Scenario& scenario, const Engine& engine,
                 const std::vector<PoolDesign>& designs, PoolSet exported, bool on_kubernetes) {
  RouterWriter(script, scenario, engine, designs, exported, on_kubernetes).write();
}

}  // namespace epsim::launch
