#pragma once

#include "fleet/gpu_allocator.hpp"

namespace epsim {

/// Throws a SettingError if there is an inventory, and the pools ever need more than it has.
void check_inventory(const ServiceSettings& settings, const std::vector<PoolDesign>& designs,
                     Seconds starts_at);
/// Throws a SettingError if the pools ever need more nodes than there are, or a fault names a part
/// that the fleet does not have.
void check_fleet(const ServiceSettings& settings, const std::vector<PoolDesign>& designs,
                 const PlatformFile& platform, Seconds starts_at);
void check_fault(const Fault& fault, std::size_t index, int pool_gpus, int gpus_per_node,
                 Seconds starts_at);

}  // namespace epsim
