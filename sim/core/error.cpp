#include "core/error.hpp"

#include <fmt/core.h>

#include <utility>

namespace epsim {
namespace {

std::string location_prefix(const Location& where) {
  if (where.file.empty()) return "";
  return where.line > 0 ? fmt::format("{}:{}: ", where.file, where.line) : where.file + ": ";
}

}  // namespace

InputError::InputError(const Location& where, const std::string& problem, const std::string& remedy)
    : std::runtime_error(fmt::format("{}{}; {}", location_prefix(where), problem, remedy)) {}

SettingError::SettingError(std::string dotted_key, std::string what_is_wrong,
                           std::string what_to_do)
    : InputError({dotted_key}, what_is_wrong, what_to_do),
      key(std::move(dotted_key)),
      problem(std::move(what_is_wrong)),
      remedy(std::move(what_to_do)) {}

}  // namespace epsim
