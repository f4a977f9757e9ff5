#pragma once

#include <sys/resource.h>

#include <chrono>
#include <functional>

namespace epsim {

struct FamilyTime {
  double wall_s = 0;
  double cpu_s = 0;
};

/// The time that `work` takes, in this process and all that it starts.
inline FamilyTime family_time(const std::function<void()>& work) {
  const auto read = [] {
    const auto now = std::chrono::steady_clock::now().time_since_epoch();
    FamilyTime time{.wall_s = std::chrono::duration<double>(now).count()};
    for (const int who : {RUSAGE_SELF, RUSAGE_CHILDREN}) {
      rusage used{};
      getrusage(who, &used);
      for (const timeval part : {used.ru_utime, used.ru_stime})
        time.cpu_s += static_cast<double>(part.tv_sec) + static_cast<double>(part.tv_usec) / 1e6;
    }
    return time;
  };
  const FamilyTime before = read();
  work();
  const FamilyTime after = read();
  return {after.wall_s - before.wall_s, after.cpu_s - before.cpu_s};
}

}  // namespace epsim
