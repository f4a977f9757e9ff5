#include "fleet/instance_lifecycle.hpp"

#include <algorithm>

namespace epsim {

InstanceLifecycle::InstanceLifecycle(const PoolDesign& design, StepTimers& timers,
                                     const GpuAllocator& sites, const Platform& platform,
                                     Simulation& simulation, Seconds startup)
    : design_(design),
      timers_(timers),
      sites_(sites),
      platform_(platform),
      simulation_(simulation),
      startup_(startup) {}

void InstanceLifecycle::place(int slot) {
  const InstanceGpus gpus = sites_.gpus_of(pool(), slot);
  if (slot == std::ssize(slots_)) {
    slots_.push_back(
        {&simulation_.add_instance({design_.role, slot, gpus, &design_,
                                    timers_.on(platform_.fabric(gpus)), pool(), design_.name})});
  } else if (InstanceSite& site = slots_[slot].instance->site; site.gpus != gpus) {
    site.gpus = gpus;
    site.timer = timers_.on(platform_.fabric(gpus));
  }
  slots_[slot].whole_at = sites_.whole_at(gpus);
}

void InstanceLifecycle::resize(PoolSize size, Seconds now) {
  for (int slot = size_.billed; slot < size.billed; ++slot) {
    place(slot);
    slots_[slot].up_at = now == Seconds{} ? now : std::max(now, slots_[slot].whole_at) + startup_;
    lives_.push_back({slot, now});
  }
  for (int slot = size_.billed - 1; slot >= size.fed; --slot)
    simulation_.set_feeding(*slots_[slot].instance, false);
  for (int slot = 0; slot < size.fed; ++slot) {
    Instance& instance = *slots_[slot].instance;
    if (!instance.is_up && slots_[slot].up_at <= now) simulation_.bring_up(instance);
    simulation_.set_feeding(instance, instance.is_up);
  }
  for (int slot = size.billed; slot < size_.billed; ++slot) {
    if (slots_[slot].instance->is_up) simulation_.take_down(*slots_[slot].instance, false);
    std::find_if(lives_.rbegin(), lives_.rend(), [&](const Life& life) {
      return life.slot == slot;
    })->until = now;
  }
  size_ = size;
}

Seconds InstanceLifecycle::next_start() const {
  Seconds first = Seconds::infinite();
  for (int slot = 0; slot < size_.fed; ++slot) {
    if (!slots_[slot].instance->is_up) first = std::min(first, slots_[slot].up_at);
  }
  return first;
}

bool InstanceLifecycle::uses(GpuRange gpus) const {
  return std::any_of(slots_.begin(), slots_.begin() + size_.billed,
                     [&](const Slot& slot) { return slot.instance->site.gpus.overlaps(gpus); });
}

void InstanceLifecycle::halt(GpuRange gpus) {
  for (Slot& slot : slots_) {
    if (!slot.instance->site.gpus.overlaps(gpus)) continue;
    if (slot.instance->is_up) {
      simulation_.halt(*slot.instance);
    } else {
      slot.up_at = Seconds::infinite();  // it was starting, and `lose` will start it again
    }
  }
}

void InstanceLifecycle::cut_off(GpuRange gpus) {
  for (const Slot& slot : slots_) {
    if (slot.instance->site.gpus.overlaps(gpus)) simulation_.set_feeding(*slot.instance, false);
  }
}

void InstanceLifecycle::lose(GpuRange gpus, Seconds replaced) {
  for (Slot& slot : std::span(slots_).first(size_.billed)) {
    if (!slot.instance->site.gpus.overlaps(gpus)) continue;
    if (slot.instance->is_up) simulation_.take_down(*slot.instance, true);
    slot.whole_at = std::max(slot.whole_at, replaced);
    slot.up_at = slot.whole_at + startup_;
  }
}

void InstanceLifecycle::reread_fabric(GpuRange gpus) {
  for (const Slot& slot : slots_) {
    const InstanceGpus& own = slot.instance->site.gpus;
    if (own.overlaps(gpus))
      simulation_.set_timer(*slot.instance, timers_.on(platform_.fabric(own)));
  }
}

void InstanceLifecycle::reroute(ExpertRouting routing, Seconds pause) {
  timers_.reroute(std::move(routing));
  if (pause == Seconds{}) return;
  for (const Slot& slot : slots_) simulation_.pause(*slot.instance, pause);
}

int InstanceLifecycle::serving() const {
  return static_cast<int>(std::ranges::count_if(
      slots_, [](const Slot& slot) { return slot.instance->is_up && !slot.instance->is_dead; }));
}

double InstanceLifecycle::restarting(Seconds now) const {
  const auto count =
      std::count_if(slots_.begin(), slots_.begin() + size_.fed, [&](const Slot& slot) {
        const bool has_node_again = slot.whole_at <= now && slot.up_at == slot.whole_at + startup_;
        return slot.instance->is_up ? slot.instance->is_dead : has_node_again;
      });
  return static_cast<double>(count) / std::max(size_.fed, 1);
}

Seconds InstanceLifecycle::last_start() const {
  Seconds last;
  for (int slot = 0; slot < size_.fed; ++slot) last = std::max(last, slots_[slot].up_at);
  return last;
}

Seconds InstanceLifecycle::node_time(Seconds horizon) const {
  Seconds total;
  for (const Life& life : lives_)
    total += std::min(life.until, horizon) - std::min(life.from, horizon);
  return total * design_.layout.gpus / design_.gpu.gpus_per_node;
}

}  // namespace epsim
