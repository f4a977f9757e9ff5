#include "router/routes.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "config/values.hpp"
#include "core/text.hpp"

namespace epsim {

Value<std::vector<std::string>> names_value(const std::string& word) {
  using Names = std::vector<std::string>;
  const Value<Names> list = values::list_of(values::text());
  return {[=](const Node& node, const std::string& key, Names& names) {
            names.clear();
            if (values::is_word(node, word)) return;
            if (node.kind == Node::Kind::list) return list.read(node, key, names);
            values::text().read(node, key, names.emplace_back());
          },
          [=](const Names& names) {
            return names.empty() ? Node{.kind = Node::Kind::text, .text = word} : list.show(names);
          },
          [=](const Names& names) {
            SettingInfo info = list.describe(names);
            info.accepts = "a name, a list of them, or " + word;
            info.json_types.emplace_back("string");
            return info;
          }};
}

void declare(Settings& settings, Serves& serves) {
  const auto length = values::or_word("none", values::integer(1, max_request_tokens));
  settings.add("class", serves.classes, names_value("any"), "The classes of traffic.");
  settings.add("min_input", serves.min_input, length, "The shortest prompt, in tokens.");
  settings.add("max_input", serves.max_input, length, "The longest prompt, in tokens.");
}

Routes::Routes(std::vector<Entry> pools, std::vector<std::string> models,
               std::vector<std::size_t> asked_for, const Workload& workload)
    : pools_(std::move(pools)),
      models_(std::move(models)),
      asked_for_(std::move(asked_for)),
      classes_(workload.classes),
      of_model_(models_.size()),
      of_class_(classes_.size()),
      prefillers_(pools_.size()) {
  for (const PoolId id : all()) {
    Entry& pool = pools_[id];
    of_model_[pool.model].add(id);
    if (pool.serves.is_given()) choosy_.add(id);
    const std::vector<std::string>& wanted = pool.serves.classes;
    for (const std::string& name : wanted) {
      if (std::ranges::count(classes_, name) > 0) continue;
      throw SettingError(pool.key + ".serves.class", "the workload has no class " + in_quotes(name),
                         suggest(name, classes_));
    }
    for (std::size_t index = 0; index < classes_.size(); ++index) {
      if (!wanted.empty() && std::ranges::count(wanted, classes_[index]) == 0) continue;
      for (std::size_t named = 0; named < asked_for_.size(); ++named) {
        if (asked_for_[named] == pool.model && workload.may_ask(index, named))
          of_class_[index].add(id);
      }
    }
    if (decodes(pool.role)) {
      decoding_.add(id);
      pool.decode_in = PoolSet::of(id);
    }
    if (!prefills(pool.role)) continue;
    prefilling_.add(id);
    for (const PoolId decoder : pool.decode_in | PoolSet::of(id)) prefillers_[decoder].add(id);
  }
}

bool Routes::has_gaps() const {
  const auto are_all_choosy = [&](PoolSet pools) { return (pools & choosy_) == pools; };
  return std::ranges::any_of(of_model_,
                             [&](PoolSet pools) { return are_all_choosy(pools & prefilling_); }) ||
         std::ranges::any_of(pools_, [&](const Entry& pool) {
           return pool.role == Role::prefill && are_all_choosy(pool.decode_in);
         });
}

bool Routes::matches(PoolId pool, std::uint16_t traffic_class, std::uint32_t input) const {
  const Serves& serves = pools_[pool].serves;
  const auto tokens = static_cast<int>(input);
  return of_class_[traffic_class].has(pool) && tokens >= serves.min_input.value_or(tokens) &&
         tokens <= serves.max_input.value_or(tokens);
}

PoolSet Routes::matching(PoolSet pools, std::uint16_t traffic_class, std::uint32_t input) const {
  if ((pools & choosy_).empty()) return pools;
  const PoolSet matched =
      (pools & choosy_).where([&](PoolId pool) { return matches(pool, traffic_class, input); });
  if (!matched.empty()) return matched;
  const PoolSet others = pools.where([&](PoolId pool) { return !choosy_.has(pool); });
  if (!others.empty()) return others;
  const Entry& first = pools_[pools.front()];
  throw SettingError(
      first.key + ".serves",
      fmt::format("no pool {} a request for {} of the class {} with a prompt of {} tokens",
                  prefills(first.role) ? "serves" : "decodes", in_quotes(models_[first.model]),
                  in_quotes(classes_[traffic_class]), with_commas(input)),
      "widen `serves`, or give the model a pool without one, which takes all the rest");
}

}  // namespace epsim
