# What the engines of 2026 share, beside the fits in kernels-2026-08.yaml.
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
gpus:
  h200: {}
  # Assumed: they have the H200's die, and their collectives have the rates above.
  h100: &hopper
    like: h200
    all_reduce: {nic: 0.89, nvlink: 0.678}
    all_gather: {nic: 0.89, nvlink: 0.678}
  h800: *hopper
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
