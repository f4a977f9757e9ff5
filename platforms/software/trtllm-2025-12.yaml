# Fitted by `epsim calibrate --runs`. All else comes from the base.
base: parts/trtllm-2025-12.yaml
in_service: {compute: 1.2, bandwidth: 0.993, experts: 1.27, collective_latency: 1.23, prefill: 0.791, amd_kernels: 1.33, fp4_launch: 3.59us, block_fp8_launch: 7.48us, network_ramp: 89.1us, draft_gap: 0.237ms, draft_request_gap: 26us}
small_kernels: {launch: 2.04us}
request_overhead: 15us
host: {exposed: 0.424, library_call: 86.8us, experts_call: 0.708ms}
front_end: {latency: 3.69ms, request: 1.17ms, token_latency: 1.57us}
handoff: {latency: 51.7ms}
accuracy:
  had: [32x4096-v128256, 36x2880-v201088-e128, 40x5120-v151936, 61x7168-v129280-e256, 61x7168-v163840-e384, 80x8192-v128256, a100, b200, bf16, disaggregated, dp_attention, fp8, gb200, h100, h200, mxfp4, nvfp4, open_loop, over_8k, speculation]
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
