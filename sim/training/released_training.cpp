#include "training/released_training.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "core/quantities.hpp"
#include "core/text.hpp"
#include "fleet/gpu_allocator.hpp"

namespace epsim {
namespace {

/// A stint spans at most this many changes in free GPUs, which keeps planning a year linear.
constexpr int most_changes_in_stint = 2000;

/// The GPUs of the job's type that serving leaves of its peak, at each change.
std::vector<std::pair<Seconds, int>> released_gpus(const Gpu& gpu,
                                                   const std::vector<PoolDesign>& pools,
                                                   const FleetOutcome& served) {
  std::vector<std::pair<Seconds, int>> counts;
  int peak = 0;
  for (const auto& [time, gpus] : served.ledger) {
    if (time >= served.bill.horizon) break;
    int serving = 0;
    for (const PoolDesign& pool : pools) serving += pool.gpu == gpu ? gpus[pool.id] : 0;
    counts.emplace_back(time, serving);
    peak = std::max(peak, serving);
  }
  for (auto& count : counts) count.second = peak - count.second;
  return counts;
}

/// What the prefix cache leaves of the store in its busiest minute.
Bandwidth spare_storage(const DiskTierSettings& disk, const FleetOutcome& served) {
  Bandwidth used;
  for (const MinuteRow& row : served.measured.minutes)
    used = std::max(used, row.gauges.storage_reads + row.gauges.storage_writes);
  return std::max(disk.bandwidth - used, Bandwidth{});
}

void note_what_is_spared(const ServiceSettings& service, std::vector<std::string>& notes) {
  if (service.failures.node_mtbf)
    notes.emplace_back("failures.node_mtbf does not apply to nodes while they train");
  if (service.is_autoscaled()) {
    notes.emplace_back(
        "training is taken to know when the autoscaler will want its nodes back, so its tokens are "
        "an upper bound");
  }
}

}  // namespace

std::vector<Stint> plan_stints(const std::vector<ReplicaRoom>& room, Seconds horizon,
                               const std::function<std::optional<Stint>(int replicas)>& sized) {
  // Dynamic programming over the entries of `room`. A job can change size only by saving and
  // restarting, which a brief gain in GPUs may not repay. best[n] is the best use of the first n
  // entries: the best plan for some shorter prefix, and then one stint at the largest size that
  // fits in all the remaining entries.
  struct Plan {
    std::int64_t steps = 0;
    int before = 0;  // the entries before its last stint
    Stint last;
  };
  const int count = static_cast<int>(room.size());
  std::vector<Plan> best(count + 1);
  for (int end = 1; end <= count; ++end) {
    best[end] = {best[end - 1].steps, end - 1};
    const Seconds due = end < count ? room[end].time : horizon;
    int replicas = room[end - 1].replicas;
    for (int begin = end - 1; begin >= std::max(0, end - most_changes_in_stint); --begin) {
      replicas = std::min(replicas, room[begin].replicas);
      std::optional<Stint> stint = replicas > 0 ? sized(replicas) : std::nullopt;
      if (!stint) break;
      stint->from = room[begin].time;
      stint->steps = static_cast<std::int64_t>(std::max(0.0, (due - stint->until()) / stint->step));
      if (best[begin].steps + stint->steps > best[end].steps)
        best[end] = {best[begin].steps + stint->steps, begin, *stint};
    }
  }
  std::vector<Stint> stints;
  for (int end = count; end > 0; end = best[end].before) {
    if (best[end].last.steps > 0) stints.push_back(best[end].last);
  }
  std::reverse(stints.begin(), stints.end());
  return stints;
}

Seconds ReleasedTraining::node_time(Seconds from, Seconds to) const {
  Seconds total;
  for (const Stint& stint : stints) {
    total +=
        stint.nodes * std::max(std::min(to, stint.until()) - std::max(from, stint.from), Seconds{});
  }
  return total;
}

std::optional<TrainingLinks> links_for_replica(const TrainingDesign& design,
                                               const Platform& platform) {
  const NodeGroup& nodes = platform.file().groups.front();
  if (gpus_spanned(design.group, design.ranks()) > nodes.nodes * nodes.gpu.gpus_per_node) return {};
  return TrainingLinks(design, platform);
}

ReleasedTraining train_on_released(const TrainingDesign& design,
                                   const std::optional<TrainingLinks>& links,
                                   const ServiceSettings& service,
                                   const std::vector<PoolDesign>& pools,
                                   const FleetOutcome& served) {
  const Gpu& gpu = design.group.gpu;
  const int each = design.replica_gpus();
  ReleasedTraining trained{.checkpoint = design.parameters() * optimiser_state_size,
                           .notes = design.notes};
  std::vector<ReplicaRoom> room;
  int most_released = 0;
  for (const auto& [time, gpus] : released_gpus(gpu, pools, served)) {
    most_released = std::max(most_released, gpus);
    const int replicas = std::min(gpus, design.settings.gpus) / each;
    if (room.empty() || room.back().replicas != replicas) room.push_back({time, replicas});
  }

  const DiskTierSettings& disk = service.cache.disk;
  const Bandwidth storage = spare_storage(disk, served);
  std::map<int, std::optional<Stint>> sizes;
  std::pair<int, std::string> too_few;  // the most replicas on which the job cannot run, and why
  const auto sized = [&](int replicas) {
    const auto [known, is_new] = sizes.try_emplace(replicas);
    if (!is_new || !links) return known->second;
    try {
      const TrainingJob job(design, replicas);
      const double nodes = static_cast<double>(job.gpus) / gpu.gpus_per_node;
      known->second =
          Stint{.replicas = replicas,
                .nodes = nodes,
                .startup = service.fleet.startup,
                .checkpoint = disk.latency +
                              trained.checkpoint / std::min(nodes * disk.node_bandwidth, storage),
                .step = run_training_step(design, job, *links).time};
    } catch (const SettingError& error) {
      too_few = std::max(too_few, {replicas, error.problem});
    }
    return known->second;
  };
  trained.stints = plan_stints(room, served.bill.horizon, sized);

  for (const Stint& stint : trained.stints) {
    trained.steps += stint.steps;
    trained.worth +=
        service.prices.gpu_hour_of(gpu) * stint.replicas * each * (stint.stepping() / hour);
  }
  trained.tokens = static_cast<double>(trained.steps) * design.step_tokens();

  std::vector<std::string>& notes = trained.notes;
  if (too_few.first > 0) {
    notes.push_back(fmt::format("training waits until over {} GPUs are released, since {}",
                                with_commas(too_few.first * each), too_few.second));
  }
  if (most_released < each) {
    notes.push_back(
        fmt::format("nothing is trained: a replica needs {} GPUs, and serving never releases more "
                    "than {} of its peak",
                    with_commas(each), with_commas(most_released)));
  } else if (trained.stints.empty()) {
    notes.push_back(fmt::format(
        "nothing is trained: no size of the job that can run has its nodes for long enough to "
        "start, load and save a checkpoint of {}, and make a step",
        rounded_text(trained.checkpoint)));
  } else {
    note_what_is_spared(service, notes);
  }
  return trained;
}

}  // namespace epsim
