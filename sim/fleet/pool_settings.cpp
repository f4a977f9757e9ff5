#include "fleet/pool_settings.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "config/values.hpp"
#include "fleet/operations.hpp"
#include "hardware/gpu.hpp"
#include "model/checkpoint/hub.hpp"
#include "model/model.hpp"
#include "policy/balancer.hpp"

namespace epsim {
namespace {

Settings varying_count(InstanceCount& count) {
  Settings settings;
  settings.add("schedule", count.schedule, values::list_of(values::record<ScheduleEntry>()),
               "The number of instances billed at each time. Added instances serve once they have "
               "started up, and removed ones drain before their time ends.");
  settings.add("autoscaler", count.autoscaler,
               values::or_word("none", values::record<AutoscalerSettings>()),
               "Sizes the pool from what it observes.");
  return settings;
}

void check_count(const InstanceCount& count, const Node& node, const std::string& key) {
  if (count.schedule.empty() != count.autoscaler.has_value()) {
    throw InputError(node.where, key + " needs either a schedule or an autoscaler",
                     "give one of them, or a number");
  }
  if (!count.autoscaler) return;
  const AutoscalerSettings& limits = *count.autoscaler;
  if (limits.min > limits.max) {
    throw InputError(
        node.locate("autoscaler.min"),
        fmt::format("{}.autoscaler: min ({}) is above max ({})", key, limits.min, limits.max),
        "lower min or raise max");
  }
  if (limits.is_hpa() && (limits.utilisation || limits.latency ||
                          limits.cool_down != AutoscalerSettings{}.cool_down)) {
    throw InputError(node.locate("autoscaler"),
                     key + ".autoscaler: hpa has no utilisation, latency or cool_down",
                     "give it `targets`, and behavior.scale_down.window");
  }
  if (!limits.is_hpa() && limits.hpa != HpaSettings{}) {
    throw InputError(node.locate("autoscaler"),
                     key + ".autoscaler: targets, external, behavior and sync_period are for hpa",
                     "add `policy: hpa`, or leave them out");
  }
  if (limits.initial && (limits.initial < limits.min || limits.initial > limits.max)) {
    throw InputError(node.locate("autoscaler.initial"),
                     key + ".autoscaler.initial is outside the limits",
                     fmt::format("give {} to {}", limits.min, limits.max));
  }
}

Value<double> nodes_value() { return values::number(0.01, 1e5); }

Settings varying_count(NodeCount& count) {
  Settings settings;
  settings.require("schedule", count.schedule, values::list_of(values::record<NodeCount::Entry>()),
                   "The nodes at each time.");
  return settings;
}

void check_count(const NodeCount& count, const Node& node, const std::string& key) {
  if (count.schedule.empty())
    throw InputError(node.where, key + ".schedule is empty", "give it entries, or give a number");
}

/// A number or a map, so that setting a number replaces a schedule and cannot conflict with it.
template <class Count>
Value<Count> count_value(const Value<decltype(Count::fixed)>& number) {
  return {[=](const Node& node, const std::string& key, Count& count) {
            if (node.kind != Node::Kind::map) return number.read(node, key, count.fixed);
            varying_count(count).read(node, key);
            check_count(count, node, key);
          },
          [=](Count count) {
            return count.is_fixed() ? number.show(count.fixed) : varying_count(count).show();
          },
          [=](Count count) {
            SettingInfo info = number.describe(count.fixed);
            info.accepts += ", or keys";
            info.json_types.emplace_back("object");
            info.children = varying_count(count).describe().children;
            return info;
          }};
}

void declare_entry(Settings& settings, PoolSettings& pool) {
  const auto format = values::or_word("scenario", precision_value());
  settings.add("role", pool.role, role_value(), "What its instances do.");
  settings.add("model", pool.model, values::or_word("scenario", model_value()),
               "The model that it serves.");
  settings.add(
      "served_name", pool.served_name, values::or_word("auto", values::text()),
      "The name by which requests ask for that model. auto is that of its file or folder.");
  settings.add("serves", pool.serves, values::record<Serves>(),
               "The requests of its model that it is for. With none of these keys, it takes those "
               "that no other pool is for.");
  if (pool.role == Role::prefill) {
    settings.add("decode_in", pool.decode_in, names_value("auto"),
                 "For a prefill pool: the decode pools that it hands its requests to. auto is all "
                 "of its model.");
  }
  settings.add("weights", pool.weights, format, "The format of its weights.");
  settings.add("activations", pool.activations, format, "The format of its activations.");
  settings.add("kv_cache", pool.kv_cache, format,
               "The format of its KV cache. A prefill pool has that of its decode pools.");
  settings.add("experts", pool.experts,
               values::or_word("scenario", values::record<ExpertSettings>()),
               "Where its experts' load and placement differ from the scenario's.");
  settings.add("node_mtbf", pool.node_mtbf, values::or_word("scenario", mtbf_value()),
               "The mean time between random losses of one of its nodes.");
}

}  // namespace

Value<Role> role_value() {
  return values::choice<Role>(
      {{"prefill", Role::prefill}, {"decode", Role::decode}, {"colocated", Role::colocated}});
}

void declare(Settings& settings, NodeCount::Entry& entry) {
  settings.require("from", entry.from, values::moment(), "When this size is first billed.");
  settings.require("nodes", entry.nodes, nodes_value(), "The nodes from then on.");
}

Value<NodeCount> node_count_value() { return count_value<NodeCount>(nodes_value()); }

int InstanceCount::most() const {
  if (autoscaler) return autoscaler->max;
  int most = schedule.empty() ? fixed : 0;
  for (const ScheduleEntry& entry : schedule) most = std::max(most, entry.units);
  return most;
}

void declare(Settings& settings, PoolSettings& pool) {
  if (pool.is_named()) declare_entry(settings, pool);
  declare(settings, static_cast<InstanceSettings&>(pool));
  settings.add("units", pool.units, count_value<InstanceCount>(values::integer(1, max_units)),
               "The number of instances, or how it varies.");
  settings.add(
      "nodes", pool.nodes, values::or_word("none", node_count_value()),
      "In place of `units`: as many instances as fit on so many nodes. `redundant_experts` "
      "is then rounded up to what the EP size divides.");
  settings.add(
      "gpu", pool.gpu, values::or_word("platform", values::builtin_or_file(gpu_folder)),
      "This pool's GPU type, where it is not the platform's. A platform file must have a "
      "cluster of that name; its own are the last cluster for decode, and else the first.");
  settings.add(
      "software", pool.software, values::or_word("scenario", software_value()),
      "This pool's software profile. Keys without a `base` override the scenario's profile.");
  settings.add("balancer", pool.balancer, policy_value(policies_of<Balancer>()),
               "How requests are spread over the instances, and over an instance's ranks.");
  if (pool.role == Role::colocated) {
    settings.add("batching", pool.batching, values::or_word("auto", batching_value()),
                 "How prompts and running requests share the steps. auto is the profile's.");
  }
  if (!prefills(pool.role)) return;
  settings.add(
      "attention_cap", pool.attention_cap,
      values::or_word("auto", values::quantity(10 * microsecond, hour)),
      pool.role == Role::colocated
          ? "The most time per layer that a rank spends on prompts' attention in a step. "
            "auto is no limit."
          : "The most attention time per layer that a rank takes on in a step, so that a "
            "long prompt does not stall the others. `auto` is that of a full step of "
            "8,192-token prompts, and up to four times that while more than a step is queued. "
            "With the profile of vLLM, SGLang or TensorRT-LLM it is no limit.");
}

}  // namespace epsim
