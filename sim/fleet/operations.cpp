#include "fleet/operations.hpp"

#include "config/values.hpp"
#include "core/text.hpp"
#include "hardware/platform_file.hpp"

namespace epsim {
namespace {

Value<std::map<std::string, int>> inventory_value() {
  using Inventory = std::map<std::string, int>;
  const Value<int> count = values::integer(0, max_platform_gpus);
  return {[=](const Node& node, const std::string& key, Inventory& inventory) {
            inventory.clear();
            if (node.kind == Node::Kind::empty || values::is_word(node, "none")) return;
            if (node.kind != Node::Kind::map) {
              throw InputError(node.where, key + " must hold a number of GPUs for each type",
                               "write {h100: 96, b200: 64}");
            }
            for (const Node& type : node.children) {
              const auto [entry, is_new] = inventory.try_emplace(lower_case(type.key));
              if (!is_new)
                throw InputError(type.where, in_quotes(type.key) + " is given twice", "keep one");
              count.read(type, key + "." + type.key, entry->second);
            }
          },
          [=](const Inventory& inventory) {
            if (inventory.empty()) return Node{.kind = Node::Kind::text, .text = "none"};
            Node map{.kind = Node::Kind::map};
            for (const auto& [gpu, gpus] : inventory)
              map.children.emplace_back(count.show(gpus)).key = gpu;
            return map;
          },
          [](const Inventory& /*inventory*/) {
            return SettingInfo{.accepts = "GPUs by type, as {h100: 96, b200: 64}, or none",
                               .json_types = {"object"},
                               .words = {"none"}};
          }};
}

}  // namespace

std::optional<int> FleetSettings::inventory_of(const std::string& gpu) const {
  const auto found = inventory.find(lower_case(gpu));
  return found == inventory.end() ? std::nullopt : std::optional(found->second);
}

Value<Seconds> mtbf_value() { return values::quantity(minute, 36500 * day); }

void declare(Settings& settings, FleetSettings& fleet) {
  settings.add(
      "startup", fleet.startup, values::quantity(Seconds{}, day),
      "An instance's time to start, to which loading its weights from storage is added. Assumed.");
  settings.add("drain", fleet.drain, values::quantity(Seconds{}, day),
               "How long before its release an instance stops taking requests. Any that are still "
               "running at its release move to another instance. Assumed.");
  settings.add("max_nodes", fleet.max_nodes, values::or_word("none", values::integer(1, 65536)),
               "The most nodes that all pools may use together.");
  settings.add("max_power", fleet.max_power,
               values::or_word("none", values::quantity(Watts{1}, 1e6 * megawatt)),
               "The most all-in power that the GPUs in use may have together.");
  settings.add("inventory", fleet.inventory, inventory_value(),
               "The stock of GPUs that the pools share. What one releases, another can start on.");
  settings.add(
      "rebalance", fleet.rebalance, values::or_word("never", values::quantity(minute, 30 * day)),
      "How often EPLB places the experts anew when `experts.drift` is set. Published by DeepSeek.");
  settings.add("run_out", fleet.run_out,
               values::or_word("auto", values::quantity(Seconds{}, longest_run_out)),
               "How long the fleet goes on after arrivals stop. What is left then is `unfinished`. "
               "auto is until it is done, or has stood still for 2h.");
}

void declare(Settings& settings, Fault& fault) {
  using Kind = Fault::Kind;
  settings.require(
      "kind", fault.kind,
      values::choice<Kind>({{"node_loss", Kind::node_loss},
                            {"gpu_loss", Kind::gpu_loss},
                            {"slow_gpu", Kind::slow_gpu},
                            {"slow_nic", Kind::slow_nic}}),
      "A loss takes down every instance that has the part. They start again with a spare.");
  settings.require("pool", fault.pool, values::text(), "The name of the pool that it strikes.");
  settings.add("node", fault.node, values::integer(0, 65535),
               "The node, counted from 0 through the pool's instances in order.");
  settings.add("gpu", fault.gpu, values::integer(0, 127),
               "The GPU in that node, or for `slow_nic` the GPU whose NIC it is.");
  settings.add("speed", fault.speed, values::or_word("none", values::fraction(0.001, 1)),
               "The share of its speed that a slow part keeps.");
  settings.add("at", fault.at, values::moment(), "When it happens.");
  settings.add("until", fault.until, values::or_word("never", values::moment()),
               "When a slow part recovers.");
}

void declare(Settings& settings, FailureSettings& failures) {
  settings.add("events", failures.events, values::list_of(values::record<Fault>()),
               "Scripted losses and slow parts.");
  settings.add("node_mtbf", failures.node_mtbf, values::or_word("none", mtbf_value()),
               "One node's mean time between random losses.");
  settings.add("retries", failures.retries, values::integer(0, 100),
               "How many times a request is retried after its instance is lost.");
  settings.add("detection", failures.detection, values::quantity(Seconds{}, day),
               "How long a loss goes unnoticed. Until then its instances are sent requests, and "
               "answer none.");
  settings.add("spares", failures.spares, values::or_word("unlimited", values::integer(0, 65536)),
               "Nodes that stand by, unbilled, to replace lost ones. With none left, an instance "
               "waits for a repair.");
  settings.add("repair", failures.repair,
               values::or_word("never", values::quantity(Seconds{}, 366 * day)),
               "How long after its loss is noticed a node becomes a spare.");
}

}  // namespace epsim
