#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "analysis/cli/command.hpp"
#include "core/text.hpp"
#include "hardware/platform_file.hpp"
#include "io/output_file.hpp"
#include "results/wording.hpp"

namespace epsim {
namespace {

class PlatformCommand : public Command {
 public:
  std::vector<Argument> arguments() override {
    return {{"--gpu NAME", &gpu_,
             "A built-in GPU, such as h800 or gb200, or a data sheet in YAML; or several, as "
             "h100,b200"},
            {"--nodes N", &nodes_, "Number of nodes; for several GPUs one each, as 12,4"},
            {"--oversubscription R", &oversubscription_,
             "A leaf switch's downlink bandwidth divided by its uplink bandwidth (default: 1)"},
            {"--nic-bandwidth RATE", &nic_bandwidth_,
             "Line rate of one NIC (default: the data sheet's)"},
            {"--leaf-nodes N", &leaf_nodes_, "Nodes under one leaf switch (default: 32)"},
            {"--out FILE.xml", &out_, "The file to write"}};
  }

  Answer run() override {
    const std::vector<NodeGroup> groups = typed_groups();
    const PlatformFile platform = generate_platform(
        groups, option_value("--oversubscription", oversubscription_, values::number(1, 1000), 1.0),
        option_value("--leaf-nodes", leaf_nodes_, values::integer(2, 1024), 32));
    write_file(out_, platform.xml);
    std::vector<std::string> parts;
    std::vector<std::string> names;
    int gpus = 0;
    for (const auto& [gpu, nodes] : groups) {
      parts.push_back(fmt::format("{} with {}", counted(nodes, "node"),
                                  counted(nodes * gpu.gpus_per_node, gpu.name + " GPU")));
      names.push_back(gpu.name);
      gpus += nodes * gpu.gpus_per_node;
    }
    return {fmt::format("Wrote {}: {}.\n", out_, fmt::join(parts, ", and ")),
            json_text({{"file", out_},
                       {"gpu", fmt::to_string(fmt::join(names, ","))},
                       {"nodes", platform.nodes()},
                       {"gpus", gpus}})};
  }

 private:
  std::vector<NodeGroup> typed_groups() const {
    const std::vector<std::string> counts = split(nodes_, ',');
    // The name of a single data sheet may have a comma.
    const std::vector<std::string> types =
        std::filesystem::exists(gpu_) ? std::vector{gpu_} : split(gpu_, ',');
    if (types.empty() || counts.size() != types.size()) {
      throw InputError({"--nodes"}, "it must have one count for each GPU of --gpu",
                       "write --gpu h100 --nodes 12, or --gpu h100,b200 --nodes 12,4");
    }
    std::vector<NodeGroup> groups;
    for (const std::string& type : types) {
      Gpu gpu = load_gpu(option_value("--gpu", type, values::builtin_or_file(gpu_folder)));
      gpu.nic_bandwidth =
          option_value("--nic-bandwidth", nic_bandwidth_, bandwidth_value(), gpu.nic_bandwidth);
      const int nodes = option_value("--nodes", counts[groups.size()],
                                     values::integer(1, max_platform_gpus / gpu.gpus_per_node));
      groups.push_back({gpu, nodes});
    }
    return groups;
  }

  std::string gpu_;
  std::string nodes_;
  std::optional<std::string> oversubscription_;
  std::optional<std::string> nic_bandwidth_;
  std::optional<std::string> leaf_nodes_;
  std::string out_;
};

const Registered<PlatformCommand> platform_command(
    100, "platform", "Write a SimGrid platform of any size",
    {"epsim platform --gpu h800 --nodes 278 --out site.xml",
     "epsim platform --gpu h20 --nodes 64 --oversubscription 2 --nic-bandwidth 200Gbps --out "
     "site.xml"});

}  // namespace
}  // namespace epsim
