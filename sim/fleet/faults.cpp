#include "fleet/faults.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace epsim {

void set_part_speed(Platform& platform, const Fault& fault, int gpu, double speed) {
  if (fault.kind == Fault::Kind::slow_gpu) {
    platform.set_gpu_speed(gpu, speed);
  } else {
    platform.set_nic_speed(platform.nic_of(gpu), speed);
  }
}

FaultInjector::FaultInjector(const ServiceSettings& service, GpuAllocator& sites,
                             Platform& platform, std::vector<InstanceLifecycle*> pools,
                             const Workload& workload)
    : service_(service),
      settings_(service.failures),
      sites_(sites),
      platform_(platform),
      pools_(std::move(pools)),
      starts_at_(workload.starts_at),
      warm_up_(workload.warm_up),
      random_(service.seed, "failures"),
      struck_(settings_.events.size()),
      gpus_(settings_.events.size()),
      spares_(settings_) {
  for (const InstanceLifecycle* pool : pools_)
    shortest_mtbf_ = std::min(shortest_mtbf_, mtbf_of(pool->pool()));
  for (std::size_t event = 0; event < settings_.events.size(); ++event) {
    const Fault& fault = settings_.events[event];
    script_.push_back({time_of(fault.at), event});
    if (fault.until) script_.push_back({time_of(*fault.until), event});
  }
  std::stable_sort(script_.begin(), script_.end(),
                   [](Change a, Change b) { return a.time > b.time; });
  draw_next_loss(warm_up_);
}

Seconds FaultInjector::next_time() const {
  return std::min({next_loss_, script_.empty() ? Seconds::infinite() : script_.back().time,
                   unnoticed_.empty() ? Seconds::infinite() : unnoticed_.front().noticed});
}

std::vector<Mishap> FaultInjector::apply_due(Seconds now) {
  notice_losses(now);
  for (; !script_.empty() && script_.back().time <= now; script_.pop_back())
    strike(script_.back().event, now);
  while (next_loss_ <= now) {
    lose_at_random(now);
    draw_next_loss(next_loss_);
  }
  return std::exchange(news_, {});
}

void FaultInjector::strike(std::size_t event, Seconds now) {
  const Fault& fault = settings_.events[event];
  const PoolId pool = service_.find_pool(fault.pool).value();
  const int gpu = gpus_[event].value_or(sites_.gpu_of(pool, fault));
  gpus_[event] = gpu;
  const bool is_in_use = sites_.slot_of(pool, fault) < sites_.instances(pool);
  if (is_in_use) struck_[event] = true;
  if (!fault.is_loss()) {
    update_speed(event, now);
    const Seconds lasts = fault.until ? time_of(*fault.until) - now : Seconds::infinite();
    if (is_in_use && lasts > Seconds{}) news_.push_back({pool, gpu, lasts});
  } else if (is_in_use) {
    lose(fault.kind == Fault::Kind::gpu_loss ? GpuRange{gpu, 1}
                                             : platform_.gpus_of(platform_.node_of(gpu)),
         now);
  }
}

void FaultInjector::lose(GpuRange gpus, Seconds now) {
  if (std::none_of(pools_.begin(), pools_.end(),
                   [&](const auto* pool) { return pool->uses(gpus); }))
    return;
  if (settings_.detection > Seconds{}) {
    for (InstanceLifecycle* pool : pools_) pool->halt(gpus);
  }
  unnoticed_.push_back({now + settings_.detection, gpus});
  notice_losses(now);
}

// A lost GPU costs a whole spare node. A node that still waits for its spare needs no second one.
void FaultInjector::notice_losses(Seconds now) {
  for (; !unnoticed_.empty() && unnoticed_.front().noticed <= now; unnoticed_.pop_front()) {
    const GpuRange gpus = unnoticed_.front().gpus;
    const auto [node, is_first] = replaced_at_.try_emplace(platform_.node_of(gpus.first));
    if (is_first || node->second < now - settings_.detection) node->second = spares_.replace(now);
    sites_.note_outage(gpus, node->second, now);
    for (InstanceLifecycle* pool : pools_) {
      if (pool->uses(gpus)) news_.push_back({pool->pool()});
      pool->cut_off(gpus);
    }
    for (InstanceLifecycle* pool : pools_) pool->lose(gpus, std::max(now, node->second));
  }
}

int FaultInjector::part_of(std::size_t event) const {
  const int gpu = gpus_[event].value();
  return settings_.events[event].kind == Fault::Kind::slow_nic ? platform_.nic_of(gpu) : gpu;
}

void FaultInjector::update_speed(std::size_t changed, Seconds now) {
  double speed = 1;
  for (std::size_t event = 0; event < gpus_.size(); ++event) {
    const Fault& fault = settings_.events[event];
    const bool is_active = gpus_[event] && (!fault.until || now < time_of(*fault.until));
    if (is_active && fault.kind == settings_.events[changed].kind &&
        part_of(event) == part_of(changed))
      speed = std::min(speed, *fault.speed);
  }
  const int gpu = gpus_[changed].value();
  set_part_speed(platform_, settings_.events[changed], gpu, speed);
  // The pools may use the same node at different times, and instances may share a NIC.
  for (InstanceLifecycle* pool : pools_)
    pool->reread_fabric(platform_.gpus_of(platform_.node_of(gpu)));
}

Seconds FaultInjector::mtbf_of(PoolId pool) const {
  return service_.pools[pool].node_mtbf.value_or(settings_.node_mtbf.value_or(Seconds::infinite()));
}

// Losses are drawn for every node of the platform at the highest rate that any pool has, and then
// thinned to the rate of the node's own pools. A node that is not in use harms nothing.
void FaultInjector::draw_next_loss(Seconds now) {
  if (shortest_mtbf_ == Seconds::infinite()) return;
  next_loss_ = now - shortest_mtbf_ / platform_.file().nodes() * std::log1p(-random_.uniform());
}

void FaultInjector::lose_at_random(Seconds now) {
  const GpuRange node =
      platform_.gpus_of(static_cast<int>(random_.below(platform_.file().nodes())));
  double chance = 0;
  for (const InstanceLifecycle* pool : pools_) {
    if (pool->uses(node)) chance = std::max(chance, shortest_mtbf_ / mtbf_of(pool->pool()));
  }
  if (chance == 1 || (chance > 0 && random_.uniform() < chance)) lose(node, now);
}

std::vector<Fault> FaultInjector::struck() const {
  std::vector<Fault> faults;
  for (std::size_t event = 0; event < struck_.size(); ++event) {
    if (struck_[event]) faults.push_back(settings_.events[event]);
  }
  return faults;
}

std::vector<std::string> FaultInjector::notes() const {
  std::vector<std::string> notes;
  for (std::size_t event = 0; event < struck_.size(); ++event) {
    if (struck_[event]) continue;
    notes.push_back(fmt::format(
        "failures.events.{} struck no instance: at {} the run was over, or its node was not in use",
        event, moment_text(settings_.events[event].at)));
  }
  if (spares_.waits() > 0) {
    const Seconds longest = spares_.longest_wait();
    notes.push_back(fmt::format("failures.spares ran out: {} lost node{} {}", spares_.waits(),
                                spares_.waits() == 1 ? "" : "s",
                                longest < Seconds::infinite()
                                    ? "waited up to " + rounded_text(longest) + " for a repair"
                                    : "could not be replaced, since failures.repair is never"));
  }
  return notes;
}

}  // namespace epsim
