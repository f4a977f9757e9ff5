#include "training/training_step.hpp"

#include <algorithm>

#include "step/collective.hpp"

namespace epsim {
namespace {

/// The links between a job's GPUs, outside the all-to-all. The GPUs of a pipeline rank stand side
/// by side over all replicas, so they share NVLink domains, and other ranks are behind the NICs
/// unless one domain holds the whole job.
class JobNetwork {
 public:
  JobNetwork(const TrainingDesign& design, const TrainingJob& job, const TrainingLinks& links)
      : design_(design),
        job_(job),
        links_(links),
        gpu_(design.group.gpu),
        is_one_domain_(job.gpus <= gpu_.nvlink_domain) {}

  Seconds send() const {
    const Model& model = design_.group.model;
    const Collective fit = pipeline_send(design_.group.software, gpu_,
                                         model.hidden * model.residual_streams * bf16_size);
    const Bytes size = design_.microbatch_tokens() * fit.copy_size;
    return fit.latency +
           (is_one_domain_ ? size / nvlink(fit) : links_.nic_latency + size / nic(fit));
  }

  /// A reduce-scatter or an all-gather of a rank's two kinds of weights, each among the GPUs that
  /// hold the same ones.
  Seconds among_holders(StageKind kind, Bytes replicated, Bytes experts) const {
    const int ep = design_.group.layout.ep;
    const int copies = design_.schedule().copies;
    const int together = is_one_domain_ ? job_.pipelines * copies
                                        : gpus_per_domain(job_.pipelines, gpu_.nvlink_domain);
    return collective(kind, replicated, job_.pipelines * copies, together) +
           collective(kind, experts, job_.replicas * copies, std::max(1, together / ep));
  }

 private:
  Collective fitted(int gpus, StageKind kind) const {
    return reduction(design_.group.software, gpu_, gpus, kind, design_.group.model.hidden);
  }
  Bandwidth nvlink(const Collective& fit) const {
    return fit.rate({FabricLink::Kind::nvlink, gpu_.bandwidth_among(fit.group)});
  }
  Bandwidth nic(const Collective& fit) const {
    return fit.rate({FabricLink::Kind::nic, links_.nic});
  }

  /// The `together` GPUs of a domain divide `size` over NVLink, and each exchanges its part with
  /// the other domains. Both legs run at once.
  Seconds collective(StageKind kind, Bytes size, int gpus, int together) const {
    if (gpus == 1 || size == Bytes{}) return {};
    const Collective fit = fitted(gpus, kind);
    return fit.latency + std::max(size * (1 - 1.0 / together) / nvlink(fit),
                                  size * (1.0 / together - 1.0 / gpus) / nic(fit));
  }

  const TrainingDesign& design_;
  const TrainingJob& job_;
  const TrainingLinks& links_;
  const Gpu& gpu_;
  bool is_one_domain_;
};

/// AdamW reads a gradient, reads and writes the state, and writes the weight. Then the sums of
/// the gradients are cleared.
Seconds optimiser_time(const InstanceDesign& group, const RankHolding& rank) {
  const Bytes traffic =
      rank.own_parameters * (fp32_size + 2 * optimiser_state_size + bf16_size) + rank.gradients();
  return small_kernel_time(group.software.fits.small_kernels, Processor(group.gpu), traffic).total *
         group.software.kernel_slowdown(group.gpu);
}

}  // namespace

TrainingLinks::TrainingLinks(const TrainingDesign& design, const Platform& platform)
    : nic_latency(platform.crossing_latency()) {
  const Gpu& gpu = design.group.gpu;
  const Layout& layout = design.group.layout;
  const int together = layout.gpus_per_domain();
  exchanges = design.exchanges(platform.fabric(
      {0, layout.gpus, together, layout.domains > 1 ? gpu.nvlink_domain : together}));
  nic = std::min(platform.nic_bandwidth_of(0), platform.crossing_bandwidth()) * gpu.nics_per_node /
        gpu.gpus_per_node;
}

TrainingStep run_training_step(const TrainingDesign& design, const TrainingJob& job,
                               const TrainingLinks& links) {
  const JobNetwork network(design, job, links);
  TrainingStep step{job, ChunkTimes(design.stages, links.exchanges, design.settings.recompute),
                    links.exchanges, network.send()};
  step.pipeline =
      run_pipeline(design.schedule(), design.settings.pp, job.microbatches,
                   {[&](const Chunk& chunk) { return step.chunks.of(chunk); }, step.send});

  step.updates.resize(job.ranks.size());
  for (const PipelineTask& task : step.pipeline.tasks) {
    if (!task.is_send) step.updates[task.rank].start = task.end;
  }
  for (int rank = 0; rank < design.ranks(); ++rank) {
    const RankHolding& held = job.ranks[rank];
    WeightUpdate& update = step.updates[rank];
    update.reduction =
        network.among_holders(StageKind::reduce_scatter, held.replicated.count * fp32_size,
                              held.experts.count * fp32_size);
    update.optimiser = optimiser_time(design.group, held);
    update.gathering =
        network.among_holders(StageKind::all_gather, held.replicated.size, held.experts.size);
  }
  // Gradients are clipped by their norm over the whole model, so no rank's optimiser starts before
  // every rank has reduced its own.
  Seconds reduced;
  for (const WeightUpdate& update : step.updates)
    reduced = std::max(reduced, update.start + update.reduction);
  for (WeightUpdate& update : step.updates) {
    update.optimiser_start = reduced;
    step.time = std::max(step.time, update.end());
  }
  return step;
}

}  // namespace epsim
