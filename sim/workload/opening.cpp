#include "workload/opening.hpp"

#include <cmath>

namespace epsim {

std::pair<Seconds, Seconds> window_offsets(const SourceSettings& settings, Seconds start,
                                           const Opening& opening) {
  if (!settings.window) return {Seconds{}, Seconds::infinite()};
  const auto [from, to] = settings.window->offsets(start);
  if (to <= from) {
    throw SettingError(opening.key + ".window", "it does not end after it begins",
                       "write the earlier time first");
  }
  return {from, to};
}

Seconds time_of_day(Seconds time) { return time - std::floor(time / day) * day; }

}  // namespace epsim
