#include "analysis/launch/import.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "analysis/launch/checkpoints.hpp"
#include "analysis/launch/manifests/manifests.hpp"
#include "analysis/launch/manifests/pod_pools.hpp"
#include "config/yaml.hpp"
#include "core/log.hpp"
#include "core/text.hpp"
#include "policy/balancer.hpp"
#include "scenario/deployment.hpp"

namespace epsim::launch {
namespace {

/// Facts in which the commands of one pool may differ.
bool is_about_place(const std::string& name) {
  return name == "port" || name == "node_rank" || name == "headless" || name == "file" ||
         name == "model";
}

void drop_repeats(std::vector<std::string>& list) {
  std::set<std::string> seen;
  std::erase_if(list, [&](const std::string& item) { return !seen.insert(item).second; });
}

class Importer {
 public:
  Importer(Processes all, const std::string& origin, const ImportChoices& choices)
      : all_(std::move(all)),
        engine_(*all_.engine),
        profile_(engine_.profile()),
        choices_(choices) {
    fleet_.keys = {.kind = Node::Kind::map, .where = {origin}};
    fleet_.not_modelled = all_.not_modelled;
    fleet_.no_bearing = all_.no_bearing;
    fleet_.assumptions = all_.assumptions;
  }

  ImportedFleet import() {
    choose_model();
    set("platform", "", {});  // to keep its place
    set("software", engine_.name, {});
    std::vector<Role> roles;
    for (const Role role : all_roles) {
      if (const Process* server = first_of(role)) {
        roles.push_back(role);
        add_pool(role, *server);
      }
    }
    check_roles(roles);
    for (const Process& server : all_.servers) list_unread(server);
    if (all_.router) {
      list_unread(*all_.router);
      list_idle_router_flags();
    }
    for (const std::string& command : all_.other_commands)
      fleet_.not_modelled.push_back("the command " + command);
    try {
      choose_gpu(roles);
    } catch (const InputError&) {
      // The cause may be a flag that was not understood.
      drop_repeats(fleet_.not_modelled);
      if (!fleet_.not_modelled.empty()) log_warning(fleet_.not_modelled_text());
      throw;
    }
    add_what_the_gpu_decides(roles.front());
    for (const Role role : roles)
      note_small_pods(*first_of(role), design_pool(read_scenario(fleet_.keys), role), fleet_);
    for (auto* list : {&fleet_.not_modelled, &fleet_.no_bearing, &fleet_.assumptions})
      drop_repeats(*list);
    return std::move(fleet_);
  }

 private:
  void set(const std::string& key, const std::string& text, const Location& where) {
    set_value(fleet_.keys, key, {.kind = Node::Kind::text, .text = text, .where = where});
  }

  void set_file(const std::string& key, const char* folder, const std::string& name,
                const Location& where) {
    Path path;
    values::builtin_or_file(folder).read({.kind = Node::Kind::text, .text = name, .where = where},
                                         key, path);
    set_value(fleet_.keys, key,
              {.kind = Node::Kind::text,
               .text = name_or_path(path),
               .where = where,
               .is_path = !is_builtin(path)});
  }

  const Process* first_of(Role role) const {
    const auto found =
        std::find_if(all_.servers.begin(), all_.servers.end(),
                     [&](const auto& each) { return each.facts.at("role") == role_name(role); });
    return found == all_.servers.end() ? nullptr : &*found;
  }

  void check_roles(const std::vector<Role>& roles) const {
    if (roles == std::vector{Role::colocated} || roles == std::vector{Role::prefill, Role::decode})
      return;
    throw InputError(
        first_of(roles.back())->where,
        roles.size() == 1 ? fmt::format("there is only a {} server", role_name(roles.front()))
                          : "this server is colocated, and another is not",
        "give a prefill and a decode server, on lines of their own, or colocated ones");
  }

  void choose_model() {
    const Process& server = all_.servers.front();
    std::string name = server.facts.at("model");
    std::optional<ModelChoice> named = identify_checkpoint(name);
    const std::string served = fact(server.facts, "served_name");
    // A URL may hold a password or a signature.
    const std::string shown = name.find("://") == name.npos ? in_quotes(name) : "the model's URL";
    if (!named && !choices_.model && !all_.hints.contains("model") && find_checkpoint(served)) {
      fleet_.assumptions.push_back(
          fmt::format("{} holds {}, going by its served name", shown, in_quotes(served)));
      named = find_checkpoint(name = served);
    }
    std::string model = choices_.model.value_or(fact(all_.hints, "model"));
    std::string weights = choices_.model ? "" : fact(all_.hints, "weights");
    if (model.empty() && !named) {
      throw InputError(
          server.where, shown + " is not a folder, a built-in model or in the Hugging Face cache",
          "add --model with its config.json, or with a built-in model of the same architecture");
    }
    if (model.empty()) {
      model = name_or_path(named->model);
      if (weights.empty() && named->weights) weights = format_of(*named->weights).name;
      if (named->is_weight_only) set("activations", "bf16", server.where);
      // Export would otherwise launch another checkpoint of the same shapes.
      if (checkpoint_for(named->model, named->format()).name != name && !name.starts_with('/') &&
          !name.starts_with('.'))
        set("checkpoint", name, server.where);
    }
    for (const Process& other : all_.servers) {
      if (Path(other.facts.at("model")).filename() != Path(server.facts.at("model")).filename())
        throw InputError(other.where, "this server has another model", "give one deployment");
    }
    set_file("model", model_folder, model, choices_.model ? Location{"--model"} : server.where);
    model_ = load_model(read_scenario(fleet_.keys).model);
    choose_weights(server, weights);
    // A built-in model has the KV scales of NVIDIA's FP8 checkpoint, which those of others lack.
    if (model_.formats.weights == Precision::fp8 && model_.formats.kv_cache() != Precision::bf16 &&
        is_builtin(read_scenario(fleet_.keys).model) && !server.facts.contains("kv_cache") &&
        lower_case(name).find("nvidia") == std::string::npos) {
      set("kv_cache", "bf16", server.where);
      fleet_.assumptions.emplace_back(
          "the checkpoint has no scales for an FP8 KV cache; if it has, set kv_cache to fp8");
    }
  }

  /// `of_checkpoint` is the format that the checkpoint's name or a hint gives, if any.
  void choose_weights(const Process& server, const std::string& of_checkpoint) {
    const std::string own = format_of(model_.formats.weights).name;
    std::string weights = of_checkpoint.empty() ? own : of_checkpoint;
    const std::string asked = fact(server.facts, "weights");
    // No engine widens four bits to FP8, and GPTQ's loader also reads eight.
    const bool only_names_loader =
        (asked == "fp8" && weights.ends_with('4')) || (asked == "int4" && weights == "int8");
    if (asked == "w4afp8") {
      weights = "int4";
    } else if (!asked.empty() && !only_names_loader) {
      weights = asked;
    } else if (asked.empty() && choices_.model) {
      fleet_.assumptions.push_back(
          fmt::format("the weights are {}, as in --model; if not, set weights", own));
    }
    if (weights != own) set("weights", weights, server.where);
    if (asked == "w4afp8") set("activations", "fp8", server.where);
    model_.formats.weights = read_scenario(fleet_.keys).weights.value_or(model_.formats.weights);
  }

  /// Runs `work`, and blames an error in a fact on the flag that stated it.
  template <class Work>
  static auto blaming_flags(const Process& process, const Work& work) {
    try {
      return work();
    } catch (const SettingError& error) {
      const std::string flag = fact(process.stated_by, error.key);
      throw InputError(process.where, (flag.empty() ? error.key : flag) + ": " + error.problem,
                       error.remedy);
    }
  }

  void add_pool(Role role, const Process& server) {
    const std::string pool = role_name(role);
    Facts facts =
        blaming_flags(server, [&] { return instance_facts(engine_, server.facts, model_); });
    const std::vector<const Process*> servers = servers_of(role);
    facts["units"] = server.pods ? "1" : std::to_string(count_units(role, servers, facts));
    Facts usual = default_facts(profile_, model_);
    usual["software.nvlink_all_to_all"] = fmt::to_string(profile_.rules.nvlink_all_to_all);
    const auto origin = [&](const std::string& name) {
      const std::string flag = fact(server.stated_by, name);
      return flag.empty() ? server.where : Location{flag};
    };
    for (PoolKey& key : pool_keys(role, facts, usual, profile_)) {
      attribute_to(key.value, origin(key.fact));
      set_value(fleet_.keys, pool + "." + key.name, key.value);
    }
    if (server.pods) {
      set_value(fleet_.keys, pool + ".units",
                blaming_flags(server, [&] { return units_of_pods(servers, facts, fleet_); }));
    }
    if (facts.at("ep") != "1") share("experts.eplb", facts.at("experts.eplb"), server);
    if (prefills(role)) prefilling_ = facts;
    if (decodes(role) && facts.at("drafter") != "none") {
      fleet_.assumptions.push_back(fmt::format(
          "a draft is accepted with a chance of {}; set {}.mtp.acceptance to what you see",
          MtpSettings{}.acceptance, pool));
    }
    add_balancer(pool);
    if (prefills(role) && facts.at("cache.enabled") == "false")
      set("cache.enabled", "false", origin("cache.enabled"));
    for (const char* key : {"kv_cache", "state_cache"}) {
      if (server.facts.contains(key)) share(key, facts.at(key), server);
    }
    list_idle_flags(role, server, facts);
  }

  /// Sets a key that holds for all pools. Decode comes last, and so prevails.
  void share(const std::string& key, const std::string& value, const Process& server) {
    if (const Node* earlier = fleet_.keys.find(key); earlier != nullptr && earlier->text != value) {
      fleet_.assumptions.push_back(fmt::format(
          "{} is {} in both pools, as in decode, since a scenario has one for both", key, value));
    }
    set(key, value, server.where);
  }

  void add_balancer(const std::string& pool) {
    if (!all_.router) return;
    const Facts& facts = all_.router->facts;
    std::string policy = fact(facts, pool + ".balancer");
    if (policy.empty()) policy = fact(facts, "balancer");
    // With a single instance, the router's default policy makes no difference.
    if (policy.empty() && fleet_.keys.find(pool + ".units")->text == "1") return;
    if (policy.empty() && !all_.assumed_router.empty()) {
      fleet_.assumptions.push_back(
          fmt::format("{} spreads the requests, since no router is given", all_.assumed_router));
    }
    if (policy.empty()) policy = all_.default_balancer;
    const std::string key = pool + ".balancer";
    const auto is_own = [&](const auto& each) { return each.first.starts_with(policy + "."); };
    set(std::ranges::any_of(facts, is_own) ? key + ".policy" : key, policy, all_.router->where);
    for (const auto& each : facts) {
      if (!is_own(each)) continue;
      set(key + each.first.substr(policy.size()), each.second, all_.router->where);
      used_router_facts_.insert(each.first);
    }
  }

  /// The settings of a balancer that no pool has.
  void list_idle_router_flags() {
    for (const auto& [name, flag] : all_.router->stated_by) {
      if (policies_of<Balancer>().contains(name.substr(0, name.find('.'))) &&
          all_.router->facts.contains(name) && !used_router_facts_.contains(name))
        fleet_.no_bearing.push_back(flag);
    }
  }

  std::vector<const Process*> servers_of(Role role) const {
    const auto shared_facts = [](Facts stated) {
      std::erase_if(stated, [](const auto& each) { return is_about_place(each.first); });
      return stated;
    };
    const Process& first = *first_of(role);
    std::vector<const Process*> servers;
    for (const Process& server : all_.servers) {
      if (server.facts.at("role") != role_name(role)) continue;
      if (shared_facts(server.facts) != shared_facts(first.facts)) {
        throw InputError(
            server.where,
            fmt::format("this {} server differs from the one on line {}{}", role_name(role),
                        first.where.line,
                        first.where.file == server.where.file ? "" : " of " + first.where.file),
            "keep one of them, since a pool's instances are equal");
      }
      servers.push_back(&server);
    }
    return servers;
  }

  /// Counts a pool's instances from the router's list of addresses, or else from the commands that
  /// each start an instance's first node.
  std::int64_t count_units(Role role, const std::vector<const Process*>& servers,
                           const Facts& facts) const {
    const Process& first = *servers.front();
    auto units = static_cast<int>(
        std::ranges::count_if(servers, [](const Process* each) { return leads_instance(*each); }));
    const std::string pool = role_name(role);
    if (all_.router) {
      const std::string urls = fact(all_.router->facts, pool + ".urls");
      if (!urls.empty()) units = static_cast<int>(split(urls, ' ').size());
      units = blaming_flags(*all_.router,
                            [&] { return count_of(all_.router->facts, pool + ".units", units); });
    }
    return blaming_flags(first, [&] {
      return std::int64_t{count_of(all_.hints, pool + ".units", std::max(1, units))} *
             count_of(facts, "replicas");
    });
  }

  /// Lists the flags that were understood, and yet did not reach the scenario.
  void list_idle_flags(Role role, const Process& server, const Facts& facts) {
    for (const auto& [name, flag] : server.stated_by) {
      const std::string& stated = server.facts.at(name);
      if (!bears_on(role, name, facts, profile_.rules)) {
        fleet_.not_modelled.push_back(fmt::format("{} in a {} pool", flag, role_name(role)));
      } else if (fact(facts, name) != stated && name != "tp" && name != "drafter") {
        fleet_.not_modelled.push_back(
            fmt::format("{} (it is not simulated with these other flags)", flag));
      }
    }
  }

  void list_unread(const Process& process) {
    const auto append = [](std::vector<std::string>& to, const std::vector<std::string>& more) {
      to.insert(to.end(), more.begin(), more.end());
    };
    append(fleet_.not_modelled, process.not_modelled);
    append(fleet_.no_bearing, process.no_bearing);
    for (const std::string& word : process.loose_words)
      fleet_.not_modelled.push_back("the word " + in_quotes(word));
  }

  /// The settings that count in a node's GPUs, or in a GPU's memory.
  void add_what_the_gpu_decides(Role role) {
    const PoolDesign design = design_pool(read_scenario(fleet_.keys), role);
    const Location& where = first_of(role)->where;
    const Bytes host = Bytes{number_of(prefilling_, "host_cache")} +
                       number_of(prefilling_, "host_cache_ratio") * design.memory.kv_capacity;
    if (host > Bytes{}) {
      set("cache.host.capacity",
          fmt::format("{:.5g}GB", design.gpu.gpus_per_node * host / gigabyte), where);
    }
    // A prefill pool always cuts prompts, so one that could not is given the limit that follows.
    const RankLimits& limits = design.limits;
    if (role == Role::prefill && fact(prefilling_, "batching.chunked") == "false" &&
        limits.token_budget < limits.max_model_len)
      set("prefill.max_model_len", std::to_string(limits.token_budget), where);
    check_designs();
  }

  void check_designs() const {
    const Scenario scenario = read_scenario(fleet_.keys);
    for (const PoolSettings& pool : scenario.pools) design_pool(scenario, pool.role);
  }

  /// Launch commands do not name their GPU. Unless --gpu, a pod or a hint does, assume the first of
  /// a few common ones that the fleet fits on.
  void choose_gpu(const std::vector<Role>& roles) {
    const Location where = choices_.gpu ? Location{"--gpu"} : fleet_.keys.where;
    for (const Role role : roles) {
      std::optional<std::string> gpu;
      for (const Process& server : all_.servers) {
        if (choices_.gpu || server.facts.at("role") != role_name(role)) continue;
        const std::optional<std::string> own = gpu_of_pods(server, fleet_);
        if (gpu && own && own != gpu) {
          throw InputError(
              server.where,
              fmt::format("these pods are on {}, and others of their pool on {}", *own, *gpu),
              "import each kind by itself, or name one for all with --gpu");
        }
        if (own) gpu = own;
      }
      if (!gpu) continue;
      const bool is_first = role == roles.front() || !all_.hints.contains("platform");
      if (is_first || *gpu != all_.hints["platform"])
        all_.hints[is_first ? "platform" : fmt::format("{}.gpu", role_name(role))] = *gpu;
    }
    if (const std::string given = choices_.gpu.value_or(fact(all_.hints, "platform"));
        !given.empty()) {
      set_file("platform", gpu_folder, given, where);
      for (const Role role : roles) {
        const std::string key = fmt::format("{}.gpu", role_name(role));
        if (!choices_.gpu && all_.hints.contains(key))
          set_file(key, gpu_folder, all_.hints.at(key), where);
      }
      return check_designs();
    }
    std::vector<std::string> gpus = {"h200", "b200", "b300"};
    if (model_.formats.weights == Precision::nvfp4) gpus.erase(gpus.begin());
    for (const std::string& gpu : gpus) {
      try {
        set("platform", gpu, where);
        check_designs();
        return fleet_.assumptions.push_back(fmt::format(
            "the GPUs are {}, which the commands do not say; name yours with --gpu", gpu));
      } catch (const InputError&) {
        if (gpu == gpus.back()) throw;
      }
    }
  }

  Processes all_;
  const Engine& engine_;
  Software profile_;
  const ImportChoices& choices_;
  Model model_;
  Facts prefilling_;  // of the pool that prefills
  std::set<std::string> used_router_facts_;
  ImportedFleet fleet_;
};

}  // namespace

ImportedFleet import_files(const std::vector<LaunchFile>& files, const ImportChoices& choices) {
  Processes all;
  std::vector<LaunchFile> manifests;
  for (const LaunchFile& file : files) {
    if (is_manifest(file.text)) {
      manifests.push_back(file);
      continue;
    }
    const ShellScript script = read_shell(file.text, {file.origin, 1});
    for (const std::string& comment : script.comments) add_hints(all.hints, comment, file.origin);
    add_processes(all, script);
  }
  if (!manifests.empty()) add_manifests(all, manifests);
  settle_processes(all, files.front().origin);
  return Importer(std::move(all), files.front().origin, choices).import();
}

ImportedFleet import_commands(const std::string& text, const std::string& origin,
                              const ImportChoices& choices) {
  return import_files({{origin, text}}, choices);
}

}  // namespace epsim::launch
