#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "config/settings.hpp"
#include "core/units.hpp"
#include "model/formats.hpp"
#include "model/kernel_family.hpp"

namespace epsim {

/// How close one family of kernels comes to a GPU's data sheet.
struct KernelFit {
  Seconds launch;         // the time of the smallest call
  double compute = 1;     // share of the tensor rate
  double memory = 1;      // share of the HBM bandwidth
  double contention = 0;  // time added where compute and memory take equally long, as a share
  Seconds k_step;         // the least time to advance 128 along what cannot be split
  // Matrix products and experts:
  double epilogue = 0;   // time to write the output, in units of its time at HBM speed
  double thin_tile = 0;  // what a nearly empty tile costs
  double sweep = 0;      // passes over the rows of every GPU's experts, and not only this one's
  // Attention:
  double score_flops = 0;
  double fp8_speedup = 1;
  double tail = 0;
  // For each tile of attention, or each expert that a GPU holds:
  Seconds tile_setup;

  bool operator==(const KernelFit&) const = default;
};

/// How close a collective comes to its links' line rates.
struct CollectiveFit {
  Seconds latency;
  double nic = 1;     // share of the line rate of NICs and switches
  double nvlink = 1;  // share of NVLink's
  Seconds per_gpu;    // latency for each GPU after the first
  Seconds ramp;       // what a megabyte takes beyond that, growing as the root of the size
  Seconds per_token;  // time for each token of a GPU, whatever its size
  Seconds network;    // latency added where it leaves an NVLink domain

  bool operator==(const CollectiveFit&) const = default;
};

/// One direction of one kind of all-to-all.
struct ExchangeFit : CollectiveFit {
  Bandwidth forwarding = 1e6 * gigabyte_per_s;  // normal mode only

  bool operator==(const ExchangeFit&) const = default;
};

/// DeepEP's two modes, and TensorRT-LLM's all-to-all within an NVLink domain.
enum class ExchangeKind : std::uint8_t { normal, low_latency, nvlink };
inline constexpr std::array exchange_fit_names{"normal_dispatch",      "normal_combine",
                                               "low_latency_dispatch", "low_latency_combine",
                                               "nvlink_dispatch",      "nvlink_combine"};
constexpr std::size_t exchange_index(ExchangeKind kind, bool is_dispatch) {
  return 2 * static_cast<std::size_t>(kind) + (is_dispatch ? 0 : 1);
}

/// Libraries of kernels that run all of a layer's routed experts in one call.
inline constexpr std::array moe_backend_names{"trtllm", "deepgemm", "cutlass", "triton", "marlin"};

/// What the kernel libraries achieve on one GPU.
struct KernelFits {
  std::string like;          // the GPU whose fits these start from
  bool is_borrowed = false;  // and it has no kernel fit of its own
  std::array<std::optional<KernelFit>, kernel_family_table.size()> families;
  std::array<PerPrecision<std::optional<KernelFit>>, moe_backend_names.size()> moe_backends;
  std::array<std::optional<ExchangeFit>, exchange_fit_names.size()> exchanges;
  CollectiveFit all_reduce;
  CollectiveFit all_gather;  // and reduce-scatter, its mirror image
  double sustained = 1;

  bool has(KernelFamily family) const {
    return families[static_cast<std::size_t>(family)].has_value();
  }
  /// Its own fit, or else its stand-in's.
  KernelFit operator[](KernelFamily family) const;
  /// Gives the family a fit of its own, which starts as the one that served it.
  KernelFit& own(KernelFamily family);
  /// With no fit of its own, TensorRT-LLM's all-to-all is taken to be like DeepEP's normal mode.
  ExchangeFit exchange(ExchangeKind kind, bool is_dispatch) const;

  bool operator==(const KernelFits&) const = default;
};

/// DeepEP's normal mode, used in prefill.
struct NormalMode {
  int sms = 0;
  Seconds notify_per_token;

  bool operator==(const NormalMode&) const = default;
};

/// DeepEP's low-latency mode, used in decode.
struct LowLatencyMode {
  bool uses_nvlink = true;
  Seconds kernel_launch;
  double kernel_passes = 0;

  bool operator==(const LowLatencyMode&) const = default;
};

/// Norms, casts, activations and permutations: kernels that only move memory.
struct SmallKernels {
  Seconds launch;
  double memory = 1;
  double passes = 1;

  bool operator==(const SmallKernels&) const = default;
};

/// What a stack's libraries of kernels and collectives achieve.
struct LibraryFits {
  KernelFits kernels;  // on a GPU that is not among `gpus`
  std::map<std::string, KernelFits> gpus;
  SmallKernels small_kernels;
  NormalMode normal;
  LowLatencyMode low_latency;
  bool fp8_absorption = false;
  std::vector<std::string> moe_backends;
  std::vector<std::string> dp_moe_backends;

  bool operator==(const LibraryFits&) const = default;
};

Value<Seconds> software_delay();
Value<double> achieved_share();

void declare(Settings& settings, KernelFit& fit);
void declare(Settings& settings, CollectiveFit& fit);
void declare(Settings& settings, ExchangeFit& fit);
void declare(Settings& settings, KernelFits& fits);
void declare(Settings& settings, NormalMode& mode);
void declare(Settings& settings, LowLatencyMode& mode);
void declare(Settings& settings, SmallKernels& kernels);

}  // namespace epsim
