#pragma once

#include <cmath>

#include "hardware/gpu.hpp"
#include "hardware/software.hpp"

namespace epsim {

/// The larger of two times that overlap imperfectly: 1 + `contention` times either where they are
/// equal, and their sum where `contention` is 1.
inline Seconds smooth_max(Seconds a, Seconds b, double contention) {
  const double half_gap = (a - b).value / 2;
  return (a + b) / 2 +
         Seconds{std::sqrt(half_gap * half_gap + contention * contention * a.value * b.value)};
}

/// The part of a GPU that a kernel runs on.
struct Processor {
  Processor(const Gpu& gpu, int sms_taken = 0, double tensor_share = 1, double memory_share = 1);

  /// The format as this GPU computes it. Weights that it has no units for are unpacked to BF16.
  MatrixFormat computed(MatrixFormat format) const;
  FlopRate rate(Precision activations) const;

  int sms;
  double sm_share;
  double tile_rows;
  FlopRate bf16;
  // Each is 0 if it has no such units.
  FlopRate fp8;
  FlopRate int8;
  FlopRate fp4;
  Bandwidth memory_bandwidth;
};

struct KernelTime {
  Seconds total;
  Seconds compute;  // what the arithmetic alone would take
  Seconds memory;   // and the memory traffic alone
};

/// `groups` products of a [rows, k] input with a [k, n] weight matrix, each with its own weights.
struct GemmShape {
  double rows = 0;    // over all groups
  double padded = 0;  // the same, with each group's rounded up to whole tiles
  double groups = 1;  // that have any row
  double n = 0;
  double k = 0;
  MatrixFormat format;

  Bytes bytes_read() const {
    return k * (groups * n * format.weight_size + rows * element_size(format.activations));
  }
  Bytes bytes_written() const { return rows * n * bf16_size; }
};

GemmShape even_gemm(const Processor& processor, double groups, double rows_each, double n, double k,
                    MatrixFormat format);
/// Per-head products come from a library that also has tiles for few rows.
GemmShape batched_gemm(double heads, double rows_each, double n, double k, MatrixFormat format);

/// The family of a dense product, in the format that the GPU computes.
KernelFamily gemm_family(const MatrixFormat& format);
KernelTime gemm_time(const KernelFit& fit, const Processor& processor, const GemmShape& shape);

/// One GPU's routed experts in one call: sorting, both products, the activation and the sum.
struct FusedExpertsShape {
  double rows = 0;       // token copies for its own experts
  double active = 0;     // experts that get any
  double held = 0;       // experts that it has
  double rows_seen = 0;  // the copies that it must look through, wherever they go
  double hidden = 0;
  double width = 0;  // of its part of an expert
  MatrixFormat format;
  int ups = 2;  // the matrices that lead into an expert

  Flops flops() const { return {2 * (ups + 1) * rows * hidden * width}; }
  Bytes weights() const { return (ups + 1) * active * hidden * width * format.weight_size; }
};
KernelTime fused_experts_time(const KernelFit& fit, const Processor& processor,
                              FusedExpertsShape shape);

/// A kernel that only reads and writes `traffic`.
KernelTime small_kernel_time(const SmallKernels& fit, const Processor& processor, Bytes traffic);

/// mHC's kernels at one site: the streams are mixed to one, and the result is mixed back.
Bytes residual_mix_traffic(double tokens, int hidden, int streams);
KernelTime residual_mix_time(const KernelFit& fit, const Processor& processor, Bytes traffic);

/// A low-latency send or receive kernel that handles `copies`.
Seconds message_kernel_time(const Software& software, const Gpu& gpu, Bytes copies);

}  // namespace epsim
