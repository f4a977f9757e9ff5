#include <fmt/format.h>

#include "analysis/calibrate/measurements.hpp"

namespace epsim {
namespace {

using Shape = Family::Shape;
using Parameters = std::vector<Parameter>;

Parameter delay(const char* key, Seconds& value, Seconds most = 200 * microsecond) {
  return {key, &value.value, 0, most.value, microsecond.value, "us"};
}

Parameters roofline(KernelFit& fit) {
  return {delay("launch", fit.launch),
          {"compute", &fit.compute, 0.02, 1},
          {"memory", &fit.memory, 0.02, 1},
          {"contention", &fit.contention, 0.01, 1}};
}

Parameters in_section(const std::string& section, Parameters list, const Parameters& more = {}) {
  list.insert(list.end(), more.begin(), more.end());
  for (Parameter& parameter : list) parameter.section = section;
  return list;
}

Parameters matrix_parameters(KernelFamily family, KernelFit& fit) {
  Parameters list = roofline(fit);
  list.push_back({"epilogue", &fit.epilogue, 0, 8});
  // Experts come in numbers that fill the GPU, so the walk along k never limits them.
  if (family == KernelFamily::grouped_gemm || family == KernelFamily::masked_gemm) return list;
  list.push_back(delay("k_step", fit.k_step, 2 * microsecond));
  if (family != KernelFamily::batched_gemm) list.push_back({"thin_tile", &fit.thin_tile, 0, 4});
  return list;
}

Parameters block_parameters(const Family& family, KernelFits& fits) {
  KernelFit& core = fits.own(family.kernel);
  KernelFit& index = fits.own(family.index);
  const bool decodes = family.shape == Shape::decode_block;
  // A prompt's queries share what they read, so its timings say nothing of the memory's rate.
  Parameters rates = roofline(core);
  if (!decodes) rates.resize(2);
  const Parameters of_core = in_section(info_of(family.kernel).name, rates,
                                        {delay("tile_setup", core.tile_setup, 50 * microsecond)});
  Parameters list = in_section(info_of(family.index).name,
                               {delay("launch", index.launch, 50 * microsecond),
                                // It runs in FP8 or FP4, and its rate is a share of BF16's.
                                {"compute", &index.compute, 0.02, 2},
                                {"score_flops", &index.score_flops, 0, 40'000},
                                decodes ? delay("k_step", index.k_step, microsecond)
                                        : delay("tile_setup", index.tile_setup, 50 * microsecond)});
  list.insert(list.begin(), of_core.begin(), of_core.end());
  // A longer launch would be the benchmark's own CPU overhead.
  list.front().highest = (50 * microsecond).value;
  return list;
}

Parameters link_parameters(CollectiveFit& fit, bool has_ramp) {
  constexpr double payload_share = 0.97;  // the rest of a line carries headers
  Parameters list{delay("latency", fit.latency),
                  {"nic", &fit.nic, 0.02, payload_share},
                  {"nvlink", &fit.nvlink, 0.02, payload_share}};
  if (has_ramp) {
    list.push_back(delay("per_gpu", fit.per_gpu, 10 * microsecond));
    list.push_back(delay("ramp", fit.ramp, 50 * microsecond));
  }
  return list;
}

Parameters kernel_parameters(const Family& family, KernelFit& fit) {
  const Parameter fp8_speedup{"fp8_speedup", &fit.fp8_speedup, 0.25, 2};
  const Parameter tile_setup = delay("tile_setup", fit.tile_setup, 50 * microsecond);
  switch (family.shape) {
    case Shape::matrix:
      return matrix_parameters(family.kernel, fit);
    case Shape::prefill_attention:
      return {delay("launch", fit.launch),
              {"compute", &fit.compute, 0.02, 1},
              {"score_flops", &fit.score_flops, 0, 1000},
              fp8_speedup,
              tile_setup,
              {"tail", &fit.tail, 0, 8}};
    case Shape::decode_attention:
      if (family.kernel == KernelFamily::gqa_decode)
        return in_section("", roofline(fit), {fp8_speedup, tile_setup});
      return in_section("", roofline(fit),
                        {fp8_speedup, tile_setup, {"thin_tile", &fit.thin_tile, 0, 1}});
    case Shape::recurrence:
      if (family.kernel == KernelFamily::linear_decode) return roofline(fit);
      return {delay("launch", fit.launch),
              {"compute", &fit.compute, 0.005, 0.3},
              delay("k_step", fit.k_step, 10 * microsecond)};
    default:
      return {delay("launch", fit.launch), {"memory", &fit.memory, 0.02, 1}};
  }
}

std::vector<Family> all_families() {
  using enum KernelFamily;
  std::vector<Family> families;
  const auto add = [&](Shape shape, KernelFamily kernel, KernelFamily index = gemm) {
    families.push_back({info_of(kernel).name, shape, kernel, index});
  };
  // Matrix products come first, since whole blocks of attention contain them.
  for (const KernelFamily kernel : {gemm, gemm_fp8_tensor, gemm_bf16, gemm_fp4, gemm_int8,
                                    gemm_unpacked, grouped_gemm, masked_gemm, batched_gemm})
    add(Shape::matrix, kernel);
  for (const KernelFamily kernel : {prefill_attention, gqa_prefill})
    add(Shape::prefill_attention, kernel);
  for (const KernelFamily kernel : {mla_decode, gqa_decode}) add(Shape::decode_attention, kernel);
  add(Shape::prefill_block, sparse_prefill, sparse_prefill_index);
  add(Shape::decode_block, sparse_decode, sparse_decode_index);
  add(Shape::prefill_block, compressed_prefill, compressed_prefill_index);
  add(Shape::decode_block, compressed_decode, compressed_decode_index);
  for (const KernelFamily kernel : {linear_prefill, linear_decode}) add(Shape::recurrence, kernel);
  add(Shape::residual_mix, residual_mix);
  for (std::size_t backend = 0; backend < moe_backend_names.size(); ++backend) {
    for (std::size_t format = 0; format < number_formats.size(); ++format) {
      families.push_back(
          {.name = fmt::format("{}_{}", moe_backend_names[backend], number_formats[format].name),
           .shape = Shape::fused_experts,
           .backend = backend,
           .weights = static_cast<Precision>(format)});
    }
  }
  for (const char* name : {"all_reduce", "all_gather"})
    families.push_back({name, Shape::reduction});
  for (std::size_t index = 0; index < exchange_fit_names.size(); ++index) {
    families.push_back({.name = exchange_fit_names[index],
                        .shape = Shape::exchange,
                        .exchange = static_cast<ExchangeKind>(index / 2),
                        .dispatch = index % 2 == 0});
  }
  return families;
}

}  // namespace

const std::vector<Family>& kernel_families() {
  static const std::vector<Family> families = all_families();
  return families;
}

std::vector<Parameter> Family::parameters(KernelFits& fits) const {
  if (shape == Shape::exchange) {
    ExchangeFit& fit = fits.exchanges[exchange_index(exchange, dispatch)].emplace(
        fits.exchange(exchange, dispatch));
    Parameters list = link_parameters(fit, exchange != ExchangeKind::normal);
    if (exchange == ExchangeKind::normal) {
      list.push_back({"forwarding", &fit.forwarding.value, 1e9, 200e9, 1e9, "GB/s"});
      list.push_back(delay("per_token", fit.per_token, 0.2 * microsecond));
    }
    return in_section(name, list);
  }
  if (shape == Shape::reduction)
    return in_section(
        name, link_parameters(name == "all_reduce" ? fits.all_reduce : fits.all_gather, true));
  if (shape == Shape::fused_experts) {
    auto& own = fits.moe_backends[backend][static_cast<std::size_t>(weights)];
    KernelFit& fit = own.emplace(own.value_or(fits[KernelFamily::grouped_gemm]));
    return in_section(fmt::format("{}.{}", moe_backend_names[backend], format_of(weights).name),
                      roofline(fit),
                      {{"epilogue", &fit.epilogue, 0, 16},
                       delay("k_step", fit.k_step, 2 * microsecond),
                       delay("tile_setup", fit.tile_setup, microsecond),
                       {"thin_tile", &fit.thin_tile, 0, 8},
                       {"sweep", &fit.sweep, 0, 32}});
  }
  if (shape == Shape::prefill_block || shape == Shape::decode_block)
    return block_parameters(*this, fits);
  return in_section(name, kernel_parameters(*this, fits.own(kernel)));
}

}  // namespace epsim
