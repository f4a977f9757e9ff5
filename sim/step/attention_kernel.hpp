#pragma once

#include <algorithm>

#include "step/kernels.hpp"
#include "step/step_load.hpp"

namespace epsim {

/// A kernel of core attention reduced to rates, since it is evaluated at every step.
class AttentionKernel {
 public:
  struct Work {
    double pairs = 0;
    double entries = 0;  // that are read
    double queries = 0;  // in decode, requests
    double requests = 0;
  };

  AttentionKernel(const KernelFit& fit, const Processor& processor, const AttentionCore& core,
                  const Knees& knees);

  Work work(const DecodeWork& batch) const {
    const double pairs = whole_ * batch.kv_tokens + near_[0] * batch.near_kv[0] +
                         near_[1] * batch.near_kv[1] + state_ * batch.requests;
    return {pairs, pairs, batch.requests, batch.requests};
  }

  Work work(const PrefillWork& batch) const {
    Work work{whole_ * batch.pairs + state_ * batch.tokens,
              whole_ * batch.kv_tokens + state_ * batch.chunks, batch.tokens, batch.chunks};
    for (int knee = 0; knee < knees_.count; ++knee) {
      work.pairs += near_[knee] * batch.near_pairs[knee];
      work.entries +=
          near_[knee] * std::min(batch.kv_tokens, batch.tokens + batch.chunks * knees_.at[knee]);
    }
    return work;
  }

  /// For `share` of the requests.
  KernelTime time(const Work& work, double share = 1) const {
    const Seconds compute = share * work.pairs * per_pair_;
    const Seconds memory = share * work.entries * per_entry_;
    Seconds total =
        launch_ + smooth_max(compute, memory, contention_) + share * work.queries * per_query_;
    // One request's pairs are not spread over the whole GPU.
    if (per_serial_pair_ > Seconds{})
      total += work.pairs / std::max(work.requests, 1.0) * per_serial_pair_;
    // Under the causal mask a chunk's later tiles take longer than its first, so the SMs end apart.
    // A cached prefix adds the same to each, and so nothing to that.
    if (tail_per_key_ > Seconds{} && work.queries > 0) {
      total += tail_per_key_ *
               std::min(work.pairs / work.queries, work.queries / std::max(work.requests, 1.0) / 2);
    }
    return {total, compute, memory};
  }

  const char* name() const { return name_; }
  Flops flops(const Work& work) const { return work.pairs * flops_per_pair_; }
  Bytes bytes(const Work& work) const { return work.entries * bytes_per_entry_; }

 private:
  // A query's entries: so many for each token of its context, for each up to a knee, and fixed.
  double whole_ = 0;
  UpToKnees near_{};
  double state_ = 0;
  Seconds launch_;
  Seconds per_pair_;
  Seconds per_entry_;
  Seconds per_query_;
  Seconds per_serial_pair_;
  Seconds tail_per_key_;
  double contention_;
  Knees knees_;
  const char* name_;
  Flops flops_per_pair_;
  Bytes bytes_per_entry_;
};

}  // namespace epsim
