#include "policy/front_balancer.hpp"

namespace epsim {

void FrontBalancer::declare_settings(Settings& settings) {
  settings.add("rank_balancer", rank_balancer_,
               values::one_of({"cache_aware", "least_loaded", "round_robin", "session"}),
               "How requests are spread over an instance's ranks. By default `dynamo_kv` has "
               "cache_aware, `sglang_cache_aware` round_robin, and the others least_loaded.");
}

void FrontBalancer::observe(std::span<const Work> loads) {
  while (places_.size() < loads.size()) {
    places_.push_back(-1);
    openness_changed(places_.size() - 1);
  }
  for (std::size_t target = 0; target < loads.size(); ++target) update(target, loads[target]);
}

void FrontBalancer::update(std::size_t target, Work load) {
  if ((load.size < closed_target.size) == is_open(target)) return;
  int& place = places_[target];
  if (place < 0) {
    place = static_cast<int>(open_.size());
    open_.push_back(static_cast<std::uint32_t>(target));
  } else {
    open_[place] = open_.back();
    places_[open_.back()] = place;
    open_.pop_back();
    place = -1;
  }
  openness_changed(target);
}

}  // namespace epsim
