#include "workload/workload.hpp"

#include "workload/synthetic.hpp"

namespace epsim {

Workload open_workload(const WorkloadSettings& settings, std::uint64_t seed,
                       std::optional<Seconds> duration) {
  if (!settings.synthetic) {
    throw SettingError("workload", "there is no traffic to simulate",
                       "give workload.trace or workload.synthetic");
  }
  return open_synthetic(settings, {"workload", seed, duration, settings.concurrency});
}

}  // namespace epsim
