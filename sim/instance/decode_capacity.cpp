#include "instance/decode_capacity.hpp"

#include <algorithm>

#include "instance/kv_memory.hpp"

namespace epsim {
namespace {

double capacity_within(StepModel& model, const DecodeDemand& demand, Seconds tpot, int max_batch) {
  const InstanceDesign& design = model.design();
  const double tokens_per_step = design.layout.mtp.tokens_per_step();
  // A batch is that of one rank on one lane.
  const double lanes = design.limits.lanes;
  const double batches = lanes * design.layout.ranks();
  const DecodeWork& mean = demand.shape.mean.decode;
  const DecodeWork& peak = demand.shape.peak.decode;
  const double length = mean.kv_tokens / mean.requests;
  const RankBatch extra = RankBatch{.decode = peak}.plus({.decode = mean}, -1);
  const auto step_time = [&](double requests) {
    const RankBatch batch = decode_batch(design.model, requests, length);
    return model.round({batch.plus(extra), batch}) +
           batches * requests * tokens_per_step * demand.prefill_per_token;
  };

  const auto fits = [&](double batch) { return step_time(batch) / tokens_per_step <= tpot; };
  if (!fits(1)) return 0;
  const double in_memory = KvMemory::requests_that_fit(
      design.memory, std::max(length, demand.reserved), extra.decode.kv_tokens);
  const double batch = largest_fitting(1, std::min<double>(in_memory, max_batch) / lanes, fits);
  return batches * batch * tokens_per_step / step_time(batch).value;
}

}  // namespace

double longest_request(const InstanceDesign& design) {
  return std::min<double>(design.limits.max_model_len, design.memory.longest_context());
}

double decode_capacity(StepModel& model, const DecodeDemand& demand, Seconds tpot) {
  constexpr int most_per_gpu = 4096;  // where nothing else limits the batch
  const InstanceDesign& design = model.design();
  return capacity_within(
      model, demand, tpot,
      std::min(design.limits.max_batch, most_per_gpu * design.layout.gpus / design.layout.ranks()));
}

double least_decode_capacity(StepModel& model, const DecodeDemand& demand) {
  const Layout& layout = model.design().layout;
  return capacity_within(model, demand, Seconds::infinite(), layout.gpus / layout.ranks());
}

}  // namespace epsim
