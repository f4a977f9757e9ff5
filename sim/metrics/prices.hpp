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
  Dollars gpu_hour;

  bool is_for(const std::string& name) const;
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
  Dollars storage_hour;
  double paid_share = 1;
  std::vector<Tariff> tariffs;

  /// Whether `gpus` has a price for it.
  bool has_own_price(const std::string& gpu) const;
  /// The price given for it, or else its rent, or else `assumed_gpu_hour`.
  Dollars gpu_hour_of(const Gpu& gpu) const;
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
