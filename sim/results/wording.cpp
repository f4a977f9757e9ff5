#include "results/wording.hpp"

#include <fmt/core.h>

#include "core/text.hpp"

namespace epsim {

std::string count_text(std::uint64_t count) { return with_commas(static_cast<double>(count)); }

std::string requests_text(std::uint64_t count) {
  return counted(static_cast<double>(count), "request");
}

std::string price_text(Dollars price) {
  const std::string cents = fmt::format("{:.2f}", price.value);
  return "$" + (parse_number(cents) == price.value ? cents : fmt::format("{:g}", price.value));
}

std::optional<std::string> token_prices_text(const Prices& prices) {
  if (!prices.input_miss || !prices.output) return {};
  return fmt::format("{} in, {} cached, {} out{}", price_text(*prices.input_miss),
                     price_text(prices.input_hit.value_or(*prices.input_miss)),
                     price_text(*prices.output),
                     prices.tariffs.empty() && prices.paid_share == 1 ? "" : ", at list prices");
}

std::string overload_text(const Overload& overload) {
  return fmt::format(
      "the backlog grows by {} a second, {:.0f}% of the arrivals, and was {} when they stopped",
      counted(overload.growth_per_s, "request"), 100 * overload.unserved_share,
      with_commas(overload.waiting));
}

std::string part_text(const std::string& name) {
  const std::string field = "scheduler";
  return name.starts_with(field) ? "CPU scheduling and kernel launches" + name.substr(field.size())
                                 : name;
}

std::string break_even_text(double utilisation) {
  return utilisation <= 1
             ? fmt::format("owning pays from a utilisation of {:.0f}%", 100 * utilisation)
             : "renting is cheaper at any utilisation";
}

}  // namespace epsim
