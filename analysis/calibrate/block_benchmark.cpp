#include "analysis/calibrate/block_benchmark.hpp"

#include "step/operator_list.hpp"

namespace epsim {

BlockBenchmark::BlockBenchmark(std::shared_ptr<const Model> model, int attention,
                               const AttentionSite& site, Gpu gpu, const RankBatch& batch,
                               bool with_projections)
    : model_(std::move(model)),
      attention_(*model_->attentions[attention].shapes),
      site_(site),
      gpu_(std::move(gpu)),
      batch_(batch),
      cores_(batch.prefill.tokens > 0 ? attention_.prefill_cores(site)
                                      : attention_.decode_cores(site, 1)) {
  if (!with_projections) around_cores_ = Seconds{};
}

Seconds BlockBenchmark::time_around_cores(const Software& software) const {
  const InstanceDesign design{*model_, gpu_, software};
  OperatorList kernels(design, software.fits.kernels, gpu_);
  AttentionBatch tokens{batch_.tokens()};
  if (batch_.decode.requests > 0) tokens.decode_tokens = batch_.decode.requests;
  kernels.cast(tokens.tokens * site_.hidden, WeightPart::attention);
  attention_.before_core(kernels, site_, tokens);
  attention_.after_core(kernels, site_, tokens);
  Seconds total;
  for (const Operator& kernel : kernels.take()) total += kernel.time;
  return total;
}

Seconds BlockBenchmark::time(const Software& software) {
  if (!around_cores_) around_cores_ = time_around_cores(software);
  Seconds total = *around_cores_;
  for (const AttentionCore& core : cores_) {
    const AttentionKernel kernel(software.fits.kernels[core.family], gpu_, core, model_->knees);
    total += kernel
                 .time(batch_.prefill.tokens > 0 ? kernel.work(batch_.prefill)
                                                 : kernel.work(batch_.decode))
                 .total;
  }
  return total;
}

}  // namespace epsim
