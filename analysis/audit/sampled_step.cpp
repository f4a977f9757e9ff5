#include "analysis/audit/sampled_step.hpp"

#include <cstring>

#include "results/messages_run.hpp"

namespace epsim {
namespace {

/// Shows `archive` every part of a step, in the order in which they are packed.
template <class Archive>
void exchange_parts(Archive& archive, SampledStep& step, ExpertRouting& routing) {
  archive.values(std::span(&step.head, 1));
  archive.values(std::span(&routing.experts, 1));
  archive.values(std::span(&routing.gpus, 1));
  archive.values(std::span(&routing.slots_per_gpu, 1));
  archive.values(std::span(&routing.noisy, 1));
  const auto sized = [&](auto& list) {
    std::size_t size = list.size();
    archive.values(std::span(&size, 1));
    list.resize(size);
    return std::span(list);
  };
  archive.values(sized(step.ranks));
  archive.values(sized(step.slow_gpus));
  archive.values(sized(step.transfers));
  for (LayerRouting& layer : sized(routing.layers)) {
    archive.values(sized(layer.slot_experts));
    archive.values(sized(layer.slot_shares));
  }
}

struct Packer {
  std::string bytes;

  template <class T>
  void values(std::span<T> list) {
    static_assert(std::is_trivially_copyable_v<T>);
    if (!list.empty()) bytes.append(reinterpret_cast<const char*>(list.data()), list.size_bytes());
  }
};

struct Unpacker {
  std::string_view bytes;

  template <class T>
  void values(std::span<T> list) {
    if (!list.empty()) std::memcpy(list.data(), bytes.data(), list.size_bytes());
    bytes.remove_prefix(list.size_bytes());
  }
};

/// Every layer, and pairwise flows where they are cheap enough to have one an hour.
MessageDetail audit_detail(const PoolDesign& design, const Execution& execution) {
  return choose_detail(design, execution, {}, 1.5 * second);
}

}  // namespace

std::string packed(const SampledStep& step) {
  Packer packer;
  SampledStep copy = step;
  ExpertRouting routing = *step.routing;
  exchange_parts(packer, copy, routing);
  return std::move(packer.bytes);
}

SampledStep unpacked_step(std::string_view bytes) {
  Unpacker unpacker{bytes};
  const auto routing = std::make_shared<ExpertRouting>();
  SampledStep step{.routing = routing};
  exchange_parts(unpacker, step, *routing);
  return step;
}

PipelineTrace replay_sampled(const SampledStep& step, const PoolDesign& design, Platform& platform,
                             std::uint64_t seed) {
  for (const auto& [gpu, speed, nic_speed] : step.slow_gpus) {
    platform.set_gpu_speed(gpu, speed);
    platform.set_nic_speed(platform.nic_of(gpu), nic_speed);
  }
  std::vector<SideTransfer> transfers;
  transfers.reserve(step.transfers.size());
  for (const SampledStep::Transfer& each : step.transfers) {
    transfers.push_back(
        {&way_between({platform, each.from}, {platform, each.to}), each.bytes, each.start});
  }
  const SampledStep::Head& head = step.head;
  const StepInput input{step.ranks, head.execution,
                        std::make_shared<InstanceFabric>(platform.fabric(head.gpus)), step.routing};
  Random seeds(seed, "audit", std::llround(head.at / microsecond));
  return run_step_alone(design, InstancePorts(platform, head.gpus), input,
                        audit_detail(design, head.execution), seeds(), transfers);
}

Seconds replay_host_time(const PoolDesign& design) {
  const Execution execution = costliest_execution(design);
  return host_time(design, execution, audit_detail(design, execution), design.limits.token_budget);
}

}  // namespace epsim
