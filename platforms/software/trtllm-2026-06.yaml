# Fitted by `epsim calibrate --runs`. All else comes from the base.
base: parts/trtllm-2026-06.yaml
in_service: {compute: 1.15, bandwidth: 0.938, experts: 1.13, collective_latency: 0.75, prefill: 0.764, amd_kernels: 1.33, fp4_launch: 1.63us, block_fp8_launch: 6.69us, network_ramp: 0.101ms, draft_gap: 0.282ms, draft_request_gap: 29.6us}
small_kernels: {launch: 1.67us}
request_overhead: 2.94us
host: {exposed: 0.431, library_call: 0.257ms, experts_call: 0.336ms}
front_end: {latency: 5.47ms, request: 1.1ms, token_latency: 1.38us}
handoff: {latency: 62.3ms}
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
