#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include "core/text.hpp"
#include "metrics/backlog.hpp"
#include "metrics/prices.hpp"

// How counts, prices and a step's parts are put to a reader.

namespace epsim {

std::string count_text(std::uint64_t count);

std::string requests_text(std::uint64_t count);

/// With cents, and any further digits that the price has.
std::string price_text(Dollars price);
/// "$0.55 in, $0.14 cached, $2.19 out", if there are list prices.
std::optional<std::string> token_prices_text(const Prices& prices);

/// "the backlog grows by 4.1 requests a second, ...".
std::string overload_text(const Overload& overload);

/// The name of a step's part, or a limit that starts with one. Result fields say "scheduler" for
/// all of the CPU's time, though in a step with prompts that is mostly launching kernels.
std::string part_text(const std::string& name);

/// For Ownership::break_even: "owning pays from a utilisation of 62%".
std::string break_even_text(double utilisation);

}  // namespace epsim
