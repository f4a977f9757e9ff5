#include "results/step.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "config/values.hpp"
#include "core/text.hpp"
#include "step/calibrated_range.hpp"

namespace epsim {
namespace {

/// The KV memory of a request, in tokens: whole KV blocks, plus any fixed state.
double in_blocks(const InstanceDesign& design, double tokens) {
  return in_whole_tiles(tokens, design.limits.kv_block) +
         (tokens > 0 ? design.memory.state_tokens_at(tokens) : 0);
}

RankBatch batch_of(const PoolDesign& design, const StepQuery& query) {
  const int tp = design.layout.rank_gpus();
  const double on_rank = std::round(query.batch * tp);
  if (on_rank < 1 || std::abs(query.batch * tp - on_rank) > 0.01) {
    throw InputError({},
                     fmt::format("a batch of {} per GPU makes {} for a rank of {} GPUs",
                                 query.batch, query.batch * tp, tp),
                     fmt::format("give a multiple of {:g}", 1.0 / tp));
  }
  if (query.phase == Phase::prefill) return prefill_batch(design.model, on_rank, query.context);
  const RankBatch decoding = decode_batch(design.model, on_rank, query.context);
  if (query.phase == Phase::decode) return decoding;
  if (design.role != Role::colocated) {
    throw InputError({}, "only a colocated instance takes mixed steps",
                     "use --phase prefill or decode, or a scenario with `colocated`");
  }
  return decoding.plus(prefill_batch(design.model, query.chunk, query.chunk));
}

double largest_batch(const InstanceDesign& design, const StepQuery& query) {
  const MemoryBudget& memory = design.memory;
  const int tp = design.layout.rank_gpus();
  if (query.phase != Phase::prefill) {
    const double room = std::max(0.0, memory.kv_tokens_per_rank - in_blocks(design, query.chunk));
    const double each = in_blocks(design, query.context) + memory.exchange_tokens();
    return std::floor(std::min(room / each, memory.most_requests) / design.limits.lanes) / tp;
  }
  // Activations grow with the batch, and a prompt's whole KV must fit however it is cut.
  const Bytes per_token = memory.activations / design.limits.token_budget * tp;
  const Bytes room = memory.kv_capacity - memory.own_pool_size() + memory.activations;
  return std::floor(
      std::max(0.0, std::min(room / (per_token + tp * memory.cache_on_gpu.per_token),
                             (room - memory.cache_on_gpu.of(query.context)) / per_token)));
}

}  // namespace

std::string batch_text(double batch) {
  return batch == std::floor(batch) ? with_commas(batch) : fmt::format("{:g}", batch);
}

std::string batch_text(double batch, const Layout& layout) {
  std::string on_gpu = batch_text(batch) + " a GPU";
  if (layout.rank_gpus() == 1) return on_gpu;
  return fmt::format("{} a rank ({})", with_commas(batch * layout.rank_gpus()), on_gpu);
}

Value<Phase> phase_value() {
  return values::choice<Phase>({{"prefill", Phase::prefill}, {"decode", Phase::decode}});
}
Value<double> batch_value() { return values::number(0.001, 1 << 20); }
Value<int> context_value() { return values::integer(1, 1 << 27); }

void declare(Settings& settings, StepQuery& query) {
  settings.require("phase", query.phase, phase_value(), "What the step does.");
  settings.require("batch", query.batch, batch_value(),
                   "Per GPU: tokens in prefill, requests in decode.");
  settings.require("context", query.context, context_value(),
                   "The prompt's length in prefill, the KV's in decode.");
}

double StepResult::tokens_per_s_per_gpu() const {
  const double tokens =
      batch.prefill.tokens + batch.decode.requests * design.layout.mtp.tokens_per_step();
  return tokens * design.limits.lanes * design.layout.ranks() / design.layout.gpus /
         (round() / second);
}

StepResult time_step(const Scenario& scenario, const StepQuery& query) {
  return time_step(LoneInstance(scenario, role_for(query.phase), query.pool), query);
}

StepResult time_step(const LoneInstance& instance, const StepQuery& query) {
  const InstanceDesign& design = instance.design;
  const RankBatch batch = batch_of(instance.design, query);
  const StepLoad load = even_load(batch);
  const double held = query.phase == Phase::prefill
                          ? std::max<double>(batch.prefill.tokens, query.context) +
                                batch.prefill.chunks * design.memory.state_tokens_at(query.context)
                          : batch.decode.requests * in_blocks(design, query.context) + query.chunk;
  const double lanes = query.phase == Phase::prefill ? 1 : design.limits.lanes;
  const double in_own_pool =
      (batch.decode.requests + batch.prefill.chunks) * design.memory.snapshots.per_request;
  StepResult result{
      .query = query,
      .design = design,
      .batch = batch,
      .breakdown = instance.step_model().explain(load),
      .placement_imbalance = instance.routing->imbalance(),
      .kv_in_use = lanes * (held + in_own_pool) * design.memory.cache_on_gpu.per_token,
      .exchange_buffer = batch.decode.requests * design.memory.exchange_per_request,
      .max_batch = largest_batch(design, query),
      .warnings = instance.notes};
  if (query.batch > result.max_batch) {
    result.warnings.push_back(fmt::format(
        "a batch of {} does not fit in memory at this context, where at most {} does; "
        "it is timed anyway",
        batch_text(query.batch, design.layout), batch_text(result.max_batch, design.layout)));
  }
  if (query.context > design.limits.max_model_len) {
    result.warnings.push_back(
        fmt::format("the context is beyond the limit of {} here, {} tokens; it is timed anyway",
                    design.model.name, with_commas(design.limits.max_model_len)));
  }
  for (std::string& warning : calibration_warnings(design, load))
    result.warnings.push_back(std::move(warning));
  return result;
}

}  // namespace epsim
