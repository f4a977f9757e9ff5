# Fitted by `epsim calibrate --runs`. All else comes from the base.
base: parts/sglang-2026-03.yaml
in_service: {compute: 0.849, bandwidth: 0.934, experts: 1.08, collective_latency: 1.91, prefill: 0.712, amd_kernels: 1.73, fp4_launch: 0us, block_fp8_launch: 3.41us, network_ramp: 0.117ms, draft_gap: 2.75ms, draft_request_gap: 50.6us}
small_kernels: {launch: 1.95us}
request_overhead: 29.3us
host: {exposed: 0.403, library_call: 0.126ms, experts_call: 1.85ms}
front_end: {latency: 12ms, request: 1.34ms, token_latency: 2.51us}
handoff: {latency: 66.5ms}
accuracy:
  had: [32x4096-v128256, 36x4096-v151936, 40x5120-v151936, 48x2048-v151936-e128, 60x4096-v248320-e512, 61x7168-v129280-e256, 78x6144-v154880-e256, 80x8192-v128256, b200, bf16, disaggregated, dp_attention, fp8, gb200, h100, h20, h200, mi300x, mi355x, nvfp4, open_loop, over_8k, speculation]
  closed_loop:
    runs: 1405
    tpot_range: [0.807, 1.285]
    ttft_range: [0.656, 1.568]
    tpot_error: 0.11
    ttft_error: 0.166
  open_loop:
    runs: 120
    tpot_range: [0.89, 1.207]
    ttft_range: [0.747, 2.015]
    tpot_error: 0.062
    ttft_error: 0.21
  disaggregated:
    runs: 329
    tpot_range: [0.785, 1.273]
    ttft_range: [0.666, 2.541]
    tpot_error: 0.12
    ttft_error: 0.27
  untimed_gpu:
    runs: 34
    tpot_range: [0.779, 1.491]
    ttft_range: [0.943, 2.728]
    tpot_error: 0.143
    ttft_error: 0.445
  saturated:
    runs: 116
    tpot_range: [0.723, 1.714]
    ttft_range: [0.596, 1.779]
    tpot_error: 0.235
    ttft_error: 0.235
