#include "hardware/gpu.hpp"

#include <fmt/core.h>

#include "config/values.hpp"
#include "config/yaml.hpp"

namespace epsim {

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
  settings.require("sms", gpu.sms, values::integer(1, 4096), "Streaming multiprocessors.");
  settings.require("fp8", gpu.fp8, rate, "Dense FP8 tensor rate, without sparsity.");
  settings.require("bf16", gpu.bf16, rate, "Dense BF16 tensor rate, without sparsity.");
  settings.add("fp4", gpu.fp4, values::or_word("none", rate),
               "Dense FP4 tensor rate. A GPU with none unpacks 4-bit weights to BF16.");
  settings.add("tile_rows", gpu.tile_rows, values::integer(8, 1024),
               "Rows that its tensor cores multiply at once, however few are real.");
  settings.require("memory", gpu.memory, values::quantity(gigabyte, 100 * terabyte),
                   "HBM size. A data sheet's \"80 GB\" is close to 80GiB.");
  settings.add("driver_memory", gpu.driver_memory, values::quantity(Bytes{}, 100 * terabyte),
               "The part of `memory` that is missing from the total that CUDA reports.");
  settings.require("memory_bandwidth", gpu.memory_bandwidth, bandwidth, "HBM bandwidth.");
  settings.require("nvlink_bandwidth", gpu.nvlink_bandwidth, bandwidth,
                   "NVLink bandwidth of one GPU in one direction.");
  settings.add("gpus_per_node", gpu.gpus_per_node, values::integer(1, 128),
               "GPUs in one server, which fail together.");
  settings.add("nvlink_domain", gpu.nvlink_domain, values::integer(1, 1024),
               "GPUs that reach each other by NVLink, such as the 72 of a rack; a node's if left "
               "out.");
  settings.add("nics_per_node", gpu.nics_per_node, values::integer(1, 128),
               "RDMA NICs in a node, storage aside; one for each GPU if left out.");
  settings.add("nic_bandwidth", gpu.nic_bandwidth, bandwidth,
               "Line rate of one NIC in one direction.");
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
  return gpu;
}

Gpu load_gpu(const Path& data_sheet) { return read_gpu(load_yaml(data_sheet)); }

}  // namespace epsim
