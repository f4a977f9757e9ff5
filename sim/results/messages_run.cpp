#include "results/messages_run.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "core/log.hpp"
#include "core/quantities.hpp"
#include "engine/messages/messages_backend.hpp"
#include "fleet/live_experts.hpp"
#include "scenario/notes.hpp"
#include "step/flat_fabric.hpp"

namespace epsim {
namespace {

/// What simulating a pool's steps of one kind costs. A busy instance steps without a break however
/// light its load.
struct StepHostCost {
  StepHostCost(const Scenario& scenario, const PoolDesign& design, const MessageDetail& detail,
               bool has_prompts) {
    const Layout& layout = design.layout;
    constexpr int typical_context = 2048;
    const int per_gpu = has_prompts ? design.limits.token_budget / layout.rank_gpus() / 16 + 1 : 16;
    const int on_rank = per_gpu * layout.rank_gpus();
    const StepLoad load =
        even_load(has_prompts ? prefill_batch(design.model, on_rank, typical_context)
                              : decode_batch(design.model, on_rank, typical_context));
    StepModel model(design, flat_fabric(design.gpu, layout.gpus),
                    std::make_shared<ExpertRouting>(initial_routing(scenario, design)));
    step = model.round(load) / design.limits.lanes;
    per_step = host_time(design, model.execution(load), detail, per_gpu);
    instances = design.most_units;
  }

  Seconds step;
  Seconds per_step;
  double instances = 0;
};

struct RunHostCost {
  Seconds host_time;
  Seconds span;  // of the traffic that was counted
};

/// One kind of step in one pool, and the traffic so far that may need it.
struct StepDemand {
  StepHostCost cost;
  double units = 0;    // prompts, or output tokens
  double longest = 1;  // of one request, in steps

  Seconds host_time(Seconds span) const {
    return std::min(units, cost.instances * (span / cost.step + longest)) * cost.per_step;
  }
};

/// Reads the workload until its end, or until it is clear that it costs too much.
RunHostCost estimate_run(const Scenario& scenario, const Deployment& deployment,
                         const std::vector<MessageDetail>& detail) {
  const Routes& routes = deployment.routes;
  std::map<PoolId, StepDemand> prefill;
  std::map<PoolId, StepDemand> decode;
  for (const PoolDesign& pool : deployment.designs) {
    if (prefills(pool.role))
      prefill.emplace(pool.id, StepDemand{{scenario, pool, detail[pool.id], true}});
    if (decodes(pool.role))
      decode.emplace(pool.id, StepDemand{{scenario, pool, detail[pool.id], false}});
  }
  const Workload workload = preview_workload(scenario.workload, scenario.seed, scenario.duration);
  const Seconds end = workload.duration.value_or(Seconds::infinite());
  RunHostCost cost;
  Seconds decoding;  // of all the requests, one after another
  for (auto batch = workload.source->next_batch(); !batch.empty();
       batch = workload.source->next_batch()) {
    for (const Request& request : batch) {
      cost.span = workload.concurrency ? decoding / *workload.concurrency : request.arrival;
      if (cost.span > end || cost.host_time > max_host_time) return cost;
      const PoolSet pools = routes.prompt_pools(routes.model_asked_for(request.model),
                                                request.traffic_class, request.input_tokens);
      for (const PoolId pool : pools) {
        prefill.at(pool).units += 1.0 / pools.size();
        const PoolSet decoders =
            routes.decode_pools(pool, request.traffic_class, request.input_tokens);
        for (const PoolId decoder : decoders) {
          StepDemand& own = decode.at(decoder);
          const double tokens = 1.0 * request.output_tokens / pools.size() / decoders.size();
          own.units += tokens;
          own.longest = std::max<double>(own.longest, request.output_tokens);
          decoding += tokens * own.cost.step;
        }
      }
      cost.host_time = {};
      for (const auto* kind : {&prefill, &decode}) {
        for (const auto& [pool, demand] : *kind) cost.host_time += demand.host_time(cost.span);
      }
    }
  }
  return cost;
}

}  // namespace

Execution costliest_execution(const PoolDesign& design) {
  return execution_for(design.layout, !decodes(design.role), decodes(design.role), Overlap::none);
}

RunOptions messages_run_options(const Scenario& scenario, const Deployment& deployment,
                                MessageOptions options) {
  options.layers = options.layers.value_or(default_run_layers);
  const std::vector<PoolDesign>& designs = deployment.designs;
  std::vector<MessageDetail> detail;
  std::vector<std::string> flows;
  std::vector<std::string> layers;
  for (const PoolDesign& design : designs) {
    detail.push_back(choose_detail(design, costliest_execution(design), options, millisecond));
    flows.push_back(fmt::format("{} {}in {}", flow_mode_name(detail.back().flows),
                                flows.empty() ? "flows " : "", design.name));
    const Model& model = design.model;
    note_once(layers,
              fmt::format("{} of {} {}layers", std::min(*options.layers, model.main_layers()),
                          model.main_layers(), model.is_dense() ? "" : "MoE "));
  }
  const RunHostCost cost =
      locating(scenario.source, [&] { return estimate_run(scenario, deployment, detail); });
  if (cost.host_time > max_host_time) {
    throw InputError(
        {},
        fmt::format("the workload is too long for the messages engine: its first {} alone would "
                    "take over {} to simulate",
                    rounded_text(cost.span), exact_text(max_host_time)),
        "set a shorter duration and fewer units, or run on fast and see one step on messages with "
        "--window and --replay");
  }
  const std::string in_words =
      fmt::format("{} a step, {}", fmt::join(layers, " or "), fmt::join(flows, " and "));
  log_info("messages engine: " + in_words);
  if (cost.host_time > notable_host_time) {
    log_warning(fmt::format("this run will take very roughly {} on the messages engine",
                            rounded_text(cost.host_time)));
  }
  return {.engine = "messages",
          .engine_detail = in_words,
          .backend = [detail, seed = scenario.seed](Platform& platform) {
            return make_messages_backend(platform, detail, seed);
          }};
}

}  // namespace epsim
