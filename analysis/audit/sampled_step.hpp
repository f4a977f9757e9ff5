#pragma once

#include <memory>
#include <string>
#include <vector>

#include "engine/messages/message_pipeline.hpp"
#include "fleet/pool_settings.hpp"
#include "results/audit.hpp"

namespace epsim {

/// A real step of a run, with all that another process needs to run it again. GPUs have the
/// platform's numbers.
struct SampledStep {
  struct Head {
    Seconds at;
    PoolId pool = 0;
    int slot = 0;
    AuditReason reason = AuditReason::schedule;
    InstanceGpus gpus;
    Execution execution;
    Seconds fast;
    bool has_decodes = false;
  };

  /// A GPU of the instance, or one at the other end of a transfer, that is slow or has a slow NIC.
  struct SlowGpu {
    int gpu = 0;
    double speed = 1;
    double nic_speed = 1;
  };

  /// A piece of a KV cache on its way from or to the instance.
  struct Transfer {
    int from = 0;
    int to = 0;
    Bytes bytes;
    Seconds start;
    Seconds end;
  };

  Head head;
  std::vector<RankBatch> ranks;
  std::vector<SlowGpu> slow_gpus;
  std::vector<Transfer> transfers;  // what is left of each, and in times from the step's start
  std::shared_ptr<const ExpertRouting> routing;
};

/// For a forked copy of this program.
std::string packed(const SampledStep& step);
SampledStep unpacked_step(std::string_view bytes);

/// On `messages`, in a process that has simulated nothing yet. It slows the platform's parts.
PipelineTrace replay_sampled(const SampledStep& step, const PoolDesign& design, Platform& platform,
                             std::uint64_t seed);
/// Roughly the CPU time that this takes.
Seconds replay_host_time(const PoolDesign& design);

}  // namespace epsim
