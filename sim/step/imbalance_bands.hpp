#pragma once

#include <array>
#include <memory>
#include <vector>

#include "experts/peak.hpp"
#include "step/link_loads.hpp"
#include "step/stage_costs.hpp"

namespace epsim {

inline constexpr int band_count = 4;

/// An instance's MoE layers, sorted by imbalance into a few bands, each reduced to its busiest GPU
/// and, with an all-to-all, its busiest link. Every `tokens` is what the mean GPU routes in one
/// pass through a layer. A dense model has one band, with nothing in it.
class ImbalanceBands {
 public:
  /// `earlier`, if not null, differs only in its routing, and saves tracing the routes again.
  ImbalanceBands(const InstanceDesign& design, TokenMovement movement, const InstanceFabric& fabric,
                 const ExpertRouting& routing, const ImbalanceBands* earlier = nullptr);

  /// The share of the layers that are in a band.
  double weight(int band) const { return bands_[band].weight; }

  /// With two `microbatches`, a GPU that is busy by chance in one catches up during the other's
  /// attention. The pace is then set by the busiest over both, of which this is the half.
  ExpertWork busiest_gpu(int band, double tokens, int microbatches = 1) const;
  /// The same in one pass, averaged over the bands.
  ExpertWork busiest_gpu(double tokens) const;
  ExpertWork mean_gpu(double tokens) const;

  /// What all the GPUs' tokens take on an exchange's busiest link, without latency.
  Seconds busiest_link(int band, StageKind exchange, double tokens) const;
  /// An exchange's rates in the mean layer.
  const CollectiveRates& rates(StageKind exchange) const { return rates_[way_of(exchange)]; }

 private:
  struct LinkPeak {
    PeakProfile seconds;  // of each link, for one token from every GPU
    double copies = 0;    // on the busiest, over the variance that one of them adds
  };
  struct Band {
    double weight = 0;
    PeakProfile gpu_shares;
    std::vector<double> slot_mix;  // how the busiest GPU's copies fall on its slots
    std::array<LinkPeak, 2> links;
    std::vector<double> slot_shares;  // of every GPU in one of its layers; empty with an all-to-all
  };
  /// A layer, and how it enters the running means.
  struct Member {
    int layer = 0;
    int band = 0;
    double in_band = 0;
    double in_all = 0;
  };

  static std::size_t way_of(StageKind exchange) { return exchange == StageKind::combine ? 1 : 0; }
  void add_links(const InstanceDesign& design, TokenMovement movement, const InstanceFabric& fabric,
                 const ExpertRouting& routing, const std::vector<Member>& members);
  ExpertWork spread(double copies, const std::vector<double>& slot_mix) const;
  double noise_factor(const PeakProfile& loads, double top_count) const;

  bool noisy_;
  bool is_short_lived_;      // one of the many that drifting experts bring
  double copies_per_token_;  // in the whole instance, for one token from every GPU
  int ep_;
  double tile_rows_;
  std::vector<double> mean_slot_mix_;
  std::array<Band, band_count> bands_;
  std::shared_ptr<const std::array<LinkLoads, 2>> link_loads_;  // dispatch, combine
  std::array<CollectiveRates, 2> rates_;
};

}  // namespace epsim
