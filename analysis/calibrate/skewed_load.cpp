#include "analysis/calibrate/skewed_load.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numeric>
#include <vector>

#include "core/random.hpp"

namespace epsim {
namespace {

/// Each expert's weight is log-uniform between the benchmark's bounds. Rounding is made good by
/// giving rows to the lightest experts, or taking them from the lightest that have any.
std::vector<long> draw_counts(int tokens, int experts, int top_k, Random& random) {
  const long copies = static_cast<long>(tokens) * top_k;
  const double low = copies > experts ? 1 : 0.01;
  const double high = copies > experts ? 0.8 * tokens : 2;
  std::vector<double> weights(experts);
  for (double& weight : weights) weight = low * std::pow(high / low, random.uniform());
  const double scale = static_cast<double>(copies) / std::reduce(weights.begin(), weights.end());
  std::vector<long> counts(experts);
  std::vector<std::pair<double, int>> lightest;
  for (int expert = 0; expert < experts; ++expert) {
    counts[expert] = std::min<long>(tokens, std::lround(weights[expert] * scale));
    lightest.emplace_back(static_cast<double>(counts[expert]) + random.uniform(), expert);
  }
  std::ranges::sort(lightest);
  const long missing = copies - std::reduce(counts.begin(), counts.end());
  for (long turn = 0; turn < std::abs(missing); ++turn) {
    long& count = counts[lightest[turn % experts].second];
    (missing < 0 && count == 0 ? *std::ranges::max_element(counts) : count) += missing > 0 ? 1 : -1;
  }
  return counts;
}

RankLoad mean_of_draws(int tokens, int experts, int top_k, int ep) {
  constexpr int draws = 24;
  Random random(tokens, "skewed load");
  const int held = experts / ep;
  RankLoad mean;
  for (int draw = 0; draw < draws; ++draw) {
    const std::vector<long> counts = draw_counts(tokens, experts, top_k, random);
    RankLoad busiest;
    for (int rank = 0; rank < ep; ++rank) {
      RankLoad load;
      for (int expert = rank * held; expert < (rank + 1) * held; ++expert) {
        load.rows += static_cast<double>(counts[expert]);
        load.active += counts[expert] > 0 ? 1 : 0;
      }
      if (load.rows > busiest.rows) busiest = load;
    }
    mean.rows += busiest.rows / draws;
    mean.active += busiest.active / draws;
  }
  return mean;
}

}  // namespace

// Every GPU, engine and format repeats the same few shapes.
RankLoad skewed_load(int tokens, int experts, int top_k, int ep) {
  static std::map<std::array<int, 4>, RankLoad> known;
  const auto [entry, is_new] = known.try_emplace({tokens, experts, top_k, ep});
  if (is_new) entry->second = mean_of_draws(tokens, experts, top_k, ep);
  return entry->second;
}

}  // namespace epsim
