#include "step/imbalance_bands.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace epsim {
namespace {

/// Moves `mean` towards `sample` by `weight`.
void blend(std::vector<double>& mean, const std::vector<double>& sample, double weight) {
  mean.resize(sample.size());
  for (std::size_t i = 0; i < mean.size(); ++i) mean[i] += weight * (sample[i] - mean[i]);
}

/// Each slot's share of its GPU's copies, largest first.
std::vector<double> slot_mix_of(const ExpertRouting& routing, int layer, int gpu) {
  const auto first = routing.layers[layer].slot_shares.begin() + gpu * routing.slots_per_gpu;
  std::vector<double> mix(first, first + routing.slots_per_gpu);
  std::sort(mix.begin(), mix.end(), std::greater<>());
  const double total = std::accumulate(mix.begin(), mix.end(), 0.0);
  for (double& share : mix) share = total > 0 ? share / total : 1.0 / routing.slots_per_gpu;
  return mix;
}

/// The tiles beyond its first that an expert is expected to fill, when its rows vary by
/// `deviation`.
double further_tiles(double rows, double deviation, double tile_rows) {
  if (deviation > tile_rows / 2) return (rows - 0.5) / tile_rows - 0.5;
  const double certain = std::floor(std::max(0.0, rows - 4 * deviation) / tile_rows);
  double tiles = certain;
  for (int next = 1; (certain + next) * tile_rows < rows + 4 * deviation; ++next) {
    tiles +=
        std::erfc(((certain + next) * tile_rows + 0.5 - rows) / (deviation * std::numbers::sqrt2)) /
        2;
  }
  return tiles;
}

/// The expected maximum over the GPUs of the experts that get any of `copies`.
double most_active(const std::vector<double>& slot_shares, std::size_t slots, double copies) {
  std::vector<double> none_above(slots, 1);
  for (std::size_t first = 0; first < slot_shares.size(); first += slots) {
    std::vector<double> chances(slots + 1);  // that exactly so many of this GPU's get any
    chances[0] = 1;
    for (std::size_t slot = 0; slot < slots; ++slot) {
      const double idle = std::exp(-copies * slot_shares[first + slot]);
      for (std::size_t count = slot + 1; count > 0; --count)
        chances[count] = idle * chances[count] + (1 - idle) * chances[count - 1];
      chances[0] *= idle;
    }
    double at_most = 0;
    for (std::size_t count = 0; count < slots; ++count)
      none_above[count] *= at_most += chances[count];
  }
  return static_cast<double>(slots) - std::accumulate(none_above.begin(), none_above.end(), 0.0);
}

std::vector<int> layers_by_imbalance(const ExpertRouting& routing) {
  std::vector<double> peaks;
  for (int layer = 0; layer < std::ssize(routing.layers); ++layer) {
    const std::vector<double> shares = routing.gpu_shares(layer);
    peaks.push_back(*std::max_element(shares.begin(), shares.end()));
  }
  std::vector<int> order(peaks.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return peaks[a] < peaks[b]; });
  return order;
}

}  // namespace

ImbalanceBands::ImbalanceBands(const InstanceDesign& design, TokenMovement movement,
                               const InstanceFabric& fabric, const ExpertRouting& routing,
                               const ImbalanceBands* earlier)
    : noisy_(routing.noisy),
      is_short_lived_(earlier != nullptr),
      copies_per_token_(static_cast<double>(design.layout.stage_gpus()) *
                        routing.experts.per_token),
      ep_(design.layout.ep),
      tile_rows_(design.gpu.tile_rows),
      link_loads_(earlier != nullptr ? earlier->link_loads_ : nullptr) {
  const std::vector<int> order = layers_by_imbalance(routing);
  const int layers = static_cast<int>(order.size());
  std::array<int, band_count> counts{};
  std::vector<Member> members;
  bands_[0].weight = 1;
  for (int position = 0; position < layers; ++position) {
    const int index = position * band_count / layers;
    const Member& member = members.emplace_back(
        Member{order[position], index, 1.0 / ++counts[index], 1.0 / (position + 1)});
    Band& band = bands_[index];
    band.weight = static_cast<double>(counts[index]) / layers;
    const std::vector<double> shares = routing.gpu_shares(member.layer);
    const auto busiest =
        static_cast<int>(std::max_element(shares.begin(), shares.end()) - shares.begin());
    band.gpu_shares.blend(PeakProfile(shares), member.in_band);
    blend(band.slot_mix, slot_mix_of(routing, member.layer, busiest), member.in_band);
    const bool is_middle = position == (2 * index + 1) * layers / (2 * band_count);
    if (!design.layout.all_to_all && noisy_ && (is_middle || band.slot_shares.empty()))
      band.slot_shares = routing.layers[member.layer].slot_shares;
    blend(mean_slot_mix_, slot_mix_of(routing, member.layer, member.layer % ep_), member.in_all);
  }
  if (design.layout.all_to_all) add_links(design, movement, fabric, routing, members);
  for (int index = 1; index < band_count; ++index) {
    if (counts[index] > 0) continue;  // a model of very few MoE layers
    bands_[index] = bands_[0];
    bands_[index].weight = 0;
  }
}

void ImbalanceBands::add_links(const InstanceDesign& design, TokenMovement movement,
                               const InstanceFabric& fabric, const ExpertRouting& routing,
                               const std::vector<Member>& members) {
  if (!link_loads_) {
    link_loads_ = std::make_shared<std::array<LinkLoads, 2>>(
        std::array{LinkLoads(fabric, collective_of(design, movement, StageKind::dispatch)),
                   LinkLoads(fabric, collective_of(design, movement, StageKind::combine))});
  }
  const std::array<LinkLoads, 2>& loads = *link_loads_;
  const bool normal_mode = movement == TokenMovement::normal;
  std::vector<std::vector<double>> targets;
  std::vector<double> mean_targets;
  for (const Member& member : members) {
    targets.push_back(copies_per_token(routing, member.layer, normal_mode, fabric.gpus_per_domain));
    blend(mean_targets, targets.back(), member.in_all);
  }
  for (std::size_t way = 0; way < loads.size(); ++way) {
    std::vector<std::vector<double>> copies = loads[way].copies_by_layer(targets);
    for (std::size_t index = 0; index < members.size(); ++index) {
      const Member& member = members[index];
      // A token has at most one copy for a node, so counts vary less the likelier that is.
      const double variance = normal_mode ? std::max(0.01, 1 - targets[index].back()) : 1;
      std::vector<double>& times = copies[index];
      for (int link = 0; link < std::ssize(times); ++link)
        times[link] *= loads[way].time_per_copy(link).value;
      const int top =
          static_cast<int>(std::max_element(times.begin(), times.end()) - times.begin());
      LinkPeak& peak = bands_[member.band].links[way];
      peak.copies += member.in_band *
                     (times[top] / loads[way].time_per_copy(top).value / variance - peak.copies);
      peak.seconds.blend(PeakProfile(std::move(times)), member.in_band);
    }
    rates_[way] = loads[way].rates(fabric, mean_targets, design.software.slowdown);
  }
}

ExpertWork ImbalanceBands::spread(double copies, const std::vector<double>& slot_mix) const {
  ExpertWork work{.rows = copies};
  if (copies <= 0) return work;
  if (!noisy_) {
    work.active = std::min(std::ceil(copies * (1 - 1e-6)), static_cast<double>(slot_mix.size()));
    work.padded = work.active * in_whole_tiles(copies / work.active - 1e-9, tile_rows_);
    return work;
  }
  // The slots are in order of their shares, so where there are many, a few neighbours count as one.
  constexpr std::size_t most_terms = 48;
  const std::size_t together = (slot_mix.size() + most_terms - 1) / most_terms;
  for (std::size_t first = 0; first < slot_mix.size(); first += together) {
    const auto some =
        std::span(slot_mix).subspan(first, std::min(together, slot_mix.size() - first));
    const auto slots = static_cast<double>(some.size());
    const double share = std::accumulate(some.begin(), some.end(), 0.0) / slots;
    const double rows = copies * share;
    const double active = copies < 1 ? rows : 1 - std::pow(std::max(0.0, 1 - share), copies);
    work.active += slots * active;
    work.padded += slots * tile_rows_ * (active + further_tiles(rows, std::sqrt(rows), tile_rows_));
  }
  return work;
}

double ImbalanceBands::noise_factor(const PeakProfile& loads, double top_count) const {
  if (!noisy_) return 1;
  return is_short_lived_ ? loads.interpolated_noise_factor(top_count)
                         : loads.noise_factor(top_count);
}

ExpertWork ImbalanceBands::busiest_gpu(int band, double tokens, int microbatches) const {
  if (ep_ == 1) return spread(tokens * copies_per_token_, bands_[band].slot_mix);
  const PeakProfile& shares = bands_[band].gpu_shares;
  const double copies = tokens * copies_per_token_ * shares.top();
  const std::vector<double>& slot_mix = bands_[band].slot_mix;
  ExpertWork work = spread(copies * noise_factor(shares, microbatches * copies), slot_mix);
  // A small batch waits for the GPU that reads the most experts' weights, which is seldom the one
  // with the most copies. The all-to-all's fits were made without this term, and so go without it.
  const std::vector<double>& slots = bands_[band].slot_shares;
  if (!slots.empty() && work.active < 0.999 * static_cast<double>(slot_mix.size())) {
    const double active = most_active(slots, slot_mix.size(), tokens * copies_per_token_);
    const double more = std::max(0.0, std::min(active, work.rows) - work.active);
    work.active += more;
    work.padded += more * tile_rows_;
  }
  return work;
}

ExpertWork ImbalanceBands::busiest_gpu(double tokens) const {
  ExpertWork mean;
  for (int band = 0; band < band_count; ++band) {
    const ExpertWork work = busiest_gpu(band, tokens);
    mean.rows += weight(band) * work.rows;
    mean.padded += weight(band) * work.padded;
    mean.active += weight(band) * work.active;
  }
  return mean;
}

ExpertWork ImbalanceBands::mean_gpu(double tokens) const {
  return spread(tokens * copies_per_token_ / ep_, mean_slot_mix_);
}

Seconds ImbalanceBands::busiest_link(int band, StageKind exchange, double tokens) const {
  const LinkPeak& peak = bands_[band].links[way_of(exchange)];
  return Seconds{tokens * peak.seconds.top() * noise_factor(peak.seconds, tokens * peak.copies)};
}

}  // namespace epsim
