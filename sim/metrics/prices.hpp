#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/settings.hpp"
#include "hardware/gpu.hpp"
#include "metrics/request_record.hpp"

namespace epsim {

/// Prices that replace the list prices for one class of traffic, some hours of the day, or both.
struct Tariff {
  std::optional<std::string> traffic_class;
  Seconds from;
  Seconds until;  // equal to `from` for the whole day
  std::optional<Dollars> input_hit;
  std::optional<Dollars> input_miss;
  std::optional<Dollars> output;
  double discount = 0;
};

struct GpuPrice {
  std::string gpu;
  std::optional<Dollars> gpu_hour;
  std::optional<Dollars> purchase;

  bool is_for(const std::string& name) const;
};

/// What an hour of some GPUs costs if they are rented, and if they are owned.
struct Ownership {
  Dollars rent;
  Dollars capital;      // their purchase price over their life, which is paid in use or not
  Dollars electricity;  // in use

  Dollars in_use() const { return capital + electricity; }
  /// The share of the time that they must be in use for owning to cost no more than renting them
  /// for that time. Infinite if the electricity alone is dearer.
  double break_even() const { return capital / std::max(rent - electricity, Dollars{}); }
  void add(const Ownership& each, double count) {
    rent += count * each.rent;
    capital += count * each.capital;
    electricity += count * each.electricity;
  }
};

/// For a GPU of which no price is known, so that fleets of it can still be compared.
inline constexpr Dollars assumed_gpu_hour{2.00};
inline constexpr Dollars no_price{std::numeric_limits<double>::quiet_NaN()};

struct Prices {
  enum class Fleet { rented, owned };

  std::optional<Dollars> gpu_hour;
  std::optional<Dollars> input_hit;  // token prices are by the million
  std::optional<Dollars> input_miss;
  std::optional<Dollars> output;
  std::vector<GpuPrice> gpus;
  Fleet fleet = Fleet::rented;
  std::optional<Dollars> purchase;
  Seconds life = 5 * 365 * day;  // assumed
  Dollars electricity{0.10};     // assumed; for a kWh
  Dollars storage_hour;
  std::optional<Dollars> host_cache;  // these two for a TB and an hour
  std::optional<Dollars> disk_cache;
  double paid_share = 1;
  std::vector<Tariff> tariffs;

  /// Whether `gpus` has a rent for it.
  bool has_own_price(const std::string& gpu) const;
  /// The price given for it, or else that on its data sheet, or else `assumed_gpu_hour`.
  Dollars rent_of(const Gpu& gpu) const;
  /// Of one GPU, if it has a purchase price.
  std::optional<Ownership> ownership_of(const Gpu& gpu) const;
  /// What the fleet pays for it while it is in use, and while it is not.
  Dollars gpu_hour_of(const Gpu& gpu) const;
  Dollars idle_hour_of(const Gpu& gpu) const;
  /// For a GPU's share of a node's host cache.
  Dollars host_cache_hour(Bytes in_node, const Gpu& gpu) const {
    return host_cache.value_or(Dollars{}) * (in_node / terabyte / gpu.gpus_per_node);
  }
  /// `storage_hour`, and so much disk cache.
  Dollars storage_hour_with(Bytes disk) const {
    return storage_hour + disk_cache.value_or(Dollars{}) * (disk / terabyte);
  }
  bool must_assume(const Gpu& gpu) const {
    return !gpu.rent && !gpu_hour && !has_own_price(gpu.name);
  }
  /// With the token prices that are published for the model, in place of those left unstated.
  Prices of_model(const std::string& name) const;
  /// What `tokens` of a class earn when they complete at the clock time `clock`; NaN without
  /// prices.
  Dollars revenue(const TokenCounts& tokens, const std::string& traffic_class, Seconds clock) const;
};

void declare(Settings& settings, Tariff& tariff);
void declare(Settings& settings, GpuPrice& price);
void declare(Settings& settings, Prices& prices);

/// Refuses a price that could never apply, such as a tariff for a class not among `classes`.
void check_prices(const Prices& prices, const std::vector<std::string>& classes);

}  // namespace epsim
