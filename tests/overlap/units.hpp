#pragma once

#include <string>

#include "config/yaml.hpp"
#include "overlap/step_model.hpp"

namespace epsim::testing {

/// Every GPU has its own NVLink port, NICs are shared as the data sheet says, and the switches
/// never block. Links are NVLink out and in for each GPU, then out and in for each NIC.
inline UnitFabric ideal_fabric(const Gpu& gpu, int gpus) {
  UnitFabric fabric{gpus, gpu.gpus_per_node, std::vector<double>(gpus, 1)};
  const int sharing = gpu.gpus_per_node / gpu.nics_per_node;
  fabric.links.assign(2 * gpus, {FabricLink::Kind::nvlink, gpu.nvlink_bandwidth});
  fabric.links.resize(2 * gpus + 2 * gpus / sharing, {FabricLink::Kind::nic, gpu.nic_bandwidth});
  const auto route = [](int out, int in, Seconds latency) {
    return Route{
        {static_cast<std::uint16_t>(2 * out), static_cast<std::uint16_t>(2 * in + 1)}, 2, latency};
  };
  for (int from = 0; from < gpus; ++from) {
    for (int to = 0; to < gpus; ++to) {
      fabric.rdma_routes.push_back(
          route(gpus + from / sharing, gpus + to / sharing, 3.7 * microsecond));
      if (from / gpu.gpus_per_node != to / gpu.gpus_per_node) continue;
      fabric.nvlink_routes.push_back(from == to ? Route{} : route(from, to, microsecond));
    }
  }
  return fabric;
}

/// A unit described as in a scenario, for a test to alter and then time.
struct TestUnit {
  TestUnit(Phase phase, const std::string& unit_yaml = "{}",
           const std::string& experts_yaml = "load: uniform",
           const std::string& software = "deepseek-2025-02", const std::string& gpu = "h800",
           const std::string& model = "deepseek-v3")
      : design(design_unit(load_model(find_builtin_or_file(model_folder, model)),
                           load_gpu(find_builtin_or_file(gpu_folder, gpu)),
                           load_software(find_builtin_or_file(software_folder, software)),
                           read_settings(parse_yaml(unit_yaml, "unit"), default_unit(phase)),
                           Precision::bf16)),
        fabric(ideal_fabric(design.gpu, design.layout.ep)),
        routing(route_experts(design.model, design.layout, design.gpu,
                              read_settings<ExpertSettings>(parse_yaml(experts_yaml, "experts")),
                              1)) {}

  StepModel model() const { return {design, fabric, routing}; }
  StepBreakdown explain(int batch, int context) const {
    return model().explain(uniform_load(design.layout, batch, context));
  }
  double step_ms(int batch, int context) const {
    return explain(batch, context).step / millisecond;
  }

  UnitDesign design;
  UnitFabric fabric;
  ExpertRouting routing;
};

}  // namespace epsim::testing
