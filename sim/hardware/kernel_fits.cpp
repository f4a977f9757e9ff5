#include "hardware/kernel_fits.hpp"

#include "config/values.hpp"

namespace epsim {

// Made once, since a profile has a thousand such values.
Value<Seconds> software_delay() {
  static const Value<Seconds> delay = values::quantity(Seconds{}, 10 * second);
  return delay;
}

Value<double> achieved_share() {
  static const Value<double> share = values::number(0.001, 2);
  return share;
}

KernelFit KernelFits::operator[](KernelFamily family) const {
  while (!has(family) && info_of(family).stand_in != family) family = info_of(family).stand_in;
  return families[static_cast<std::size_t>(family)].value_or(KernelFit{});
}

KernelFit& KernelFits::own(KernelFamily family) {
  const KernelFit serving = (*this)[family];
  return families[static_cast<std::size_t>(family)].emplace(serving);
}

ExchangeFit KernelFits::exchange(ExchangeKind kind, bool is_dispatch) const {
  return exchanges[exchange_index(kind, is_dispatch)].value_or(
      kind == ExchangeKind::nvlink ? exchange(ExchangeKind::normal, is_dispatch) : ExchangeFit{});
}

void declare(Settings& settings, KernelFit& fit) {
  settings.add("launch", fit.launch, software_delay(), "Time of the smallest call.");
  settings.add("compute", fit.compute, achieved_share(), "Share of the tensor rate achieved.");
  settings.add("memory", fit.memory, achieved_share(), "Share of the HBM bandwidth achieved.");
  settings.add("contention", fit.contention, values::fraction(),
               "Time added where compute and memory take equally long: 0 if they overlap fully, 1 "
               "if not at all.");
  settings.add("epilogue", fit.epilogue, values::number(0, 100),
               "Matrix products: time to write the output, in units of its time at HBM speed.");
  settings.add("k_step", fit.k_step, software_delay(),
               "Least time for a tile to advance 128 along the inner dimension, or for attention "
               "along one request's context.");
  settings.add("thin_tile", fit.thin_tile, values::number(0, 100),
               "Matrix products: how much longer that takes for a nearly empty tile, as a share. "
               "Fused experts: the tiles of padding for each expert. Latent attention: the share "
               "of its time that reading the cache again takes.");
  settings.add("sweep", fit.sweep, values::number(0, 100),
               "Fused experts: passes over the activations of all tokens that the GPU sees, "
               "wherever they are routed.");
  settings.add("score_flops", fit.score_flops, values::number(0, 1e6),
               "Attention: what the softmax or the selection costs for a score, in FLOPs.");
  settings.add("fp8_speedup", fit.fp8_speedup, values::number(0.01, 4),
               "Attention: how much faster its arithmetic is with a quantised cache.");
  settings.add("tail", fit.tail, values::number(0, 100),
               "Attention over a prompt: how long SMs wait at the end for the last ones, in units "
               "of a mean tile's time.");
  settings.add("tile_setup", fit.tile_setup, software_delay(),
               "Attention: time for an SM to begin and end a tile of queries. Fused experts: time "
               "for each expert that the GPU holds, even one that gets no token.");
}

void declare(Settings& settings, CollectiveFit& fit) {
  settings.add("latency", fit.latency, software_delay(), "Fixed time, beyond the route's latency.");
  settings.add("nic", fit.nic, achieved_share(), "Share of the network's line rate achieved.");
  settings.add("nvlink", fit.nvlink, achieved_share(), "Share of NVLink's line rate achieved.");
  settings.add("per_gpu", fit.per_gpu, software_delay(), "Latency for each GPU after the first.");
  settings.add("ramp", fit.ramp, software_delay(),
               "Time that a megabyte loses before the links are full. It grows as the root of the "
               "size.");
  settings.add("per_token", fit.per_token, software_delay(),
               "Time for each token of a GPU, whatever its size.");
  settings.add("network", fit.network, software_delay(),
               "Latency added where it spans several NVLink domains.");
}

void declare(Settings& settings, ExchangeFit& fit) {
  declare(settings, static_cast<CollectiveFit&>(fit));
  settings.add("forwarding", fit.forwarding, values::quantity(gigabyte_per_s, 1e6 * gigabyte_per_s),
               "Normal mode: the most that a GPU's kernel passes between nodes' copies and NVLink, "
               "its own node's copies included.");
}

void declare(Settings& settings, KernelFits& fits) {
  settings.add("like", fits.like, values::text(),
               "The GPU under `gpus` whose fits serve where this one, or any other, has none.");
  const auto fit = values::or_word("none", values::record<KernelFit>());
  for (std::size_t family = 0; family < fits.families.size(); ++family) {
    const KernelFamilyInfo& info = kernel_family_table[family];
    settings.add(info.name, fits.families[family], fit, info.help);
  }
  for (std::size_t backend = 0; backend < fits.moe_backends.size(); ++backend) {
    Settings by_weights;
    declare_by_precision(by_weights, fits.moe_backends[backend], fit, "With such weights.");
    settings.add_section(moe_backend_names[backend], by_weights,
                         "That library's fused kernels for the routed experts.");
  }
  const auto exchange_fit = values::or_word("none", values::record<ExchangeFit>());
  for (std::size_t exchange = 0; exchange < fits.exchanges.size(); ++exchange) {
    settings.add(exchange_fit_names[exchange], fits.exchanges[exchange], exchange_fit,
                 "That all-to-all.");
  }
  settings.add("all_reduce", fits.all_reduce, values::record<CollectiveFit>(),
               "Tensor parallelism's all-reduce.");
  settings.add("all_gather", fits.all_gather, values::record<CollectiveFit>(),
               "The all-gather and the reduce-scatter around the experts under DP attention.");
  settings.add("sustained", fits.sustained, achieved_share(),
               "Share of their benchmark's tensor rate that kernels keep through a prefill step, "
               "in which the GPU stays at its power limit.");
}

void declare(Settings& settings, NormalMode& mode) {
  settings.add("sms", mode.sms, values::integer(0, 1024),
               "SMs that an overlapped exchange takes from computation.");
  settings.add("notify_per_token", mode.notify_per_token, software_delay(),
               "Time that the barrier before an exchange takes for each token of a GPU.");
}

void declare(Settings& settings, LowLatencyMode& mode) {
  settings.add("uses_nvlink", mode.uses_nvlink, values::boolean(),
               "Whether copies within a node go by NVLink and not through the NICs.");
  settings.add("kernel_launch", mode.kernel_launch, software_delay(),
               "Least time of a send or receive kernel.");
  settings.add("kernel_passes", mode.kernel_passes, values::number(0, 100),
               "Time that a send or receive kernel takes for its copies, in units of their time "
               "at HBM speed.");
}

void declare(Settings& settings, SmallKernels& kernels) {
  settings.add("launch", kernels.launch, software_delay(), "Time of the smallest call.");
  settings.add("memory", kernels.memory, achieved_share(), "Share of the HBM bandwidth achieved.");
  settings.add("passes", kernels.passes, values::number(0, 100),
               "Bytes moved, over what well-fused kernels need.");
}

}  // namespace epsim
