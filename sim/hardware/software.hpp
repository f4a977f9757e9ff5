#pragma once

#include <string>

#include "config/settings.hpp"
#include "core/units.hpp"
#include "hardware/engine_costs.hpp"
#include "hardware/engine_memory.hpp"
#include "hardware/engine_rules.hpp"
#include "hardware/gpu.hpp"
#include "hardware/kernel_fits.hpp"
#include "hardware/measured_errors.hpp"

namespace epsim {

/// The tiers of prefix cache that a stack has outside its GPUs, without being told to.
struct OwnCache {
  Bytes host;  // in each node
  Bytes disk;

  bool operator==(const OwnCache&) const = default;
};

/// A serving stack. What was measured of it is in `fits` and `costs`, and the rest is its choice.
struct Software {
  std::string name;
  LibraryFits fits;
  EngineCosts costs;
  EngineRules rules;
  OwnCache own_cache;
  EngineMemory memory;
  MeasuredErrors accuracy;      // of the built-in profile that it starts from
  MeasuredErrors own_accuracy;  // on the runs that a user has fitted it to
  /// Not a key of a profile: multiplies every step's time, for what-ifs.
  double slowdown = 1;

  /// What multiplies the time of a kernel on the GPU. It is too slow to ask at every step.
  double kernel_slowdown(const Gpu& gpu) const;
  /// The GPU under `fits.gpus` whose fits serve this one: itself, or the one that the profile names
  /// for all others, or the nearest of its generation. Empty for the general fits.
  std::string timed_gpu_for(const Gpu& gpu) const;
  const KernelFits& kernels_on(const Gpu& gpu) const;
  /// The other GPU on which this one's kernels were timed. Empty if it has timings of its own, or
  /// takes the general fits.
  std::string kernel_donor_of(const Gpu& gpu) const;
  /// The fits of collectives, which are only borrowed from a GPU that has the same kind of link.
  const KernelFits& collectives_on(const Gpu& gpu) const;
  /// The first of the preferred libraries that has a fit for these weights on the GPU. With none,
  /// the experts run as separate kernels.
  std::optional<KernelFit> fused_experts_on(const Gpu& gpu, Precision weights,
                                            bool has_dp_attention) const;
  bool operator==(const Software&) const = default;
};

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
