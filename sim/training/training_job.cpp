#include "training/training_job.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/text.hpp"
#include "hardware/platform_file.hpp"

namespace epsim {
namespace {

/// Microbatches times stages. The graph of so many takes about 600 MB.
constexpr double max_stage_passes = 500'000;

class DoesNotFit : public SettingError {
 public:
  using SettingError::SettingError;
};

int microbatches_of(const TrainingDesign& design, int pipelines) {
  const TrainingSettings& settings = design.settings;
  const PipelineSchedule& schedule = design.schedule();
  const double at_once = 1.0 * pipelines * settings.microbatch;
  const double needed = std::ceil(settings.batch / at_once);
  const int fewest = schedule.fewest_microbatches(settings.pp);
  if (settings.batch < fewest * at_once) {
    throw SettingError(
        "training.batch",
        fmt::format("{} sequences give each of the {} pipelines {:.4g} microbatches, and {} needs "
                    "{} to fill {} stages",
                    with_commas(settings.batch), with_commas(pipelines), settings.batch / at_once,
                    schedule.name, fewest, settings.pp),
        fmt::format("raise batch to {:.0f}, or lower gpus{}", fewest * at_once,
                    settings.microbatch > 1 ? " or microbatch" : ""));
  }
  if (needed * settings.pp > max_stage_passes) {
    throw SettingError(
        "training.batch",
        fmt::format("{} microbatches through {} stages are over the limit of {} passes",
                    with_commas(needed), settings.pp, with_commas(max_stage_passes)),
        "lower batch, or raise gpus or microbatch");
  }
  return static_cast<int>(in_whole_tiles(needed, schedule.copies));
}

RankHolding holding_of(const TrainingDesign& design, int replicas, int microbatches, int rank) {
  const TrainingSettings& settings = design.settings;
  const PipelineSchedule& schedule = design.schedule();
  constexpr Bytes usual_reserve = 3 * gigabyte;  // assumed: a serving engine's count does not apply
  RankHolding holding{.reserved =
                          design.group.software.costs.reserved_memory.value_or(usual_reserve)};
  bool has_embedding = false;
  bool has_head = false;
  Bytes recomputed;
  for (const int stage : schedule.stages_of(settings.pp, rank)) {
    const ModelPart& part = design.stages[stage];
    holding.replicated.add(part.replicated);
    holding.experts.add(part.experts);
    has_head |= stage == settings.pp - 1;
    has_embedding |= stage == 0 || (has_head && design.trains_mtp());
    if (settings.recompute == Recompute::full)
      recomputed = std::max(recomputed, part.largest_layer);
  }
  if (has_head) holding.replicated.add(design.vocabulary_matrix());
  if (has_embedding && !(has_head && design.group.model.tied_embeddings))
    holding.replicated.add(design.vocabulary_matrix());
  holding.own_parameters =
      (holding.replicated.count / design.group.layout.ep + holding.experts.count) /
      (replicas * schedule.copies);

  const std::vector<Chunk> order = schedule.order(settings.pp, microbatches, rank);
  const auto peak = [&](const std::vector<KeptActivations>& kept) {
    const std::vector<double> held = activations_held(order, kept);
    return *std::max_element(held.begin(), held.end());
  };
  holding.activations = Bytes{peak(kept_activations(design))} + recomputed;
  holding.most_in_flight = static_cast<int>(peak(std::vector<KeptActivations>(settings.pp)));
  return holding;
}

/// Tries a few changes of settings, the smallest first, and describes the first with which the job
/// fits in memory. Empty if none does.
std::string fitting_change(const TrainingDesign& design, std::uint64_t seed) {
  const InstanceDesign& group = design.group;
  const TrainingSettings& given = design.settings;
  std::vector<std::pair<std::string, TrainingSettings>> changes;
  const auto change = [&](std::string words) -> TrainingSettings& {
    return changes.emplace_back(std::move(words), given).second;
  };
  if (given.microbatch > 1) change("microbatch: 1").microbatch = 1;
  if (given.recompute == Recompute::none)
    change("recompute: selective").recompute = Recompute::selective;
  for (int factor = 2; factor <= 64 && given.gpus * factor <= max_platform_gpus; factor *= 2) {
    change(fmt::format("gpus: {}", given.gpus * factor)).gpus = given.gpus * factor;
    if (factor == 2 && given.recompute != Recompute::full)
      change("recompute: full").recompute = Recompute::full;
    const int ep = group.layout.ep * factor;
    const int pp = given.pp * factor;
    const int gpus =
        given.gpus / design.replica_gpus() % factor == 0 ? given.gpus : given.gpus * factor;
    const std::string more = gpus > given.gpus ? fmt::format(", gpus: {}", gpus) : "";
    change(fmt::format("ep: {}{}", ep, more)).ep = ep;
    changes.back().second.gpus = gpus;
    change(fmt::format("pp: {}{}", pp, more)).pp = pp;
    changes.back().second.gpus = gpus;
  }
  for (const auto& [words, settings] : changes) {
    try {
      const TrainingDesign other(group.model, group.gpu, group.software, settings, seed);
      [[maybe_unused]] const TrainingJob job(other);
      return fmt::format("use {{{}}}, which fits; or ", words);
    } catch (const SettingError&) {
      continue;
    }
  }
  return "";
}

}  // namespace

TrainingJob::TrainingJob(const TrainingDesign& design, int replica_count)
    : replicas(replica_count),
      gpus(replicas * design.replica_gpus()),
      pipelines(replicas * design.group.layout.ep),
      microbatches(microbatches_of(design, pipelines)) {
  for (int rank = 0; rank < design.ranks(); ++rank)
    ranks.push_back(holding_of(design, replicas, microbatches, rank));
  const RankHolding& fullest = ranks[fullest_rank()];
  const Gpu& gpu = design.group.gpu;
  if (fullest.total() <= gpu.memory) return;
  throw DoesNotFit(
      "training.gpus",
      fmt::format(
          "{} does not fit on {} GPUs at PP{} EP{}: each {} of rank {} would hold {:.1f} GB "
          "of weights, {:.1f} of gradients, {:.1f} of optimiser state, {:.1f} of "
          "activations and {:.1f} of buffers in {:.1f} GB",
          design.group.model.name, with_commas(gpus), design.settings.pp, design.group.layout.ep,
          gpu.name, fullest_rank(), fullest.weights() / gigabyte, fullest.gradients() / gigabyte,
          fullest.optimiser() / gigabyte, fullest.activations / gigabyte,
          fullest.reserved / gigabyte, gpu.memory / gigabyte),
      2 * fullest.activations > fullest.total()
          ? "keep fewer activations, with a shorter sequence, a smaller microbatch or more "
            "recompute"
          : "spread the weights further, with a higher pp or ep, or use a GPU with more memory");
}

int TrainingJob::fullest_rank() const {
  const auto by_total = [](const RankHolding& a, const RankHolding& b) {
    return a.total() < b.total();
  };
  return static_cast<int>(std::max_element(ranks.begin(), ranks.end(), by_total) - ranks.begin());
}

std::vector<KeptActivations> kept_activations(const TrainingDesign& design) {
  const bool keeps_inputs_only = design.settings.recompute == Recompute::full;
  std::vector<KeptActivations> kept;
  kept.reserve(design.stages.size());
  for (const ModelPart& stage : design.stages)
    kept.push_back(
        {(keeps_inputs_only ? stage.inputs : stage.activations).value, stage.activations.value});
  return kept;
}

void check_full_job(const TrainingDesign& design, std::uint64_t seed) {
  const int gpus = design.settings.gpus;
  const int each = design.replica_gpus();
  if (gpus % each != 0) {
    const int below = gpus / each * each;
    throw SettingError(
        "training.gpus",
        fmt::format("{} GPUs are not whole replicas, each of {} pipeline ranks of {} GPUs", gpus,
                    design.ranks(), design.group.layout.ep),
        fmt::format("set gpus to {}{}, or change pp or ep",
                    below > 0 ? fmt::format("{} or ", below) : "", below + each));
  }
  try {
    [[maybe_unused]] const TrainingJob job(design);
  } catch (const DoesNotFit& error) {
    throw SettingError(error.key, error.problem, fitting_change(design, seed) + error.remedy);
  }
}

}  // namespace epsim
