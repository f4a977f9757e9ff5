#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/settings.hpp"
#include "metrics/pool_role.hpp"
#include "metrics/pool_set.hpp"
#include "workload/workload.hpp"

namespace epsim {

/// The requests of its model that a pool is for.
struct Serves {
  std::vector<std::string> classes;  // none for any
  std::optional<int> min_input;
  std::optional<int> max_input;

  bool is_given() const { return !classes.empty() || min_input || max_input; }
};

void declare(Settings& settings, Serves& serves);
/// A list of names, or one by itself; `word` for none.
Value<std::vector<std::string>> names_value(const std::string& word);

/// Which pools may have a request. It goes to those of its model whose `serves` it matches, or else
/// to those that have none, and from a prefill pool to its decode pools by the same rule.
class Routes {
 public:
  struct Entry {
    std::string key;  // in the scenario, for messages
    Role role = Role::colocated;
    std::size_t model = 0;
    Serves serves;
    PoolSet decode_in;  // for a colocated pool, itself
  };

  Routes() = default;
  /// `models` has the name of each model that is served, and `asked_for` turns a Request::model
  /// into its place there.
  Routes(std::vector<Entry> pools, std::vector<std::string> models,
         std::vector<std::size_t> asked_for, const Workload& workload);

  PoolSet all() const { return PoolSet::first(pools_.size()); }
  const std::vector<std::string>& models() const { return models_; }
  std::size_t model_of(PoolId pool) const { return pools_[pool].model; }
  /// Of a Request::model.
  std::size_t model_asked_for(std::uint8_t named) const { return asked_for_[named]; }
  PoolSet pools_of(std::size_t model) const { return of_model_[model]; }
  /// The pools that take prompts, and those that decode.
  PoolSet prefilling() const { return prefilling_; }
  PoolSet decoding() const { return decoding_; }
  /// The pools that decode what `pool` prefills, and those that prefill what it decodes. A pool
  /// that does the job itself is its own answer.
  PoolSet decoders_of(PoolId pool) const { return pools_[pool].decode_in; }
  PoolSet prefillers_of(PoolId pool) const { return prefillers_[pool]; }

  /// False if no request of that class can pass through `pool`.
  bool may_bring(PoolId pool, std::size_t traffic_class) const {
    return of_class_[traffic_class].has(pool);
  }
  /// Every request takes the same way: through one colocated pool, or one pair.
  bool has_one_way() const { return prefilling_.size() == 1 && decoding_.size() == 1; }
  /// Whether some class and length of prompt has no pool, be there such a request or not.
  bool has_gaps() const;

  // These two throw a SettingError if there is no such pool.
  PoolSet prompt_pools(std::size_t model, std::uint16_t traffic_class, std::uint32_t input) const {
    return matching(of_model_[model] & prefilling_, traffic_class, input);
  }
  PoolSet decode_pools(PoolId from, std::uint16_t traffic_class, std::uint32_t input) const {
    return matching(decoders_of(from), traffic_class, input);
  }

 private:
  bool matches(PoolId pool, std::uint16_t traffic_class, std::uint32_t input) const;
  PoolSet matching(PoolSet pools, std::uint16_t traffic_class, std::uint32_t input) const;

  std::vector<Entry> pools_;
  std::vector<std::string> models_;
  std::vector<std::size_t> asked_for_;
  std::vector<std::string> classes_;
  std::vector<PoolSet> of_model_;
  std::vector<PoolSet> of_class_;  // those that serve it, of the models that it asks for
  std::vector<PoolSet> prefillers_;
  PoolSet prefilling_;
  PoolSet decoding_;
  PoolSet choosy_;  // those with a `serves`
};

}  // namespace epsim
