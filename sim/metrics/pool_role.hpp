#pragma once

#include <array>
#include <cstdint>

namespace epsim {

/// What a pool's instances do.
enum class Role : std::uint8_t { prefill, decode, colocated };

inline constexpr std::array all_roles = {Role::prefill, Role::decode, Role::colocated};

constexpr const char* role_name(Role role) {
  return std::array{"prefill", "decode", "colocated"}[static_cast<int>(role)];
}
constexpr bool prefills(Role role) { return role != Role::decode; }
constexpr bool decodes(Role role) { return role != Role::prefill; }

/// A figure for the pools of each role together; it is left at zero for a role that none has.
template <class T>
struct PerRole {
  std::array<T, all_roles.size()> values{};

  T& operator[](Role role) { return values[static_cast<int>(role)]; }
  const T& operator[](Role role) const { return values[static_cast<int>(role)]; }
  T sum() const { return values[0] + values[1] + values[2]; }
  bool operator==(const PerRole&) const = default;
};

}  // namespace epsim
