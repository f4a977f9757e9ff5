#include "hardware/engine_costs.hpp"

#include "config/values.hpp"
#include "hardware/kernel_fits.hpp"

namespace epsim {

void declare(Settings& settings, InService& service) {
  const auto ratio = values::number(0.05, 20);
  settings.add("launch", service.launch, ratio,
               "A large kernel's least time, over that in its benchmark. Below 1, kernels begin "
               "before the one ahead has ended.");
  settings.add("compute", service.compute, ratio, "The tensor rate, over that in the benchmarks.");
  settings.add("bandwidth", service.bandwidth, ratio,
               "The HBM bandwidth, over that in the benchmarks.");
  settings.add("experts", service.experts, ratio,
               "The time of the fused expert kernels, over that in their benchmark.");
  settings.add("collective_latency", service.collective_latency, ratio,
               "A collective's latency, with the wait for the last GPU, over its benchmark's.");
  settings.add("side_stream", service.side_stream, values::fraction(),
               "The share of the shared expert's launches that a graph hides on a second stream.");
  settings.add("piece_launches", service.piece_launches, values::number(0, 100),
               "With graphs of all but attention: the host's work for a layer beyond attention's "
               "kernels, in launches.");
  settings.add("prefill", service.prefill, ratio,
               "The tensor rate in a step with prompts, over that in a step without, on a GPU "
               "that is `power_limited`.");
  settings.add("amd_kernels", service.amd_kernels, ratio,
               "A kernel's time on an AMD GPU, over what NVIDIA's fits give for its data sheet.");
  settings.add("fp4_launch", service.fp4_launch, software_delay(),
               "What a dense FP4 product takes beyond the best library's.");
  settings.add("block_fp8_launch", service.block_fp8_launch, software_delay(),
               "The same for a product in FP8 with block scales, which must be laid out for it.");
  settings.add("network_ramp", service.network_ramp, software_delay(),
               "What a megabyte of an all-reduce, all-gather or reduce-scatter loses between "
               "NVLink domains. The loss grows as the root of the size.");
  settings.add("draft_gap", service.draft_gap, software_delay(),
               "Time for which the GPUs wait before each pass that drafts a token.");
  settings.add("draft_request_gap", service.draft_request_gap, software_delay(),
               "What each request adds to that, while the CPU checks its drafts.");
}

void declare(Settings& settings, HostCosts& host) {
  settings.add("step", host.step, software_delay(), "CPU time to prepare a step.");
  settings.add("request", host.request, software_delay(),
               "What each request in a rank's batch adds to that.");
  settings.add("chunk", host.chunk, software_delay(),
               "What each piece of output that is streamed adds to it.");
  settings.add("launch", host.launch, software_delay(),
               "CPU time to launch a kernel that is not in a graph.");
  settings.add("library_call", host.library_call, software_delay(),
               "What a library's own host code adds to that, for a collective, or for a product in "
               "FP4 or block-scaled FP8.");
  settings.add("experts_call", host.experts_call, software_delay(),
               "The same for a layer's fused experts, which are many kernels behind one call.");
  settings.add("exposed", host.exposed, values::fraction(),
               "The share of that time for which even a busy GPU waits, because the host cannot "
               "run ahead of results that it needs.");
}

void declare(Settings& settings, FrontEnd& front_end) {
  settings.add("latency", front_end.latency, software_delay(),
               "Time that every request spends on its way to the scheduler and back.");
  settings.add("token_latency", front_end.token_latency, software_delay(),
               "What each token of the prompt adds to that, in the client, the network and any "
               "router. It holds up no other request.");
  settings.add("request", front_end.request, software_delay(),
               "Time to take in a request. An instance's front end takes one at a time.");
  settings.add("prompt_token", front_end.prompt_token, software_delay(),
               "What each token of the prompt adds to that, for tokenising.");
}

void declare(Settings& settings, HandoffCosts& handoff) {
  settings.add("latency", handoff.latency, software_delay(),
               "Time to agree on a KV transfer and to notice its end.");
  settings.add(
      "steps", handoff.steps, values::number(0, 100),
      "Steps of the receiving instance that are added to that, since it looks once a step.");
  settings.add("bandwidth", handoff.bandwidth, values::fraction(0.001, 1),
               "Share of the links' line rate that a KV transfer achieves.");
}

}  // namespace epsim
