#pragma once

#include <functional>
#include <string>
#include <vector>

#include "analysis/calibrate/parameter.hpp"
#include "analysis/calibrate/timings.hpp"
#include "hardware/software.hpp"

namespace epsim {

/// Kernels that share their parameters.
struct Family {
  enum class Shape {
    matrix,
    fused_experts,
    prefill_attention,
    decode_attention,
    prefill_block,  // a model's whole attention, projections included
    decode_block,
    recurrence,
    residual_mix,
    reduction,
    exchange
  };

  std::string name;
  Shape shape;
  KernelFamily kernel = KernelFamily::gemm;
  KernelFamily index = KernelFamily::gemm;  // of a block
  ExchangeKind exchange = ExchangeKind::normal;
  bool dispatch = false;
  std::size_t backend = 0;
  Precision weights = Precision::fp8;

  /// The family's parameters, which point into `fits`. If the family had no fit of its
  /// own there, it is given one.
  std::vector<Parameter> parameters(KernelFits& fits) const;
};

const std::vector<Family>& kernel_families();

struct Measurement {
  const Family* family = nullptr;
  Location where;
  Seconds time;
  std::function<Seconds(const Software&)> predict;
};

/// `base` has the fits that they will start from.
std::vector<Measurement> measurements_of(const std::vector<TimingRow>& rows, const Gpu& gpu,
                                         const KernelFits& base);

}  // namespace epsim
