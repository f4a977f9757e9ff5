#pragma once

#include "analysis/launch/export.hpp"

namespace epsim::launch {

/// Every pod has an address of its own, so servers and routers can all listen here.
inline constexpr int pod_port = 8000;

/// The flags with which the router of `group` finds its servers' pods.
std::vector<Option> discovery_options(const Scenario& scenario, PoolSet group);

/// Writes the steps of `script` as its manifests: Deployments, LeaderWorkerSets, Services and
/// HorizontalPodAutoscalers.
void write_manifests(LaunchScript& script, const Scenario& scenario, const Engine& engine,
                     const std::vector<PoolDesign>& designs, PoolSet exported);

}  // namespace epsim::launch
