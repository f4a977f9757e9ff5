#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>

#include "analysis/cli/command.hpp"
#include "core/log.hpp"
#include "core/text.hpp"
#include "experts/eplb.hpp"
#include "experts/routing.hpp"
#include "model/checkpoint/hub.hpp"

namespace epsim {
namespace {

void check_eplb_shape(const EplbShape& shape, int experts) {
  const auto divides = [](const char* flag, int part, int whole, const char* of) {
    if (whole % part == 0) return;
    throw InputError({flag}, fmt::format("{} does not divide the {} {}", part, whole, of),
                     "give a divisor");
  };
  divides("--groups", shape.groups, experts, "experts");
  divides("--nodes", shape.nodes, shape.gpus, "GPUs");
  if (shape.slots < experts || shape.slots % shape.gpus != 0) {
    const int fitting = (std::max(shape.slots, experts) + shape.gpus - 1) / shape.gpus * shape.gpus;
    throw InputError({"--slots"},
                     fmt::format("{} slots cannot hold {} experts with as many on each of {} GPUs",
                                 shape.slots, experts, shape.gpus),
                     fmt::format("use {}", fitting));
  }
}

/// SGLang loads a row for every layer, so a load without the dense ones gets empty rows for them.
void add_dense_layers(LoadMatrix& load, const Path& file, const Model& model) {
  check_load_shape(load, model, file);
  if (std::ssize(load) >= model.layers) return;
  if (model.is_interleaved) {
    throw InputError({file},
                     model.name + " has dense layers among the others, and the load lacks them",
                     "give a row for every layer, with zeros for those that have no experts");
  }
  load.insert(load.begin(), model.layers - load.size(), std::vector<double>(load[0].size()));
}

void warn_if_dense_layers_lack(const LoadMatrix& load) {
  for (const std::string& name : builtin_names(model_folder)) {
    const Model model = load_model(find_builtin_or_file(model_folder, name));
    if (model.dense_layers == 0 || model.is_interleaved || std::ssize(load) != model.moe_layers() ||
        std::ssize(load[0]) != model.experts.routed) {
      continue;
    }
    log_warning(
        fmt::format("if this load is {0}'s, SGLang needs a map of {1} rows; add --model {0}", name,
                    model.layers));
  }
}

class EplbCommand : public Command {
 public:
  std::vector<Argument> arguments() override {
    return {
        {"LOAD", &load_,
         "Token counts by layer and expert, as SGLang records them: its logical_count or its CSV"},
        {"--slots N", &slots_, "Expert slots in a layer, redundant ones included"},
        {"--groups N", &groups_, "Expert groups. Each stays on one node if the nodes divide them"},
        {"--nodes N", &nodes_, "Nodes in the instance"},
        {"--gpus N", &gpus_, "GPUs in the instance"},
        {"--model NAME", &model_,
         "Give the map a row for each of this model's layers, dense ones too"}};
  }

  Answer run() override {
    const auto count = values::integer(1, 16384);
    const EplbShape shape{
        option_value("--slots", slots_, count), option_value("--groups", groups_, count),
        option_value("--nodes", nodes_, count), option_value("--gpus", gpus_, count)};
    LoadMatrix load = read_logical_count(load_);
    if (model_) {
      const Path model = option_value("--model", *model_, model_value());
      add_dense_layers(load, load_, load_model(model));
    } else {
      warn_if_dense_layers_lack(load);
    }
    const int experts = static_cast<int>(load[0].size());
    check_eplb_shape(shape, experts);

    std::vector<std::vector<int>> map;
    ExpertRouting balanced{.gpus = shape.gpus, .slots_per_gpu = shape.slots / shape.gpus};
    ExpertRouting in_order = balanced;
    for (const std::vector<double>& row : load) {
      map.push_back(place_experts(row, shape));
      if (std::accumulate(row.begin(), row.end(), 0.0) <= 0) continue;
      balanced.layers.push_back(route_layer(map.back(), row));
      in_order.layers.push_back(route_layer(experts_in_order(experts, shape.slots), row));
    }
    std::string text = fmt::format(
        "{} layers of {} experts in {} slots on {} GPUs, by the {} policy\n", load.size(), experts,
        shape.slots, shape.gpus, shape.groups % shape.nodes == 0 ? "hierarchical" : "global");
    if (!balanced.layers.empty()) {
      text +=
          "\n" +
          text_table({{"busiest GPU over the mean", fmt::format("{:.3f}", balanced.imbalance())},
                      {"the same without EPLB", fmt::format("{:.3f}", in_order.imbalance())},
                      {"replicas beside their twin, a layer",
                       fmt::format("{:.1f}", balanced.colocated_replicas())}},
                     "lr");
    }
    // SGLang passes every key of this file to its loader, so the map must stand alone.
    return {text +
                "\nWith --json the placement is printed, as SGLang's --init-expert-location loads "
                "it.\n",
            Json{{"physical_to_logical_map", map}}.dump() + "\n"};
  }

 private:
  std::string load_;
  std::string slots_;
  std::string groups_;
  std::string nodes_;
  std::string gpus_;
  std::optional<std::string> model_;
};

const Registered<EplbCommand> eplb_command(
    90, "eplb", "Replicate and place experts for a recorded load",
    {"epsim eplb load.json --slots 288 --groups 8 --nodes 4 --gpus 32 --json > placement.json"});

}  // namespace
}  // namespace epsim
