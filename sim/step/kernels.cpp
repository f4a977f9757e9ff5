#include "step/kernels.hpp"

#include <algorithm>
#include "model/attention/attention.hpp"

namespace epsim {
namespace {

constexpr double k_block = 128;
constexpr double small_tile_rows = 16;
constexpr int narrowest_tile = 16;
constexpr int widest_tile = 128;

/// The columns of one-tile-high output that the busiest SM computes. Tiles run in waves of one an
/// SM, and the library picks the tile width that wastes least of the last wave.
double columns_per_sm(const GemmShape& shape, const Processor& processor) {
  const int sms = processor.sms;
  const double row_tiles = shape.padded / processor.tile_rows;
  double least = row_tiles * shape.n + widest_tile;
  for (int width = narrowest_tile; width <= widest_tile; width += 8) {
    least = std::min(least, width * std::ceil(row_tiles * std::ceil(shape.n / width) / sms));
  }
  return least;
}

}  // namespace

Processor::Processor(const Gpu& gpu, int sms_taken, double tensor_share, double memory_share)
    : sms(gpu.sms - sms_taken),
      sm_share(static_cast<double>(sms) / gpu.sms),
      tile_rows(gpu.tile_rows),
      bf16(gpu.bf16 * sm_share * tensor_share),
      fp8(gpu.fp8.value_or(FlopRate{}) * sm_share * tensor_share),
      int8(gpu.int8 ? *gpu.int8 * sm_share * tensor_share : fp8),
      fp4(gpu.fp4.value_or(FlopRate{}) * sm_share * tensor_share),
      memory_bandwidth(gpu.memory_bandwidth * memory_share) {}

MatrixFormat Processor::computed(MatrixFormat format) const {
  const bool has_integers =
      format.weights == Precision::int4 || format.activations == Precision::int4;
  if (has_integers || rate(format.weights) == FlopRate{} || rate(format.activations) == FlopRate{})
    format.activations = Precision::bf16;
  // FP8's scales are too few to take any time to read.
  if (format.weights == Precision::fp8)
    format.weight_size -= Bytes{format_of(Precision::fp8).weight_scales};
  return format;
}

FlopRate Processor::rate(Precision activations) const {
  if (is_four_bit(activations)) return fp4;
  if (activations == Precision::int8) return int8;
  return activations == Precision::fp8 ? fp8 : bf16;
}

GemmShape even_gemm(const Processor& processor, double groups, double rows_each, double n, double k,
                    MatrixFormat format) {
  const double padded = in_whole_tiles(rows_each, processor.tile_rows);
  return {groups * rows_each, groups * padded, groups, n, k, format};
}

GemmShape batched_gemm(double heads, double rows_each, double n, double k, MatrixFormat format) {
  const double padded = in_whole_tiles(rows_each, small_tile_rows);
  return {heads * rows_each, heads * padded, heads, n, k, format};
}

KernelFamily gemm_family(const MatrixFormat& format) {
  if (is_four_bit(format.activations)) return KernelFamily::gemm_fp4;
  if (format.activations == Precision::int8) return KernelFamily::gemm_int8;
  if (format.activations == Precision::bf16)
    return format.weights == Precision::bf16 ? KernelFamily::gemm_bf16
                                             : KernelFamily::gemm_unpacked;
  return format.has_tensor_scales ? KernelFamily::gemm_fp8_tensor : KernelFamily::gemm;
}

KernelTime gemm_time(const KernelFit& fit, const Processor& processor, const GemmShape& shape) {
  if (shape.rows <= 0) return {.total = fit.launch};
  const double tile_rows = processor.tile_rows;
  const FlopRate peak = processor.rate(shape.format.activations);
  const Flops work{2 * tile_rows * columns_per_sm(shape, processor) * processor.sms * shape.k};
  const Seconds compute = work / (peak * fit.compute);
  // However few tiles there are, each must walk the whole of k, one load after another.
  const double emptiness = std::max(0.0, 1 - shape.rows / tile_rows);
  const Seconds walk = shape.k / k_block * fit.k_step * (1 + fit.thin_tile * emptiness);
  const Seconds memory = smooth_max(shape.bytes_read() / (processor.memory_bandwidth * fit.memory),
                                    walk, fit.contention);
  // An SM stores its tile before it starts the next, so writing overlaps nothing.
  const Seconds epilogue =
      shape.bytes_written() / processor.memory_bandwidth * fit.epilogue / processor.sm_share;
  return {fit.launch + smooth_max(compute, memory, fit.contention) + epilogue, compute, memory};
}

KernelTime fused_experts_time(const KernelFit& fit, const Processor& processor,
                              FusedExpertsShape shape) {
  // Quantised weights are padded to whole blocks when they are loaded.
  if (shape.format.weights != Precision::bf16) shape.width = in_whole_tiles(shape.width, k_block);
  const Seconds per_byte = Bytes{1} / processor.memory_bandwidth;
  // Each row is gathered, goes through the activation, and is written and summed.
  const Bytes own = shape.rows * (2 * shape.hidden + (shape.ups + 1) * shape.width) * bf16_size;
  const Bytes seen = shape.rows_seen * (shape.hidden + shape.width) * bf16_size;
  const Seconds moving = (own * fit.epilogue + seen * fit.sweep).value * per_byte;
  const Seconds walk =
      std::min(shape.active, 1.0) * (shape.hidden + shape.width) / k_block * fit.k_step;
  // Some libraries describe a product for every expert, even one that gets no rows.
  const Seconds setup = fit.launch + shape.held * fit.tile_setup;

  shape.rows += shape.active * fit.thin_tile * processor.tile_rows;
  const Seconds compute = shape.flops() / (processor.rate(shape.format.activations) * fit.compute);
  const Seconds memory = shape.weights().value * per_byte / fit.memory;
  return {setup + walk + smooth_max(compute, memory, fit.contention) + moving, compute, memory};
}

Bytes residual_mix_traffic(double tokens, int hidden, int streams) {
  // The streams are read twice and written once, and the mixed one is written and read.
  return tokens * hidden * (3 * streams + 2) * bf16_size;
}

KernelTime residual_mix_time(const KernelFit& fit, const Processor& processor, Bytes traffic) {
  const Seconds memory = traffic / (processor.memory_bandwidth * fit.memory * processor.sm_share);
  return {.total = fit.launch + memory, .memory = memory};
}

KernelTime small_kernel_time(const SmallKernels& fit, const Processor& processor, Bytes traffic) {
  const Seconds memory =
      traffic * fit.passes / (processor.memory_bandwidth * fit.memory * processor.sm_share);
  return {.total = fit.launch + memory, .memory = memory};
}

Seconds message_kernel_time(const Software& software, const Gpu& gpu, Bytes copies) {
  const LowLatencyMode& mode = software.fits.low_latency;
  return mode.kernel_launch + copies / gpu.memory_bandwidth * mode.kernel_passes;
}

}  // namespace epsim
