#pragma once

// What a serving engine adds around its kernels. With the defaults, it adds nothing.

#include <optional>

#include "config/settings.hpp"
#include "core/units.hpp"

namespace epsim {

/// How kernels in a running model differ from the same kernels timed alone.
struct InService {
  double launch = 1;
  double compute = 1;
  double bandwidth = 1;
  double experts = 1;
  double collective_latency = 1;
  double side_stream = 0;
  double piece_launches = 1;
  double prefill = 1;
  double amd_kernels = 1;
  Seconds fp4_launch;
  Seconds block_fp8_launch;
  Seconds network_ramp;
  Seconds draft_gap;
  Seconds draft_request_gap;

  bool operator==(const InService&) const = default;
};

/// The scheduler's work on the CPU.
struct HostCosts {
  Seconds step;
  Seconds request;
  Seconds chunk;
  Seconds launch;
  Seconds library_call;
  Seconds experts_call;
  double exposed = 0;

  bool operator==(const HostCosts&) const = default;
};

/// The way from a client to the scheduler and back.
struct FrontEnd {
  Seconds latency;
  Seconds token_latency;
  Seconds request;
  Seconds prompt_token;

  bool operator==(const FrontEnd&) const = default;
};

/// Moving a request from an instance that prefills to one that decodes.
struct HandoffCosts {
  Seconds latency;
  double steps = 0;
  double bandwidth = 1;

  bool operator==(const HandoffCosts&) const = default;
};

struct EngineCosts {
  Seconds launch_gap;
  Seconds prefill_overhead;
  Seconds decode_overhead;
  Seconds request_overhead;
  double masked_gemm_stretch = 1;
  std::optional<Bytes> reserved_memory = Bytes{};  // none: counted as the engine does
  InService in_service;
  HostCosts host;
  FrontEnd front_end;
  HandoffCosts handoff;

  bool operator==(const EngineCosts&) const = default;
};

void declare(Settings& settings, InService& service);
void declare(Settings& settings, HostCosts& host);
void declare(Settings& settings, FrontEnd& front_end);
void declare(Settings& settings, HandoffCosts& handoff);

}  // namespace epsim
