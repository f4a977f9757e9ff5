# What the engines of 2026 share. kernels-2026-08.yaml is fitted on top of this, to kernel timings of
# SGLang, TensorRT-LLM and vLLM (NVIDIA's aiconfigurator, Apache-2.0); see docs/calibration.md.
base: libraries-2025-02.yaml
kernels:
  # Fitted to DeepEP on the H100, as in sglang-2025-05.
  normal_dispatch: {latency: 33.191us, nic: 0.912, nvlink: 0.651, forwarding: 53.4GB/s}
  normal_combine: {latency: 53.858us, nic: 0.888, nvlink: 0.678, forwarding: 54.7GB/s}
  low_latency_dispatch: {latency: 17.627us, nic: 0.918, nvlink: 0.622}
  low_latency_combine: {latency: 14.648us, nic: 0.965, nvlink: 0.69}
  # Assumed: the latency, and rates like those of `normal_combine`. NCCL's small collectives take
  # about `network` longer over InfiniBand.
  all_reduce: &collective {latency: 10us, nic: 0.89, nvlink: 0.678, network: 20us}
  all_gather: *collective
  # Assumed: as fitted on the GB200.
  nvlink_dispatch: {latency: 23.598us, nic: 0.912, nvlink: 0.5, per_gpu: 0.056us, ramp: 2.687us}
  nvlink_combine: {latency: 11.553us, nic: 0.888, nvlink: 0.475, per_gpu: 0.084us, ramp: 0.246us}
gpus:
  h200: {}
  h100: {like: h200}
  # Assumed: it has the H100's die, and its collectives have the rates above.
  h800:
    like: h100
    all_reduce: {nic: 0.89, nvlink: 0.678}
    all_gather: {nic: 0.89, nvlink: 0.678}
# Assumed: the least time of a kernel in those timings, which were taken in a graph and so include
# the gap between kernels.
small_kernels: {launch: 2us}
normal: {notify_per_token: 0.14us}  # fitted, as in sglang-2025-05
low_latency: {uses_nvlink: true}    # published: DeepEP since June 2025
# Published: the second DeepEP takes any EP size. Assumed: some backend takes each number format.
all_to_all_supports: {normal_ep: any, dispatch: any, combine: any}
reserved_memory: auto
memory:
  # Fitted to vLLM's logs of gpt-oss on the H100. Assumed for other engines and GPUs.
  mxfp4_tile: {outputs: 256, inputs: 128}
