#pragma once

#include <functional>
#include <string>
#include <vector>

#include "analysis/calibrate/parameter.hpp"
#include "hardware/gpu.hpp"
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
  long long line = 0;
  Seconds time;
  std::function<Seconds(const Software&)> predict;
};

inline constexpr std::size_t max_measurements = 20'000;

/// Reads a CSV file in the layout of docs/calibration.md#your-own-kernels.
std::vector<Measurement> read_measurements(const Path& file, const Gpu& gpu,
                                           const KernelFits& base);

}  // namespace epsim
