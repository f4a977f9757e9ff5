#include "analysis/launch/manifests/pod_pools.hpp"

#include <fmt/format.h>

#include "analysis/launch/manifests/manifests.hpp"
#include "core/text.hpp"

namespace epsim::launch {
namespace {

/// Checks the instances that the commands start against the GPUs that the pods hold.
std::int64_t within_gpus(std::int64_t units, const std::vector<const Process*>& servers,
                         std::int64_t gpus, ImportedFleet& fleet) {
  std::int64_t held = 0;
  for (const Process* server : servers) {
    const Pods& pods = *server->pods;
    if (pods.gpus == 0) return units;
    if (pods.is_counted)
      held += std::int64_t{std::max(1, pods.replicas.value_or(1))} * pods.nodes * pods.gpus;
  }
  const std::string name = in_quotes(servers.front()->pods->name);
  if (held > units * gpus) {
    fleet.assumptions.push_back(
        fmt::format("{} holds {} GPUs, of which only the {} that its command uses are paid for",
                    name, held, units * gpus));
  }
  if (held >= units * gpus) return units;
  if (held % gpus != 0) {
    throw InputError(servers.front()->where,
                     fmt::format("an instance of {} takes {} GPUs, and its pods have {} in all",
                                 name, gpus, held),
                     "give the manifests of all its nodes, or correct the sizes");
  }
  fleet.assumptions.push_back(
      fmt::format("the pods of {} are the nodes of {}, going by their GPUs", name,
                  counted(static_cast<double>(held) / static_cast<double>(gpus), "instance")));
  return held / gpus;
}

}  // namespace

Node units_of_pods(const std::vector<const Process*>& servers, const Facts& facts,
                   ImportedFleet& fleet) {
  const Pods& first = *servers.front()->pods;
  std::int64_t units = 0;
  for (const Process* server : servers) {
    if (!server->pods) {
      throw InputError(server->where, "other servers of this pool are in manifests",
                       "give either manifests or commands");
    }
    if (leads_instance(*server)) units += std::max(1, server->pods->replicas.value_or(1));
  }
  units = within_gpus(std::max<std::int64_t>(1, units) * count_of(facts, "replicas"), servers,
                      count_of(facts, "gpus"), fleet);
  Node count{.kind = Node::Kind::text, .text = std::to_string(units), .where = first.where};
  for (const Process* server : servers) {
    const std::optional<Node>& object = server->pods->scaler;
    if (!object) continue;
    const int replicas = std::max(1, first.replicas.value_or(1));
    const std::int64_t each = units / replicas;
    Manifests notes;
    std::optional<Node> scaler =
        read_scaler(*object, static_cast<int>(std::clamp<std::int64_t>(each, 1, 4096)), notes);
    const bool is_part = std::ranges::any_of(
        servers, [&](const Process* other) { return other->pods->name != server->pods->name; });
    if (scaler && (is_part || units % replicas != 0)) {
      notes.not_modelled = {title_of(*object) + ", which scales only a part of " +
                            (is_part ? "the pool" : "an instance")};
      scaler.reset();
    }
    for (const std::string& note : notes.not_modelled) fleet.not_modelled.push_back(note);
    if (!scaler) continue;
    for (const std::string& note : notes.assumptions) fleet.assumptions.push_back(note);
    const auto limit = [&](const char* key) { return *parse_number(text_at(*scaler, key)); };
    if (const auto now = static_cast<double>(units);
        first.replicas && now >= limit("min") && now <= limit("max"))
      set_value(*scaler, "initial", count);
    fleet.assumptions.emplace_back(
        "a new replica serves after fleet.startup and the loading of its weights; set that to what "
        "you see");
    Node varying{.where = object->where};
    set_value(varying, "autoscaler", *scaler);
    return varying;
  }
  return count;
}

std::optional<std::string> gpu_of_pods(const Process& server, ImportedFleet& fleet) {
  if (!server.pods) return {};
  const std::vector<GpuLabel>& labels = server.pods->gpu_labels;
  const auto known =
      std::ranges::find_if(labels, [](const auto& each) { return !each.gpu.empty(); });
  for (const GpuLabel& label : labels) {
    const std::string text = in_quotes(label.text);
    if (known == labels.end() && label.is_product) {
      throw InputError(label.where, fmt::format("the GPU {} is not built in", text),
                       "name a data sheet of your own, or the nearest GPU, with --gpu");
    }
    if (known == labels.end()) {
      fleet.not_modelled.push_back("the instance type " + text);
    } else if (label.is_variant || (!label.gpu.empty() && label.gpu != known->gpu)) {
      fleet.assumptions.push_back(fmt::format(
          "{} is like the built-in {}; if it is not, name another or a data sheet with --gpu", text,
          known->gpu));
    }
  }
  return known != labels.end() ? std::optional(known->gpu) : std::nullopt;
}

void note_small_pods(const Process& server, const PoolDesign& design, ImportedFleet& fleet) {
  if (!server.pods || server.pods->gpus == 0) return;
  const int each = server.pods->gpus;
  if (each >= std::min(design.layout.gpus, design.gpu.gpus_per_node)) return;
  fleet.not_modelled.push_back(fmt::format(
      "the network between the {} pods of an instance of {} (give a data sheet with gpus_per_node: "
      "{})",
      design.layout.gpus / each, in_quotes(server.pods->name), each));
}

}  // namespace epsim::launch
