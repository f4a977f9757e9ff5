#include "metrics/prices.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <span>

#include "config/values.hpp"
#include "config/yaml.hpp"
#include "core/files.hpp"
#include "core/text.hpp"

namespace epsim {
namespace {

bool applies(const Tariff& tariff, const std::string& traffic_class, Seconds clock) {
  if (tariff.traffic_class && tariff.traffic_class != traffic_class) return false;
  const Seconds time{std::fmod(clock.value, day.value)};
  if (tariff.from < tariff.until) return time >= tariff.from && time < tariff.until;
  return time >= tariff.from || time < tariff.until;
}

}  // namespace

void declare(Settings& settings, Tariff& tariff) {
  const auto price = values::or_word("list", values::dollars());
  settings.add("class", tariff.traffic_class, values::or_word("all", values::text()),
               "The class of traffic that it is for.");
  settings.add("from", tariff.from, values::clock_time(), "Its first minute each day.");
  settings.add("until", tariff.until, values::clock_time(),
               "Its end each day; the same as `from` for all day.");
  settings.add("input_hit", tariff.input_hit, price, "$ per million cached input tokens.");
  settings.add("input_miss", tariff.input_miss, price, "$ per million computed input tokens.");
  settings.add("output", tariff.output, price, "$ per million output tokens.");
  settings.add("discount", tariff.discount, values::fraction(),
               "The share taken off these prices.");
}

void declare(Settings& settings, GpuPrice& price) {
  settings.require("gpu", price.gpu, values::text(), "The name on the GPU's data sheet.");
  const auto amount = values::or_word("auto", values::dollars());
  settings.add("gpu_hour", price.gpu_hour, amount, "$ per hour to rent one such GPU.");
  settings.add("purchase", price.purchase, amount, "$ to buy one.");
}

void declare(Settings& settings, Prices& prices) {
  using Fleet = Prices::Fleet;
  const auto price = values::or_word("auto", values::dollars());
  settings.add("gpu_hour", prices.gpu_hour, price,
               "$ per GPU-hour. auto is the rent on each GPU's data sheet.");
  settings.add("input_hit", prices.input_hit, price,
               "$ per million cached input tokens. auto is the model's published price, or else "
               "`input_miss`.");
  settings.add("input_miss", prices.input_miss, price,
               "$ per million computed input tokens. auto is the model's published price, if any.");
  settings.add("output", prices.output, price,
               "$ per million output tokens. auto is the model's published price, if any.");
  settings.add("gpus", prices.gpus, values::list_of(values::record<GpuPrice>()),
               "Prices by GPU type, in place of `gpu_hour` and `purchase`.");
  settings.add("fleet", prices.fleet,
               values::choice<Fleet>({{"rented", Fleet::rented}, {"owned", Fleet::owned}}),
               "A rented fleet pays for the nodes in use; an owned one pays for `fleet.inventory`, "
               "or else for its peak, all the time.");
  const auto unless_none = values::or_word("none", values::dollars());
  settings.add("purchase", prices.purchase, unless_none,
               "$ to buy a GPU, with its share of the server, the network and the building. An "
               "owned fleet then costs this and its electricity, in place of a rent.");
  settings.add("life", prices.life, values::quantity(day, 36500 * day),
               "The time over which a purchase is written off. Assumed.");
  settings.add("electricity", prices.electricity, values::dollars(),
               "$ per kWh of the all-in power of owned GPUs that are in use. Assumed.");
  settings.add("host_cache", prices.host_cache, unless_none,
               "$ per TB and hour of `cache.host.capacity`, in the nodes that prefill. With a "
               "price and no capacity, a plan searches that.");
  settings.add("disk_cache", prices.disk_cache, unless_none, "The same for `cache.disk.capacity`.");
  settings.add("storage_hour", prices.storage_hour, values::dollars(),
               "$ per hour for the KV cache's storage cluster.");
  settings.add("paid_share", prices.paid_share, values::fraction(),
               "The share of tokens that is paid for.");
  settings.add(
      "tariffs", prices.tariffs, values::list_of(values::record<Tariff>()),
      "Prices by class and time of day. A request pays the first that applies when it completes.");
}

bool GpuPrice::is_for(const std::string& name) const { return lower_case(gpu) == lower_case(name); }

bool Prices::has_own_price(const std::string& gpu) const {
  return std::any_of(gpus.begin(), gpus.end(),
                     [&](const GpuPrice& price) { return price.gpu_hour && price.is_for(gpu); });
}

Dollars Prices::rent_of(const Gpu& gpu) const {
  for (const GpuPrice& price : gpus) {
    if (price.gpu_hour && price.is_for(gpu.name)) return *price.gpu_hour;
  }
  return gpu_hour.value_or(gpu.rent.value_or(assumed_gpu_hour));
}

std::optional<Ownership> Prices::ownership_of(const Gpu& gpu) const {
  std::optional<Dollars> bought = purchase;
  for (const GpuPrice& price : gpus) {
    if (price.purchase && price.is_for(gpu.name)) bought = price.purchase;
  }
  if (!bought) return {};
  if (!gpu.power && electricity > Dollars{}) {
    throw SettingError("prices.electricity",
                       fmt::format("the power of a {} is not known", gpu.name),
                       "give its data sheet a `power`, or set this to 0");
  }
  return Ownership{rent_of(gpu), *bought * (hour / life),
                   electricity * (gpu.power.value_or(Watts{}) / kilowatt)};
}

Dollars Prices::gpu_hour_of(const Gpu& gpu) const {
  const std::optional<Ownership> owned = ownership_of(gpu);
  return fleet == Fleet::owned && owned ? owned->in_use() : rent_of(gpu);
}

Dollars Prices::idle_hour_of(const Gpu& gpu) const {
  if (fleet == Fleet::rented) return {};
  const std::optional<Ownership> owned = ownership_of(gpu);
  return owned ? owned->capital : rent_of(gpu);
}

Prices Prices::of_model(const std::string& name) const {
  static const Node table = load_yaml(builtin_path("workloads/prices.yaml"));
  Prices listed = *this;
  for (const Node& model : table.children) {
    if (model.key != lower_case(name)) continue;
    const auto published = read_settings<Prices>(model);
    for (const auto price : {&Prices::input_hit, &Prices::input_miss, &Prices::output}) {
      if (!(listed.*price)) listed.*price = published.*price;
    }
  }
  if (!listed.input_hit) listed.input_hit = listed.input_miss;
  return listed;
}

Dollars Prices::revenue(const TokenCounts& tokens, const std::string& traffic_class,
                        Seconds clock) const {
  const auto found = std::find_if(tariffs.begin(), tariffs.end(), [&](const Tariff& each) {
    return applies(each, traffic_class, clock);
  });
  const Tariff tariff = found != tariffs.end() ? *found : Tariff{};
  const Dollars miss = tariff.input_miss.value_or(input_miss.value_or(no_price));
  const Dollars listed =
      tariff.input_hit.value_or(input_hit.value_or(miss)) * static_cast<double>(tokens.cache_hit) +
      miss * static_cast<double>(tokens.input - tokens.cache_hit) +
      tariff.output.value_or(output.value_or(no_price)) * static_cast<double>(tokens.output);
  return listed / 1e6 * (1 - tariff.discount) * paid_share;
}

void check_prices(const Prices& prices, const std::vector<std::string>& classes) {
  for (std::size_t i = 0; i < prices.tariffs.size(); ++i) {
    const std::optional<std::string>& name = prices.tariffs[i].traffic_class;
    if (name && std::find(classes.begin(), classes.end(), *name) == classes.end()) {
      throw SettingError(fmt::format("prices.tariffs.{}.class", i),
                         "the workload has no class " + in_quotes(*name), suggest(*name, classes));
    }
    for (const Tariff& earlier : std::span(prices.tariffs).first(i)) {
      if (earlier.from != earlier.until || (earlier.traffic_class && earlier.traffic_class != name))
        continue;
      throw SettingError(fmt::format("prices.tariffs.{}", i),
                         "an earlier tariff always applies before it",
                         "put the narrower tariff first");
    }
  }
  std::set<std::string> priced;
  for (const GpuPrice& price : prices.gpus) {
    if (!price.gpu_hour && !price.purchase)
      throw SettingError("prices.gpus", in_quotes(price.gpu) + " has no price",
                         "give it a gpu_hour or a purchase");
    if (!priced.insert(lower_case(price.gpu)).second)
      throw SettingError("prices.gpus", in_quotes(price.gpu) + " has two prices", "keep one");
  }
}

}  // namespace epsim
