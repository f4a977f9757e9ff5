#include "hardware/gpu.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "config/values.hpp"
#include "config/yaml.hpp"

namespace epsim {
namespace {

void check_ports(const Gpu& gpu, const Node& sheet) {
  if (gpu.nvlink_bandwidth.has_value() == gpu.pcie_bandwidth.has_value()) {
    throw InputError(sheet.locate("nvlink_bandwidth"),
                     "a data sheet needs one of nvlink_bandwidth and pcie_bandwidth",
                     "give the rate of the link between a node's GPUs, in one direction");
  }
  for (const char* key : {"pcie_switch_gpus", "pcie_host_bandwidth"}) {
    if (!gpu.nvlink_bandwidth || sheet.find(key) == nullptr) continue;
    throw InputError(sheet.locate(key), fmt::format("{} has no effect beside NVLink", key),
                     "remove it, or give pcie_bandwidth in place of nvlink_bandwidth");
  }
  if (gpu.is_mesh && !gpu.nvlink_bandwidth) {
    throw InputError(sheet.locate("mesh"), "PCIe is no mesh",
                     "remove it, or give the sum of the mesh's links as nvlink_bandwidth");
  }
  if (gpu.has_racks() && (gpu.is_mesh || !gpu.nvlink_bandwidth)) {
    throw InputError(sheet.locate("nvlink_domain"), "a mesh or PCIe joins only the GPUs of a node",
                     "remove nvlink_domain");
  }
}

}  // namespace

Generation Gpu::generation() const {
  using enum Generation;
  if (stated_generation) return *stated_generation;
  if (fp4) return nvlink_bandwidth ? blackwell : blackwell_rtx;
  if (fp8 > bf16) return nvlink_bandwidth ? hopper : ada;
  return ampere;
}

std::vector<InnerLink> Gpu::inner_links(int from, int to) const {
  if (from == to) return {};
  if (is_mesh) return {{from * gpus_per_node + to, port_bandwidth() / (gpus_per_node - 1)}};
  const int out = from / pcie_switch_gpus;
  const int in = to / pcie_switch_gpus;
  if (nvlink_bandwidth || out == in) return {};
  // A switch has one link to the host, which is as wide as a GPU's.
  std::vector<InnerLink> links{{1 + 2 * out, port_bandwidth()}, {2 + 2 * in, port_bandwidth()}};
  if (pcie_host_bandwidth) links.insert(links.begin() + 1, {0, *pcie_host_bandwidth});
  return links;
}

Bandwidth Gpu::bandwidth_between(int from, int to) const {
  Bandwidth least = port_bandwidth();
  for (const InnerLink& link : inner_links(from, to)) least = std::min(least, link.bandwidth);
  return least;
}

Bandwidth Gpu::bandwidth_among(int gpus) const {
  Bandwidth least = port_bandwidth();
  if (nvlink_bandwidth && !is_mesh) return least;
  gpus = std::min(gpus, gpus_per_node);
  std::map<int, int> pairs;  // that cross each link
  for (int from = 0; from < gpus; ++from) {
    for (int to = 0; to < gpus; ++to) {
      for (const InnerLink& link : inner_links(from, to))
        least = std::min(least, link.bandwidth * (gpus - 1) / ++pairs[link.number]);
    }
  }
  return least;
}

Value<Bandwidth> bandwidth_value() {
  return values::quantity(0.1 * gigabyte_per_s, 1e6 * gigabyte_per_s);
}

Value<Vendor> vendor_value() {
  return values::choice<Vendor>({{"nvidia", Vendor::nvidia}, {"amd", Vendor::amd}});
}

void declare(Settings& settings, Gpu& gpu) {
  const auto rate = values::quantity(teraflops, 1e6 * teraflops);
  const auto bandwidth = bandwidth_value();
  settings.require("name", gpu.name, values::text(),
                   "The name under which a software profile may hold a fit for this GPU.");
  settings.add("vendor", gpu.vendor, vendor_value(),
               "Its maker, since not every engine runs on all.");
  using enum Generation;
  settings.add(
      "generation", gpu.stated_generation,
      values::or_word("auto", values::choice<Generation>({{"ampere", ampere},
                                                          {"ada", ada},
                                                          {"hopper", hopper},
                                                          {"blackwell", blackwell},
                                                          {"blackwell_rtx", blackwell_rtx}})),
      "The NVIDIA generation whose kernels are most like its own. auto goes by whether it "
      "has FP8, FP4 and NVLink.");
  settings.require("sms", gpu.sms, values::integer(1, 4096), "Streaming multiprocessors.");
  settings.add("fp8", gpu.fp8, values::or_word("none", rate),
               "Dense FP8 tensor rate. A GPU with none unpacks FP8 weights to BF16.");
  settings.add("int8", gpu.int8, values::or_word("auto", rate),
               "Dense INT8 tensor rate. auto is that of FP8.");
  settings.require("bf16", gpu.bf16, rate, "Dense BF16 tensor rate, without sparsity.");
  settings.add("fp4", gpu.fp4, values::or_word("none", rate),
               "Dense FP4 tensor rate. A GPU with none unpacks 4-bit weights to BF16.");
  settings.add("power_limited", gpu.is_power_limited, values::boolean(),
               "Whether steps with prompts take it to its power limit, which lowers its clock.");
  settings.add("tile_rows", gpu.tile_rows, values::integer(8, 1024),
               "Rows that its tensor cores multiply at once, however few are real.");
  settings.require("memory", gpu.memory, values::quantity(gigabyte, 100 * terabyte),
                   "HBM size. A data sheet's \"80 GB\" is close to 80GiB.");
  settings.add("driver_memory", gpu.driver_memory, values::quantity(Bytes{}, 100 * terabyte),
               "The part of `memory` that is missing from the total that CUDA reports.");
  settings.require("memory_bandwidth", gpu.memory_bandwidth, bandwidth, "HBM bandwidth.");
  const auto link = values::or_word("none", bandwidth);
  settings.add("nvlink_bandwidth", gpu.nvlink_bandwidth, link,
               "NVLink bandwidth of one GPU in one direction.");
  settings.add("mesh", gpu.is_mesh, values::boolean(),
               "Whether that is the sum of a direct link to each other GPU of the node, as in "
               "AMD's, so that two GPUs alone get only a part of it.");
  settings.add("pcie_bandwidth", gpu.pcie_bandwidth, link,
               "Without NVLink: the line rate of a GPU's PCIe link in one direction.");
  settings.add("pcie_switch_gpus", gpu.pcie_switch_gpus, values::integer(1, 128),
               "GPUs that reach each other directly, and share one such link to all others.");
  settings.add("pcie_host_bandwidth", gpu.pcie_host_bandwidth, link,
               "The most that the host passes between those switches, over all of them together.");
  settings.add("gpus_per_node", gpu.gpus_per_node, values::integer(1, 128),
               "GPUs in one server, which fail together.");
  settings.add("nvlink_domain", gpu.nvlink_domain, values::integer(1, 1024),
               "GPUs that reach each other by NVLink, such as the 72 of a rack; a node's if left "
               "out.");
  settings.add("nics_per_node", gpu.nics_per_node, values::integer(1, 128),
               "RDMA NICs in a node, storage aside; one for each GPU if left out.");
  settings.add("nic_bandwidth", gpu.nic_bandwidth, bandwidth,
               "Line rate of one NIC in one direction.");
  settings.add("power", gpu.power, values::or_word("none", values::quantity(Watts{1}, megawatt)),
               "All the power that a site must provide for one GPU, with its share of the server, "
               "the network and the cooling.");
  settings.add("rent", gpu.rent, values::or_word("none", values::dollars()),
               "A market price for a GPU-hour, for comparisons between GPUs.");
}

Gpu read_gpu(const Node& data_sheet) {
  Gpu gpu = read_settings<Gpu>(data_sheet);
  if (gpu.driver_memory >= gpu.memory) {
    throw InputError(data_sheet.locate("driver_memory"), "driver_memory leaves the GPU no memory",
                     "give only the part of `memory` that CUDA does not report");
  }
  if (data_sheet.find("nics_per_node") == nullptr) gpu.nics_per_node = gpu.gpus_per_node;
  if (gpu.gpus_per_node % gpu.nics_per_node != 0) {
    throw InputError(
        data_sheet.locate("nics_per_node"),
        fmt::format("{} GPUs cannot share {} NICs evenly", gpu.gpus_per_node, gpu.nics_per_node),
        "make nics_per_node a divisor of gpus_per_node");
  }
  if (data_sheet.find("nvlink_domain") == nullptr) gpu.nvlink_domain = gpu.gpus_per_node;
  if (gpu.nvlink_domain % gpu.gpus_per_node != 0) {
    throw InputError(
        data_sheet.locate("nvlink_domain"),
        fmt::format("{} GPUs do not fill nodes of {}", gpu.nvlink_domain, gpu.gpus_per_node),
        "make nvlink_domain a multiple of gpus_per_node");
  }
  check_ports(gpu, data_sheet);
  return gpu;
}

Gpu load_gpu(const Path& data_sheet) { return read_gpu(load_yaml(data_sheet)); }

}  // namespace epsim
