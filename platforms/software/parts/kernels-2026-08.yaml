# Fitted by `epsim calibrate`. All else comes from the base.
base: ./libraries-2026-08.yaml
gpus:
  h200:
    gemm: {launch: 2.284us, compute: 0.69, memory: 0.964, contention: 0.407, epilogue: 0.924, k_step: 0.104us, thin_tile: 0.292}
    gemm_fp8_tensor: {launch: 3.108us, compute: 0.779, memory: 0.96, contention: 0.473, epilogue: 1.259, k_step: 0.091us, thin_tile: 0}
    gemm_bf16: {launch: 2.848us, compute: 0.842, memory: 0.881, contention: 0.331, epilogue: 0.779, k_step: 0.117us, thin_tile: 0}
    prefill_attention: {launch: 14.49us, compute: 0.677, score_flops: 0.192, fp8_speedup: 1.045, tile_setup: 8.464us, tail: 0.866}
    gqa_prefill: {launch: 12.565us, compute: 0.908, score_flops: 159.125, fp8_speedup: 1.277, tile_setup: 4.012us, tail: 0.433, memory: 0.85}
    mla_decode: {launch: 17.837us, compute: 0.642, memory: 0.94, contention: 0.01, fp8_speedup: 1.167, tile_setup: 6.003us, thin_tile: 0.023}
    gqa_decode: {launch: 9.864us, compute: 0.428, memory: 0.876, contention: 0.231, fp8_speedup: 0.367, tile_setup: 1.721us}
    sparse_prefill: {launch: 37.546us, compute: 1, tile_setup: 36.448us, memory: 0.94, contention: 0.01, thin_tile: 0.023, fp8_speedup: 1.167}
    sparse_prefill_index: {launch: 34.199us, compute: 1.344, score_flops: 6447.137, tile_setup: 29.335us, memory: 0.85, fp8_speedup: 1.045, tail: 0.866}
    sparse_decode: {launch: 13.244us, compute: 0.234, memory: 0.381, contention: 0.433, tile_setup: 0us, thin_tile: 0.023, fp8_speedup: 1.167}
    sparse_decode_index: {launch: 13.244us, compute: 0.39, score_flops: 25.281, k_step: 0.057us, memory: 0.94, contention: 0.01, thin_tile: 0.023, fp8_speedup: 1.167, tile_setup: 6003ns}
    compressed_prefill: {launch: 36.067us, compute: 0.449, tile_setup: 7.482us, memory: 0.94, contention: 0.01, thin_tile: 0.023, fp8_speedup: 1.167}
    compressed_prefill_index: {launch: 13.396us, compute: 0.711, score_flops: 5.182, tile_setup: 4.139us, memory: 0.85, fp8_speedup: 1.045, tail: 0.866}
    compressed_decode: {launch: 17.403us, compute: 0.166, memory: 0.94, contention: 0.01, tile_setup: 0us, thin_tile: 0.023, fp8_speedup: 1.167}
    compressed_decode_index: {launch: 7.11us, compute: 1.11, score_flops: 0, k_step: 0.01us, memory: 0.94, contention: 0.01, thin_tile: 0.023, fp8_speedup: 1.167, tile_setup: 6003ns}
    linear_prefill: {launch: 19.251us, compute: 0.044, k_step: 2.207us, memory: 0.85, score_flops: 0.192, fp8_speedup: 1.045, tail: 0.866, tile_setup: 8464ns}
    linear_decode: {launch: 3.611us, compute: 0.428, memory: 0.829, contention: 0.231, fp8_speedup: 0.367, tile_setup: 1.721us}
    residual_mix: {launch: 10.897us, memory: 0.681, compute: 0.69, contention: 0.407, epilogue: 0.924, k_step: 1.0399999999999999e-07s, thin_tile: 0.292}
    cutlass:
      fp8: {launch: 12.122us, compute: 1, memory: 0.857, contention: 0.633, epilogue: 10.877, k_step: 0us, tile_setup: 0.278us, thin_tile: 0, sweep: 0.466}
    triton:
      fp8: {launch: 15.142us, compute: 0.547, memory: 0.913, contention: 0.235, epilogue: 0.822, k_step: 0.212us, tile_setup: 0.016us, thin_tile: 1.533, sweep: 4.148}
      mxfp4: {launch: 14.131us, compute: 0.624, memory: 0.911, contention: 0.01, epilogue: 3.111, k_step: 0.79us, tile_setup: 0us, thin_tile: 0.944, sweep: 0.678}
    marlin:
      int4: {launch: 0us, compute: 0.346, memory: 0.931, contention: 0.01, epilogue: 3.787, k_step: 0.116us, tile_setup: 0.042us, thin_tile: 0.479, sweep: 4.136}
    all_reduce: {latency: 0.999us, nic: 0.89, nvlink: 0.798, per_gpu: 0.203us, ramp: 2.68us}
    all_gather: {latency: 3.287us, nic: 0.89, nvlink: 0.769, per_gpu: 0.919us, ramp: 5.371us}
    normal_dispatch: {latency: 29.645us, nic: 0.912, nvlink: 0.681, forwarding: 53.4GB/s, per_token: 0.005us}
    normal_combine: {latency: 47.606us, nic: 0.888, nvlink: 0.664, forwarding: 54.7GB/s, per_token: 0us}
    low_latency_dispatch: {latency: 10.857us, nic: 0.932, nvlink: 0.614, per_gpu: 0.216us, ramp: 0us}
    low_latency_combine: {latency: 2.911us, nic: 0.93, nvlink: 0.62, per_gpu: 0.225us, ramp: 0us}
  b200:
    like: h200
    gemm: {launch: 3.593us, compute: 0.833, memory: 1, contention: 0.513, epilogue: 1.632, k_step: 0.088us, thin_tile: 0}
    gemm_fp8_tensor: {launch: 3.36us, compute: 0.67, memory: 1, contention: 0.544, epilogue: 1.559, k_step: 0.083us, thin_tile: 0}
    gemm_bf16: {launch: 2.161us, compute: 0.746, memory: 1, contention: 0.463, epilogue: 0.943, k_step: 0.092us, thin_tile: 0}
    gemm_fp4: {launch: 2.315us, compute: 0.591, memory: 1, contention: 0.552, epilogue: 1.491, k_step: 0.063us, thin_tile: 0.176}
    prefill_attention: {launch: 14.198us, compute: 0.723, score_flops: 0.293, fp8_speedup: 1.099, tile_setup: 5.87us, tail: 1.817}
    gqa_prefill: {launch: 12.03us, compute: 1, score_flops: 371.372, fp8_speedup: 1.144, tile_setup: 3.671us, tail: 1.57}
    mla_decode: {launch: 13.617us, compute: 0.594, memory: 0.792, contention: 0.01, fp8_speedup: 1.872, tile_setup: 3.35us, thin_tile: 0.472}
    gqa_decode: {launch: 9.705us, compute: 0.424, memory: 0.953, contention: 0.253, fp8_speedup: 0.37, tile_setup: 0.404us}
    sparse_prefill: {launch: 0us, compute: 1, tile_setup: 0us}
    sparse_prefill_index: {launch: 0us, compute: 1.186, score_flops: 9651.887, tile_setup: 17.317us}
    sparse_decode: {launch: 5.998us, compute: 0.434, memory: 0.248, contention: 0.298, tile_setup: 0us}
    sparse_decode_index: {launch: 5.998us, compute: 0.331, score_flops: 120, k_step: 0.072us}
    compressed_prefill: {launch: 32.821us, compute: 0.336, tile_setup: 7.812us}
    compressed_prefill_index: {launch: 22.525us, compute: 0.521, score_flops: 83.405, tile_setup: 4.297us}
    compressed_decode: {launch: 13.925us, compute: 0.233, memory: 0.188, contention: 0.015, tile_setup: 7.667us}
    compressed_decode_index: {launch: 4.62us, compute: 1.111, score_flops: 0, k_step: 0.01us}
    linear_prefill: {launch: 26.925us, compute: 0.036, k_step: 3.168us}
    linear_decode: {launch: 3.847us, compute: 0.428, memory: 0.859, contention: 0.231}
    residual_mix: {launch: 12.354us, memory: 0.647}
    trtllm:
      fp8: {launch: 23.688us, compute: 0.243, memory: 1, contention: 0.01, epilogue: 0.526, k_step: 0us, tile_setup: 0.002us, thin_tile: 0.649, sweep: 3.086}
      nvfp4: {launch: 12.517us, compute: 1, memory: 0.849, contention: 0.204, epilogue: 1.136, k_step: 0us, tile_setup: 0.007us, thin_tile: 0, sweep: 1.474}
      mxfp4: {launch: 14.203us, compute: 1, memory: 1, contention: 0.01, epilogue: 2.497, k_step: 0us, tile_setup: 0.012us, thin_tile: 1.592, sweep: 0.54}
      int4: {launch: 19.676us, compute: 0.373, memory: 0.839, contention: 0.012, epilogue: 1.098, k_step: 0us, tile_setup: 0.025us, thin_tile: 0.485, sweep: 0}
    deepgemm:
      fp8: {launch: 21.135us, compute: 1, memory: 0.75, contention: 0.01, epilogue: 4.852, k_step: 0us, tile_setup: 0.297us, thin_tile: 1.85, sweep: 0.312}
    cutlass:
      nvfp4: {launch: 24.985us, compute: 0.981, memory: 0.609, contention: 0.01, epilogue: 6.467, k_step: 0us, tile_setup: 0.153us, thin_tile: 0, sweep: 0.126}
      fp8: none
    triton:
      fp8: {launch: 15.553us, compute: 0.317, memory: 0.586, contention: 0.01, epilogue: 1.53, k_step: 0.494us, tile_setup: 0us, thin_tile: 1.022, sweep: 7.848}
      mxfp4: none
    marlin:
      int4: {launch: 34.258us, compute: 0.14, memory: 0.947, contention: 0.01, epilogue: 4.44, k_step: 0us, tile_setup: 0us, thin_tile: 0.188, sweep: 7.826}
    all_reduce: {latency: 2.585us, nic: 0.89, nvlink: 0.687, per_gpu: 0.224us, ramp: 2.809us}
    all_gather: {latency: 6.604us, nic: 0.89, nvlink: 0.76, per_gpu: 1.245us, ramp: 5.152us}
    normal_dispatch: {latency: 39.827us, nic: 0.912, nvlink: 0.645, forwarding: 53.4GB/s, per_token: 0.038us}
    normal_combine: {latency: 59.084us, nic: 0.888, nvlink: 0.498, forwarding: 54.7GB/s, per_token: 0.021us}
    low_latency_dispatch: {latency: 23.584us, nic: 0.932, nvlink: 0.579, per_gpu: 0us, ramp: 0us}
    low_latency_combine: {latency: 12.211us, nic: 0.93, nvlink: 0.952, per_gpu: 0.228us, ramp: 0us}
  gb200:
    like: b200
    gemm: {launch: 3.223us, compute: 0.769, memory: 1, contention: 0.512, epilogue: 1.54, k_step: 0.086us, thin_tile: 0}
    gemm_fp8_tensor: {launch: 3.578us, compute: 0.658, memory: 1, contention: 0.583, epilogue: 1.413, k_step: 0.068us, thin_tile: 0}
    gemm_bf16: {launch: 2.109us, compute: 0.731, memory: 0.983, contention: 0.466, epilogue: 0.593, k_step: 0.087us, thin_tile: 0}
    gemm_fp4: {launch: 2.17us, compute: 0.609, memory: 1, contention: 0.623, epilogue: 1.515, k_step: 0.056us, thin_tile: 0.068}
    prefill_attention: {launch: 15.541us, compute: 0.701, score_flops: 2.915, fp8_speedup: 1.083, tile_setup: 5.681us, tail: 2.051}
    mla_decode: {launch: 13.655us, compute: 0.548, memory: 0.783, contention: 0.01, fp8_speedup: 1.855, tile_setup: 3.16us, thin_tile: 0.487}
    sparse_prefill: {launch: 0us, compute: 0.942, tile_setup: 0us}
    sparse_prefill_index: {launch: 0us, compute: 1.201, score_flops: 11632.619, tile_setup: 17.853us}
    sparse_decode: {launch: 5.591us, compute: 0.393, memory: 0.244, contention: 0.329, tile_setup: 0us}
    sparse_decode_index: {launch: 5.591us, compute: 0.309, score_flops: 214.073, k_step: 0.072us}
    compressed_prefill: {launch: 34.061us, compute: 0.334, tile_setup: 7.439us}
    compressed_prefill_index: {launch: 20.732us, compute: 0.499, score_flops: 144.93, tile_setup: 4.713us}
    compressed_decode: {launch: 15.451us, compute: 0.546, memory: 0.388, contention: 0.01, tile_setup: 14.958us}
    compressed_decode_index: {launch: 6.506us, compute: 1.112, score_flops: 0, k_step: 0.007us}
    linear_prefill: {launch: 24.529us, compute: 0.025, k_step: 2.92us}
    linear_decode: {launch: 3.848us, compute: 0.428, memory: 0.859, contention: 0.231}
    residual_mix: {launch: 13.015us, memory: 0.646}
    trtllm:
      fp8: {launch: 21.321us, compute: 0.305, memory: 1, contention: 0.01, epilogue: 0.51, k_step: 0us, tile_setup: 0.007us, thin_tile: 0.882, sweep: 4.043}
      nvfp4: {launch: 14.096us, compute: 1, memory: 0.877, contention: 0.718, epilogue: 0.833, k_step: 0us, tile_setup: 0us, thin_tile: 0, sweep: 1.362}
      mxfp4: {launch: 13.912us, compute: 0.998, memory: 1, contention: 0.01, epilogue: 2.298, k_step: 0us, tile_setup: 0.01us, thin_tile: 1.683, sweep: 0.862}
      int4: {launch: 20.147us, compute: 0.359, memory: 0.846, contention: 0.01, epilogue: 1.199, k_step: 0us, tile_setup: 0.019us, thin_tile: 0.488, sweep: 0}
    deepgemm:
      fp8: {launch: 22.022us, compute: 0.961, memory: 0.767, contention: 0.01, epilogue: 4.717, k_step: 0us, tile_setup: 0.289us, thin_tile: 1.701, sweep: 0.467}
    cutlass:
      nvfp4: {launch: 22.478us, compute: 1, memory: 0.64, contention: 0.01, epilogue: 6.078, k_step: 0us, tile_setup: 0.131us, thin_tile: 0, sweep: 0.231}
    triton:
      fp8: {launch: 14.139us, compute: 0.301, memory: 0.613, contention: 0.022, epilogue: 1.604, k_step: 0.57us, tile_setup: 0us, thin_tile: 1.031, sweep: 7.228}
    all_reduce: {latency: 2.488us, nic: 0.89, nvlink: 0.602, per_gpu: 0.264us, ramp: 1.322us}
    all_gather: {latency: 7.331us, nic: 0.89, nvlink: 0.655, per_gpu: 1.109us, ramp: 4.501us}
    normal_dispatch: {latency: 31.589us, nic: 0.912, nvlink: 0.97, forwarding: 53.4GB/s, per_token: 0.056us}
    normal_combine: {latency: 46.065us, nic: 0.888, nvlink: 0.643, forwarding: 54.7GB/s, per_token: 0.065us}
    low_latency_dispatch: {latency: 18.63us, nic: 0.932, nvlink: 0.546, per_gpu: 0us, ramp: 0us}
    low_latency_combine: {latency: 9.97us, nic: 0.93, nvlink: 0.914, per_gpu: 0.051us, ramp: 0us}
    nvlink_dispatch: {latency: 23.598us, nic: 0.912, nvlink: 0.5, per_gpu: 0.056us, ramp: 2.687us}
    nvlink_combine: {latency: 11.553us, nic: 0.888, nvlink: 0.475, per_gpu: 0.084us, ramp: 0.246us}
  gb300:
    like: gb200
    gemm: {launch: 3.276us, compute: 0.91, memory: 0.927, contention: 0.496, epilogue: 1.489, k_step: 0.084us, thin_tile: 0}
    gemm_fp8_tensor: {launch: 3.223us, compute: 0.749, memory: 1, contention: 0.599, epilogue: 1.572, k_step: 0.075us, thin_tile: 0}
    gemm_bf16: {launch: 2.055us, compute: 0.829, memory: 0.934, contention: 0.455, epilogue: 0.638, k_step: 0.092us, thin_tile: 0}
    gemm_fp4: {launch: 1.943us, compute: 0.448, memory: 1, contention: 0.659, epilogue: 1.404, k_step: 0.058us, thin_tile: 0}
    prefill_attention: {launch: 15.464us, compute: 0.839, score_flops: 3.205, fp8_speedup: 1.337, tile_setup: 5.908us, tail: 1.742}
    mla_decode: {launch: 13.537us, compute: 0.538, memory: 0.769, contention: 0.01, fp8_speedup: 1.849, tile_setup: 2.905us, thin_tile: 0.433}
    sparse_prefill: {launch: 1.2us, compute: 1, tile_setup: 0us}
    sparse_prefill_index: {launch: 1.2us, compute: 1.388, score_flops: 13837.665, tile_setup: 17.242us}
    sparse_decode: {launch: 5.894us, compute: 0.463, memory: 0.286, contention: 0.272, tile_setup: 0us}
    sparse_decode_index: {launch: 5.894us, compute: 0.556, score_flops: 22551.948, k_step: 0.059us}
    compressed_prefill: {launch: 32.641us, compute: 0.336, tile_setup: 7.628us}
    compressed_prefill_index: {launch: 20.034us, compute: 0.51, score_flops: 202.044, tile_setup: 4.121us}
    compressed_decode: {launch: 14.166us, compute: 0.213, memory: 0.24, contention: 0.022, tile_setup: 12.606us}
    compressed_decode_index: {launch: 7.593us, compute: 1.113, score_flops: 0, k_step: 0.008us}
    linear_prefill: {launch: 25.379us, compute: 0.032, k_step: 3.366us}
    linear_decode: {launch: 3.668us, compute: 0.428, memory: 0.874, contention: 0.231}
    residual_mix: {launch: 12.656us, memory: 0.648}
    trtllm:
      fp8: {launch: 20.278us, compute: 0.303, memory: 1, contention: 0.01, epilogue: 0.632, k_step: 0us, tile_setup: 0.008us, thin_tile: 0.895, sweep: 3.408}
      nvfp4: {launch: 13.523us, compute: 0.864, memory: 0.815, contention: 0.736, epilogue: 1.57, k_step: 0us, tile_setup: 0.006us, thin_tile: 0, sweep: 1.038}
      mxfp4: {launch: 13.396us, compute: 1, memory: 1, contention: 0.01, epilogue: 1.852, k_step: 0us, tile_setup: 0.009us, thin_tile: 1.717, sweep: 0.721}
      int4: {launch: 19.565us, compute: 0.385, memory: 0.853, contention: 0.01, epilogue: 0.91, k_step: 0us, tile_setup: 0.018us, thin_tile: 0.517, sweep: 0.329}
    deepgemm:
      fp8: {launch: 20.512us, compute: 1, memory: 0.739, contention: 0.01, epilogue: 4.765, k_step: 0us, tile_setup: 0.284us, thin_tile: 1.922, sweep: 0.478}
    cutlass:
      nvfp4: {launch: 22.587us, compute: 1, memory: 0.652, contention: 0.01, epilogue: 5.689, k_step: 0us, tile_setup: 0.122us, thin_tile: 0, sweep: 0.31}
    triton:
      fp8: {launch: 12.982us, compute: 0.313, memory: 0.617, contention: 0.01, epilogue: 1.651, k_step: 0.553us, tile_setup: 0us, thin_tile: 1.048, sweep: 6.885}
    all_reduce: {latency: 2.185us, nic: 0.89, nvlink: 0.641, per_gpu: 0.19us, ramp: 2.182us}
    all_gather: {latency: 6.2us, nic: 0.89, nvlink: 0.698, per_gpu: 1.313us, ramp: 4.822us}
    normal_dispatch: {latency: 32.423us, nic: 0.912, nvlink: 0.97, forwarding: 53.4GB/s, per_token: 0.054us}
    normal_combine: {latency: 45.045us, nic: 0.888, nvlink: 0.666, forwarding: 54.7GB/s, per_token: 0.065us}
    low_latency_dispatch: {latency: 18.257us, nic: 0.932, nvlink: 0.548, per_gpu: 0us, ramp: 0us}
    low_latency_combine: {latency: 9.934us, nic: 0.93, nvlink: 0.917, per_gpu: 0.012us, ramp: 0us}
  b300:
    like: b200
    gemm: {launch: 3.104us, compute: 0.912, memory: 0.993, contention: 0.549, epilogue: 1.642, k_step: 0.084us, thin_tile: 0}
    gemm_bf16: {launch: 1.955us, compute: 0.772, memory: 0.817, contention: 0.365, epilogue: 0.994, k_step: 0.096us, thin_tile: 0}
    prefill_attention: {launch: 14.572us, compute: 0.799, score_flops: 1.596, fp8_speedup: 1.298, tile_setup: 4.997us, tail: 1.402}
    mla_decode: {launch: 12.988us, compute: 0.589, memory: 0.783, contention: 0.01, fp8_speedup: 1.856, tile_setup: 3.018us, thin_tile: 0.437}
    trtllm:
      fp8: {launch: 19.94us, compute: 0.316, memory: 1, contention: 0.01, epilogue: 0.563, k_step: 0us, tile_setup: 0.008us, thin_tile: 0.877, sweep: 3.551}
      nvfp4: {launch: 13.946us, compute: 0.9, memory: 0.808, contention: 0.666, epilogue: 1.6, k_step: 0us, tile_setup: 0.003us, thin_tile: 0, sweep: 1.075}
      mxfp4: {launch: 13.628us, compute: 1, memory: 1, contention: 0.01, epilogue: 1.867, k_step: 0us, tile_setup: 0.006us, thin_tile: 1.627, sweep: 0.713}
      int4: {launch: 17.286us, compute: 0.41, memory: 0.847, contention: 0.01, epilogue: 0.824, k_step: 0us, tile_setup: 0.025us, thin_tile: 0.506, sweep: 0.675}
    deepgemm:
      fp8: {launch: 20.378us, compute: 1, memory: 0.738, contention: 0.01, epilogue: 4.855, k_step: 0us, tile_setup: 0.289us, thin_tile: 1.827, sweep: 0.387}
    cutlass:
      nvfp4: {launch: 21.353us, compute: 1, memory: 0.654, contention: 0.01, epilogue: 5.776, k_step: 0us, tile_setup: 0.131us, thin_tile: 0, sweep: 0.334}
    triton:
      fp8: {launch: 12.523us, compute: 0.33, memory: 0.611, contention: 0.01, epilogue: 1.639, k_step: 0.59us, tile_setup: 0us, thin_tile: 1.028, sweep: 7.385}
    all_reduce: {latency: 2.712us, nic: 0.89, nvlink: 0.689, per_gpu: 0.205us, ramp: 2.662us}
    all_gather: {latency: 5.89us, nic: 0.89, nvlink: 0.79, per_gpu: 1.27us, ramp: 5.441us}
    normal_dispatch: {latency: 41.168us, nic: 0.912, nvlink: 0.677, forwarding: 53.4GB/s, per_token: 0.038us}
    normal_combine: {latency: 59.34us, nic: 0.888, nvlink: 0.522, forwarding: 54.7GB/s, per_token: 0.024us}
    low_latency_dispatch: {latency: 23.894us, nic: 0.932, nvlink: 0.587, per_gpu: 0us, ramp: 0us}
    low_latency_combine: {latency: 13.926us, nic: 0.93, nvlink: 0.965, per_gpu: 0.136us, ramp: 0us}
  h100:
    gemm: {launch: 2.258us, compute: 0.796, memory: 0.921, contention: 0.377, epilogue: 0.903, k_step: 0.097us, thin_tile: 0.438}
    gemm_fp8_tensor: {launch: 2.842us, compute: 0.805, memory: 0.919, contention: 0.399, epilogue: 1.017, k_step: 0.103us, thin_tile: 0}
    gemm_bf16: {launch: 2.734us, compute: 0.859, memory: 0.88, contention: 0.231, epilogue: 0.628, k_step: 0.134us, thin_tile: 0}
    prefill_attention: {launch: 13.654us, compute: 0.696, score_flops: 3.091, fp8_speedup: 1.007, tile_setup: 10.25us, tail: 0.996}
    gqa_prefill: {launch: 14.163us, compute: 0.914, score_flops: 142.517, fp8_speedup: 1.226, tile_setup: 4.439us, tail: 0.685}
    mla_decode: {launch: 18.15us, compute: 0.645, memory: 0.946, contention: 0.077, fp8_speedup: 1.163, tile_setup: 8.416us, thin_tile: 0.024}
    gqa_decode: {launch: 12.726us, compute: 0.43, memory: 0.932, contention: 0.269, fp8_speedup: 0.409, tile_setup: 1.239us}
    cutlass:
      bf16: {launch: 19.129us, compute: 1, memory: 0.892, contention: 0.759, epilogue: 2.925, k_step: 0.065us, tile_setup: 0.024us, thin_tile: 0, sweep: 0}
      fp8: {launch: 19.271us, compute: 1, memory: 0.844, contention: 0.775, epilogue: 2.327, k_step: 0us, tile_setup: 0.062us, thin_tile: 0, sweep: 0.951}
    triton:
      bf16: {launch: 16.26us, compute: 0.719, memory: 0.857, contention: 0.687, epilogue: 0, k_step: 0.035us, tile_setup: 0us, thin_tile: 0, sweep: 3.885}
      fp8: {launch: 17.941us, compute: 0.39, memory: 0.834, contention: 0.543, epilogue: 0.305, k_step: 0.113us, tile_setup: 0us, thin_tile: 0, sweep: 3.698}
      mxfp4: {launch: 5.299us, compute: 0.839, memory: 1, contention: 0.01, epilogue: 3.167, k_step: 0.976us, tile_setup: 0us, thin_tile: 1.343, sweep: 1.194}
    marlin:
      int4: {launch: 0us, compute: 1, memory: 1, contention: 0.01, epilogue: 1.429, k_step: 0.061us, tile_setup: 0.041us, thin_tile: 1.716, sweep: 9.697}
    all_reduce: {latency: 1.014us, nic: 0.89, nvlink: 0.792, per_gpu: 0.187us, ramp: 3.235us}
    all_gather: {latency: 3.559us, nic: 0.89, nvlink: 0.754, per_gpu: 0.802us, ramp: 5.507us}
  a100:
    like: h100
    gemm_bf16: {launch: 4.946us, compute: 0.867, memory: 0.853, contention: 0.621, epilogue: 0.949, k_step: 0.051us, thin_tile: 0}
    gemm_unpacked: {launch: 11.566us, compute: 0.84, memory: 1, contention: 0.657, epilogue: 0.881, k_step: 0.276us, thin_tile: 0}
    gqa_prefill: {launch: 6.494us, compute: 0.892, score_flops: 145.684, fp8_speedup: 1.226, tile_setup: 8.515us, tail: 1.369}
    gqa_decode: {launch: 19.47us, compute: 0.416, memory: 0.754, contention: 0.302, fp8_speedup: 0.409, tile_setup: 1.879us}
    cutlass:
      bf16: {launch: 24.668us, compute: 0.534, memory: 0.91, contention: 0.737, epilogue: 2.845, k_step: 0.557us, tile_setup: 0us, thin_tile: 0, sweep: 0}
      fp8: none
    triton:
      bf16: {launch: 18.859us, compute: 0.648, memory: 0.795, contention: 0.923, epilogue: 0, k_step: 0.034us, tile_setup: 0.018us, thin_tile: 0, sweep: 6.374}
      fp8: none
      mxfp4: none
    marlin:
      int4: {launch: 26.094us, compute: 0.522, memory: 0.826, contention: 0.01, epilogue: 1.109, k_step: 0.067us, tile_setup: 0.031us, thin_tile: 1.597, sweep: 5.24}
    all_reduce: {latency: 2.739us, nic: 0.89, nvlink: 0.673, per_gpu: 0.393us, ramp: 3.991us}
    all_gather: {latency: 7.758us, nic: 0.89, nvlink: 0.732, per_gpu: 0.727us, ramp: 11.565us}
  l40s:
    like: a100
    gemm: {launch: 0.222us, compute: 0.317, memory: 0.78, contention: 0.031, epilogue: 0.444, k_step: 0.281us, thin_tile: 1.73}
    gemm_fp8_tensor: {launch: 0us, compute: 0.626, memory: 0.757, contention: 0.081, epilogue: 0.829, k_step: 0.234us, thin_tile: 0}
    gemm_bf16: {launch: 0.274us, compute: 0.681, memory: 0.809, contention: 0.177, epilogue: 0.529, k_step: 0us, thin_tile: 0}
    gqa_prefill: {launch: 8.36us, compute: 0.752, score_flops: 129.727, fp8_speedup: 1.083, tile_setup: 7.061us, tail: 0.559}
    gqa_decode: {launch: 9.843us, compute: 0.435, memory: 0.855, contention: 0.266, fp8_speedup: 0.478, tile_setup: 2.51us}
    cutlass:
      bf16: {launch: 13.991us, compute: 0.612, memory: 0.884, contention: 0.728, epilogue: 1.702, k_step: 0.207us, tile_setup: 0us, thin_tile: 3.169, sweep: 0}
      fp8: {launch: 12.267us, compute: 0.584, memory: 0.858, contention: 0.354, epilogue: 1.486, k_step: 0.069us, tile_setup: 0us, thin_tile: 8, sweep: 0.222}
    triton:
      bf16: {launch: 0us, compute: 0.723, memory: 0.802, contention: 0.769, epilogue: 0, k_step: 0us, tile_setup: 0us, thin_tile: 0, sweep: 2.906}
      fp8: {launch: 6.216us, compute: 0.625, memory: 0.778, contention: 0.372, epilogue: 0, k_step: 0.177us, tile_setup: 0us, thin_tile: 0, sweep: 3.428}
    marlin:
      mxfp4: {launch: 5.868us, compute: 0.57, memory: 0.783, contention: 0.233, epilogue: 0.003, k_step: 0.234us, tile_setup: 0us, thin_tile: 1.136, sweep: 3.645}
      int4: {launch: 0us, compute: 0.969, memory: 0.888, contention: 0.329, epilogue: 0, k_step: 0us, tile_setup: 0.108us, thin_tile: 0, sweep: 4.017}
    all_reduce: {latency: 1.252us, nic: 0.89, nvlink: 0.704, per_gpu: 2.61us, ramp: 9.183us}
    all_gather: {latency: 2.562us, nic: 0.89, nvlink: 0.633, per_gpu: 1.27us, ramp: 18.118us}
  rtx-pro-6000:
    like: l40s
    gemm: {launch: 5.328us, compute: 0.696, memory: 1, contention: 0.01, epilogue: 3.379, k_step: 0.483us, thin_tile: 0}
    gemm_fp8_tensor: {launch: 2.649us, compute: 0.97, memory: 1, contention: 0.422, epilogue: 0.526, k_step: 0.173us, thin_tile: 0}
    gemm_bf16: {launch: 4.046us, compute: 0.895, memory: 1, contention: 0.442, epilogue: 0.448, k_step: 0us, thin_tile: 0}
    gemm_fp4: {launch: 2.308us, compute: 0.887, memory: 0.811, contention: 0.127, epilogue: 0.445, k_step: 0.327us, thin_tile: 0.596}
    gqa_prefill: {launch: 8.232us, compute: 0.932, score_flops: 127.037, fp8_speedup: 1.028, tile_setup: 6.543us, tail: 0.896}
    gqa_decode: {launch: 10.67us, compute: 0.468, memory: 0.951, contention: 0.14, fp8_speedup: 0.577, tile_setup: 1.774us}
    cutlass:
      bf16: {launch: 9.121us, compute: 0.83, memory: 0.984, contention: 0.284, epilogue: 1.608, k_step: 0us, tile_setup: 0.003us, thin_tile: 8, sweep: 0.382}
      fp8: {launch: 5.381us, compute: 0.926, memory: 0.95, contention: 0.427, epilogue: 1.468, k_step: 0.115us, tile_setup: 0.022us, thin_tile: 3.598, sweep: 0.158}
      nvfp4: {launch: 3.398us, compute: 0.899, memory: 0.867, contention: 0.284, epilogue: 0.957, k_step: 0.145us, tile_setup: 0.241us, thin_tile: 6.907, sweep: 0.348}
      mxfp4: {launch: 53.928us, compute: 0.671, memory: 0.826, contention: 0.01, epilogue: 0, k_step: 0.232us, tile_setup: 0.224us, thin_tile: 6.639, sweep: 0.29}
    triton:
      bf16: {launch: 0us, compute: 0.547, memory: 0.842, contention: 0.868, epilogue: 0, k_step: 0us, tile_setup: 0us, thin_tile: 0, sweep: 1.531}
      fp8: {launch: 14.69us, compute: 0.58, memory: 0.904, contention: 0.292, epilogue: 0, k_step: 0.187us, tile_setup: 0us, thin_tile: 0, sweep: 2.633}
    marlin:
      mxfp4: {launch: 14.877us, compute: 0.338, memory: 0.886, contention: 0.078, epilogue: 0.036, k_step: 0.36us, tile_setup: 0us, thin_tile: 2.288, sweep: 4.695}
      int4: {launch: 0us, compute: 0.613, memory: 0.9, contention: 0.528, epilogue: 0.233, k_step: 0us, tile_setup: 0.004us, thin_tile: 0, sweep: 2.303}
    all_reduce: {latency: 0us, nic: 0.89, nvlink: 0.599, per_gpu: 3.774us, ramp: 0us}
    all_gather: {latency: 2.36us, nic: 0.89, nvlink: 0.557, per_gpu: 1.616us, ramp: 14.73us}
