#include "scenario/pool_list.hpp"

#include <fmt/format.h>

#include "config/values.hpp"
#include "core/text.hpp"

namespace epsim {
namespace {

using PoolList = std::vector<PoolSettings>;

constexpr std::size_t longest_pool_name = 48;

auto is_written_as(Role role) {
  return [role](const PoolSettings& pool) { return !pool.is_named() && pool.role == role; };
}

PoolSettings named_pool(const std::string& name, Role role) {
  PoolSettings pool{default_instance(role)};
  pool.given_name = name;
  return pool;
}

// A name is part of keys, of columns and of the names of files that `export` writes.
void check_pool_name(const Node& entry, const PoolList& earlier) {
  const std::string& name = entry.key;
  const auto is_allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_';
  };
  if (name.empty() || name.size() > longest_pool_name || !std::ranges::all_of(name, is_allowed) ||
      name[0] == '-') {
    throw InputError(entry.where, in_quotes(name) + " cannot name a pool",
                     fmt::format("use up to {} letters, digits, '-' and '_'", longest_pool_name));
  }
  for (const PoolSettings& other : earlier) {
    if (lower_case(other.given_name) == lower_case(name))
      throw InputError(entry.where, "two pools are named " + in_quotes(name), "rename one");
  }
}

void read_named_pools(const Node& node, const std::string& key, PoolList& pools) {
  if (node.kind == Node::Kind::empty || values::is_word(node, "none")) return;
  if (node.kind != Node::Kind::map) {
    throw InputError(node.where, key + " must hold each pool under its name",
                     "write {chat: {model: llama-3.3-70b, gpus: 4, units: 2}}");
  }
  std::size_t count = 0;
  for (const Node& entry : node.children) {
    if (values::is_word(entry, "none")) continue;
    if (++count > max_pools)
      throw InputError(entry.where, fmt::format("there are over {} pools", max_pools),
                       "simulate them in parts");
    check_pool_name(entry, pools);
    const std::string own_key = key + "." + entry.key;
    Role role = Role::colocated;  // read first, since the other keys and their defaults follow it
    if (const Node* stated = entry.find("role"))
      role_value().read(*stated, own_key + ".role", role);
    values::record<PoolSettings>().read(entry, own_key,
                                        pools.emplace_back(named_pool(entry.key, role)));
  }
}

/// The keys of every role. Those that the short forms have too are in the reference already.
SettingInfo describe_named_pool() {
  SettingInfo all = describe_settings(named_pool(any_name, Role::colocated));
  all.key = any_name;
  all.help = "A pool. It also takes the keys of `colocated`, `prefill` or `decode`, by its role.";
  for (const Role role : all_roles) {
    const SettingInfo short_form = describe_settings(PoolSettings{default_instance(role)});
    for (const SettingInfo& setting : describe_settings(named_pool(any_name, role)).children) {
      auto known = std::ranges::find(all.children, setting.key, &SettingInfo::key);
      if (known == all.children.end()) known = all.children.insert(known, setting);
      known->is_listed_elsewhere =
          std::ranges::count(short_form.children, setting.key, &SettingInfo::key) > 0;
      for (const std::string& word : setting.words) {
        if (std::ranges::count(known->words, word) == 0) known->words.push_back(word);
      }
    }
  }
  return all;
}

void settle_short_forms(Scenario& scenario) {
  PoolList& pools = scenario.pools;
  const bool is_colocated = std::ranges::any_of(pools, is_written_as(Role::colocated));
  for (const Role role : {Role::prefill, Role::decode}) {
    const char* const key = role_name(role);
    const bool exists = std::ranges::any_of(pools, is_written_as(role));
    if (is_colocated && exists && scenario.source.find(key) != nullptr) {
      throw InputError(scenario.source.locate(key),
                       fmt::format("{} cannot stand beside colocated, whose instances both prefill "
                                   "and decode",
                                   key),
                       "keep either colocated or the other two; to drop those of a base, write "
                       "`prefill: none` and `decode: none`");
    }
    if (!is_colocated && !exists) {
      throw InputError(
          scenario.source.locate(key), fmt::format("no pool does the {}", key),
          fmt::format("give {} a pool, or add `colocated: {{}}` for one that does both", key));
    }
  }
  if (is_colocated) std::erase_if(pools, std::not_fn(is_written_as(Role::colocated)));
}

void drop_short_forms(Scenario& scenario) {
  for (const PoolSettings& pool : scenario.pools) {
    if (pool.is_named() || scenario.source.find(pool.key()) == nullptr) continue;
    throw SettingError(
        pool.key(), "it cannot stand beside `pools`",
        fmt::format("move it there with `role: {0}`; to drop that of a base, write `{0}: none`",
                    pool.key()));
  }
  std::erase_if(scenario.pools, std::not_fn(&PoolSettings::is_named));
}

/// Among pools that name their own, one that names none must not be given a default unasked.
void require_beside_others(const Scenario& scenario, std::optional<Path> PoolSettings::*own,
                           const char* key, const char* scenario_key) {
  const auto states = [&](const PoolSettings& pool) { return (pool.*own).has_value(); };
  const auto silent = std::ranges::find_if_not(scenario.pools, states);
  if (silent == scenario.pools.end() || std::ranges::none_of(scenario.pools, states) ||
      scenario.source.find(scenario_key) != nullptr)
    return;
  throw SettingError(silent->key(), fmt::format("it has no `{}`, though other pools do", key),
                     fmt::format("give it one, or give the scenario a `{}`", scenario_key));
}

void check_named_pool(const Scenario& scenario, const PoolSettings& pool) {
  if (pool.serves.max_input && pool.serves.min_input > pool.serves.max_input)
    throw SettingError(pool.key("serves"), "min_input is above max_input", "swap them");
  const std::string model = model_name(scenario, pool);
  if (model.empty() || model != trimmed(model) ||
      std::ranges::any_of(model, [](unsigned char c) { return c < ' '; }))
    throw SettingError(pool.key("served_name"), in_quotes(model) + " cannot name a model",
                       "give a short name");
  const PoolSettings& first = scenario.pools[pools_of_model(scenario, model).front()];
  if (!pool.served_name && !first.served_name &&
      model_file(scenario, pool) != model_file(scenario, first)) {
    throw SettingError(
        pool.key("model"),
        fmt::format("it is another file than that of {}, with the same name", first.key()),
        "give each a `served_name`: the same one if they are one model to its users");
  }
  if (pool.role != Role::decode) return;
  const auto feeds_it = [&](const PoolSettings& other) {
    return other.role == Role::prefill &&
           decode_pools_of(scenario, other).has(*scenario.find_pool(pool.name()));
  };
  if (std::ranges::none_of(scenario.pools, feeds_it)) {
    throw SettingError(
        pool.key(), "no prefill pool hands it requests",
        fmt::format("add one for {} with `decode_in: [{}]`, or make this one colocated",
                    in_quotes(model), pool.name()));
  }
}

void settle_named_pools(Scenario& scenario) {
  drop_short_forms(scenario);
  std::stable_partition(scenario.pools.begin(), scenario.pools.end(),
                        [](const PoolSettings& pool) { return prefills(pool.role); });
  require_beside_others(scenario, &PoolSettings::model, "model", "model");
  require_beside_others(scenario, &PoolSettings::gpu, "gpu", "platform");
  for (PoolSettings& pool : scenario.pools) {
    if (pool.role == Role::prefill) decode_pools_of(scenario, pool);
    check_named_pool(scenario, pool);
    if (!pool.experts) continue;
    // Only now is the scenario's own known, which a pool's keys are laid over.
    values::record<ExpertSettings>().read(*scenario.source.find(pool.key("experts")),
                                          pool.key("experts"),
                                          pool.experts.emplace(scenario.experts));
  }
  scenario.has_several_models = model_names(scenario).size() > 1;
  scenario.workload.reading.looks_for_model = std::ranges::any_of(
      scenario.pools, [](const PoolSettings& pool) { return pool.model || pool.served_name; });
}

}  // namespace

Value<PoolList> pool_value(Role role) {
  const auto kind = values::or_word("none", values::record<PoolSettings>());
  return {[=](const Node& node, const std::string& key, PoolList& pools) {
            std::optional<PoolSettings> pool = PoolSettings{default_instance(role)};
            kind.read(node, key, pool);
            std::erase_if(pools, is_written_as(role));
            if (pool) pools.insert(role == Role::prefill ? pools.begin() : pools.end(), *pool);
          },
          [=](const PoolList& pools) {
            const auto pool = std::ranges::find_if(pools, is_written_as(role));
            return kind.show(pool != pools.end() ? std::optional(*pool) : std::nullopt);
          },
          [=](const PoolList& /*pools*/) {
            return kind.describe(PoolSettings{default_instance(role)});
          }};
}

Value<PoolList> named_pools_value() {
  return {read_named_pools,
          [](const PoolList& pools) {
            if (!pools.front().is_named()) return Node{.kind = Node::Kind::text, .text = "none"};
            Node map{.kind = Node::Kind::map};
            for (const PoolSettings& pool : pools)
              map.children.emplace_back(show_settings(pool)).key = pool.name();
            return map;
          },
          [](const PoolList& /*pools*/) {
            SettingInfo pool = describe_named_pool();
            pool.words = {"none"};
            return SettingInfo{.accepts = "pools by name, or none",
                               .json_types = {"object"},
                               .words = {"none"},
                               .children = {pool}};
          }};
}

void check_pool_exists(const Node& source, const std::string& key, const Location& where) {
  const std::vector<std::string> path = split(key, '.');
  if (path.size() < 3 || path[0] != "pools" || source.find("pools." + path[1]) != nullptr) return;
  std::vector<std::string> known;
  if (const Node* pools = source.find("pools")) {
    for (const Node& pool : pools->children) known.push_back(pool.key);
  }
  throw InputError(where, "there is no pool " + in_quotes(path[1]),
                   fmt::format("{} (a new one is given whole, as in 'pools.{}={{gpus: 8}}')",
                               known.empty() ? "use a key of colocated, prefill or decode"
                                             : suggest(path[1], known),
                               path[1]));
}

void settle_pools(Scenario& scenario) {
  if (std::ranges::none_of(scenario.pools, &PoolSettings::is_named))
    return settle_short_forms(scenario);
  locating(scenario.source, [&] { settle_named_pools(scenario); });
}

const Path& model_file(const Scenario& scenario, const PoolSettings& pool) {
  return pool.model ? *pool.model : scenario.model;
}

std::string name_in_path(Path file) {
  if (file.has_parent_path() && (file.filename() == "config.json" || !file.has_filename()))
    file = file.parent_path();
  const std::string type = lower_case(file.extension().string());
  return (type == ".yaml" || type == ".yml" || type == ".json" ? file.stem() : file.filename())
      .string();
}

std::string model_name(const Scenario& scenario, const PoolSettings& pool) {
  return pool.served_name ? *pool.served_name : name_in_path(model_file(scenario, pool));
}

PoolSet pools_of_model(const Scenario& scenario, const std::string& name) {
  return PoolSet::first(scenario.pools.size()).where([&](PoolId pool) {
    return lower_case(model_name(scenario, scenario.pools[pool])) == lower_case(name);
  });
}

std::vector<std::string> model_names(const Scenario& scenario) {
  std::vector<std::string> names;
  for (const PoolId pool : PoolSet::first(scenario.pools.size())) {
    std::string name = model_name(scenario, scenario.pools[pool]);
    if (pools_of_model(scenario, name).front() == pool) names.push_back(std::move(name));
  }
  return names;
}

PoolSet decode_pools_of(const Scenario& scenario, const PoolSettings& pool) {
  const std::string model = model_name(scenario, pool);
  const PoolSet able = pools_of_model(scenario, model).where([&](PoolId each) {
    return scenario.pools[each].role == Role::decode;
  });
  PoolSet named;
  for (const std::string& name : pool.decode_in) {
    const std::optional<PoolId> found = scenario.find_pool(name);
    if (!found)
      throw SettingError(pool.key("decode_in"), "there is no pool " + in_quotes(name),
                         suggest(name, scenario.pool_names()));
    if (!able.has(*found)) {
      throw SettingError(
          pool.key("decode_in"),
          fmt::format("{} is not a decode pool of {}", in_quotes(name), in_quotes(model)),
          "name pools with `role: decode` and the same model");
    }
    named.add(*found);
  }
  if (able.empty()) {
    throw SettingError(pool.key(), "no pool decodes what it prefills",
                       fmt::format("add one with `role: decode` for {}, or make this one colocated",
                                   in_quotes(model)));
  }
  return named.empty() ? able : named;
}

}  // namespace epsim
