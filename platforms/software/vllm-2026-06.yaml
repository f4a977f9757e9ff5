# Fitted by `epsim calibrate --runs`. All else comes from the base.
base: parts/vllm-2026-06.yaml
in_service: {compute: 0.949, bandwidth: 1, experts: 1.09, collective_latency: 2.83, prefill: 0.826, amd_kernels: 1.33, fp4_launch: 0.306us, block_fp8_launch: 12.7us, network_ramp: 78.8us, draft_gap: 0.576ms, draft_request_gap: 24.5us}
small_kernels: {launch: 1.88us}
request_overhead: 8.47us
host: {exposed: 0.438, library_call: 0.102ms, experts_call: 0.437ms}
front_end: {latency: 7.94ms, request: 1.27ms, token_latency: 2.83us}
handoff: {latency: 216ms}
accuracy:
  had: [24x2880-v201088-e32, 28x3584-v152064, 32x4096-v128256, 32x4096-v32000, 36x2880-v201088-e128, 40x5120-v131072, 40x5120-v151936, 48x5120-v202048-e16, 60x7168-v64000, 61x7168-v129280-e256, 61x7168-v129280-e384, 61x7168-v163840-e384, 64x5120-v151936, 80x8192-v128256, a100, b200, bf16, disaggregated, dp_attention, fp8, gb200, h100, h200, mxfp4, nvfp4, open_loop, over_128k, over_8k, prefix_reuse, rtx-pro-6000]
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
