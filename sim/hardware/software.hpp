#pragma once

#include <map>
#include <string>

#include "config/settings.hpp"
#include "core/units.hpp"
#include "hardware/engine_costs.hpp"
#include "hardware/engine_rules.hpp"
#include "hardware/kernel_fits.hpp"

namespace epsim {

/// DeepEP's normal mode, used in prefill.
struct NormalMode {
  ExchangeFit dispatch;
  ExchangeFit combine;
  int sms = 0;
  Seconds notify_per_token;

  bool operator==(const NormalMode&) const = default;
};

/// DeepEP's low-latency mode, used in decode.
struct LowLatencyMode {
  ExchangeFit dispatch;
  ExchangeFit combine;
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

/// The tiers of prefix cache that a stack has outside its GPUs, without being told to.
struct OwnCache {
  Bytes host;  // in each node
  Bytes disk;

  bool operator==(const OwnCache&) const = default;
};

/// A serving stack: what its kernels and all-to-all achieve, and what it adds around them.
struct Software {
  std::string name;
  KernelFits kernels;
  std::map<std::string, KernelFits> gpus;
  SmallKernels small_kernels;
  NormalMode normal;
  LowLatencyMode low_latency;
  Seconds launch_gap;
  Seconds prefill_overhead;
  Seconds decode_overhead;
  Seconds request_overhead;
  double masked_gemm_stretch = 1;
  bool fp8_absorption = false;
  Bytes reserved_memory;
  EngineRules rules;
  std::vector<std::string> moe_backends;
  std::vector<std::string> dp_moe_backends;
  std::vector<std::string> first_moe_backends;
  bool nvlink_all_to_all = false;
  InService in_service;
  HostCosts host;
  Graphs graphs;
  FrontEnd front_end;
  HandoffCosts handoff;
  OwnCache own_cache;
  /// Not a key of a profile: multiplies every step's time, for what-ifs.
  double slowdown = 1;

  const KernelFits& kernels_on(const std::string& gpu) const;
  /// The GPU's own fit, or else the profile's.
  ExchangeFit exchange_on(const std::string& gpu, ExchangeKind kind, bool is_dispatch) const;
  /// The first of the preferred libraries that has a fit for these weights on the GPU. With none,
  /// the experts run as separate kernels.
  std::optional<KernelFit> fused_experts_on(const std::string& gpu, Precision weights,
                                            bool has_dp_attention) const;
  bool operator==(const Software&) const = default;
};

void declare(Settings& settings, NormalMode& mode);
void declare(Settings& settings, LowLatencyMode& mode);
void declare(Settings& settings, SmallKernels& kernels);
void declare(Settings& settings, OwnCache& cache);
void declare(Settings& settings, Software& software);

inline constexpr const char* software_folder = "platforms/software";

/// A profile. One with the key `base` gives only what differs from the profile named there.
Software load_software(const Path& profile);

/// A profile as a scenario names it, with values laid over it.
struct SoftwareChoice {
  std::optional<Path> profile;  // a pool's may leave it to the scenario
  Node changes;
};

/// A name or a file, or else a profile's keys, in which `base` names the one to start from.
Value<SoftwareChoice> software_value();

/// The scenario's profile as one pool runs it.
Software load_software(const SoftwareChoice& scenario, const std::optional<SoftwareChoice>& pool);

}  // namespace epsim
