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

InputError::InputError(const Location& where, std::string what_is_wrong, std::string what_to_do)
    : std::runtime_error(
          fmt::format("{}{}; {}", location_prefix(where), what_is_wrong, what_to_do)),
      problem(std::move(what_is_wrong)),
      remedy(std::move(what_to_do)) {}

SettingError::SettingError(std::string dotted_key, std::string what_is_wrong,
                           std::string what_to_do)
    : InputError({dotted_key}, std::move(what_is_wrong), std::move(what_to_do)),
      key(std::move(dotted_key)) {}

}  // namespace epsim
