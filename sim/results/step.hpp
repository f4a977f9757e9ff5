#pragma once

#include <string>
#include <vector>

#include "core/json.hpp"
#include "scenario/deployment.hpp"
#include "step/step_model.hpp"

namespace epsim {

/// What the batch of a single step holds.
enum class Phase { prefill, decode, mixed };

constexpr const char* phase_name(Phase phase) {
  return std::array{"prefill", "decode", "mixed"}[static_cast<int>(phase)];
}
/// The pool that takes such a step.
constexpr Role role_for(Phase phase) {
  return phase == Phase::prefill ? Role::prefill : Role::decode;
}

/// One step in which every rank has the same work. In a pipeline, each lane has such a batch.
struct StepQuery {
  Phase phase = Phase::decode;
  double batch =
      1;  // per GPU of a stage, over both microbatches: tokens in prefill, and else requests
  int context = 1;  // the prompt's length in prefill, and else the KV's
  int chunk = 0;    // mixed: the length of a prompt that each rank computes beside its requests
  std::optional<std::string> pool;  // needed where several could take the step
};

/// Without `mixed`, which needs a chunk as well.
Value<Phase> phase_value();
Value<double> batch_value();
Value<int> context_value();
void declare(Settings& settings, StepQuery& query);

struct StepResult {
  StepQuery query;
  InstanceDesign design;
  RankBatch batch;  // of each rank
  StepBreakdown breakdown;
  double placement_imbalance = 1;  // without sampling noise
  Bytes kv_in_use;                 // on each GPU
  Bytes exchange_buffer;           // of the low-latency all-to-all, which shares the KV's room
  double max_batch = 0;            // the most per GPU that fits in memory at this context
  std::vector<std::string> warnings;

  /// From one step of the batch to its next.
  Seconds round() const { return round_of(breakdown.legs, design.limits.lanes); }
  /// Accepted MTP tokens count.
  double tokens_per_s_per_gpu() const;
};

/// On the `fast` engine. It loads a platform, so a process can call it once.
StepResult time_step(const Scenario& scenario, const StepQuery& query);
/// The same on an instance that is already loaded, as often as wanted.
StepResult time_step(const LoneInstance& instance, const StepQuery& query);

/// A batch per GPU, which is a fraction where a tensor-parallel group shares a request.
std::string batch_text(double batch);
/// The same with its unit: "64 a GPU", or under tensor parallelism "12 a rank (1.5 a GPU)".
std::string batch_text(double batch, const Layout& layout);
Json step_json(const StepResult& result);
std::string step_text(const StepResult& result);

}  // namespace epsim
