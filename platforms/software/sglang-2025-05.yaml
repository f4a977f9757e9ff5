# SGLang as in LMSYS's report on 96 H100 GPUs (2025-05-05). It calls DeepSeek's kernel libraries, so
# their fits carry over. "The traces" are the report's layer breakdowns.
base: deepseek-2025-02

kernels:
  sustained: 0.88  # fitted to the trace of balanced prefill
  # Fitted by `epsim calibrate` to DeepEP on the H100, all but `forwarding`. That is the EP32 rate
  # of April's README, less the share that DeepSeek's trace loses against February's.
  normal_dispatch: {latency: 33.191us, nic: 0.912, nvlink: 0.651, forwarding: 53.4GB/s}
  normal_combine: {latency: 53.858us, nic: 0.888, nvlink: 0.678, forwarding: 54.7GB/s}
  low_latency_dispatch: {latency: 17.627us, nic: 0.918, nvlink: 0.622}
  low_latency_combine: {latency: 14.648us, nic: 0.965, nvlink: 0.69}
  # Assumed: the rates of `normal_combine`.
  all_reduce: {nic: 0.888, nvlink: 0.678}
  all_gather: {nic: 0.888, nvlink: 0.678}
# Fitted to the small kernels of the prefill and decode traces.
small_kernels: {launch: 2.5us, passes: 1.25}
normal: {notify_per_token: 0.14us}  # fitted to the barriers of the prefill traces
low_latency: {uses_nvlink: false}   # assumed: DeepEP's README first shows it in June

# Fitted to two decode throughputs: batch 256 with overlap, and batch 8 without.
decode_overhead: 2.2ms
request_overhead: 11us

own_cache: {host: 0, disk: 0}  # published: only with --enable-hierarchical-cache
