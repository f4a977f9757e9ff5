#include "analysis/calibrate/measurements.hpp"

namespace epsim {

const std::vector<Family>& kernel_families() {
  using Shape = Family::Shape;
  static const std::vector<Family> families{
      {"gemm", Shape::matrix, &KernelFits::gemm},
      {"grouped_gemm", Shape::matrix, &KernelFits::grouped_gemm},
      {"masked_gemm", Shape::matrix, &KernelFits::masked_gemm},
      {"batched_gemm", Shape::matrix, &KernelFits::batched_gemm},
      {"prefill_attention", Shape::prefill_attention, &KernelFits::prefill_attention},
      {"mla_decode", Shape::decode_attention, &KernelFits::mla_decode},
      {"gqa_decode", Shape::decode_attention, &KernelFits::gqa_decode},
      {"normal_dispatch", Shape::exchange, nullptr, true, true},
      {"normal_combine", Shape::exchange, nullptr, true, false},
      {"low_latency_dispatch", Shape::exchange, nullptr, false, true},
      {"low_latency_combine", Shape::exchange, nullptr, false, false}};
  return families;
}

std::vector<Parameter> Family::parameters(Software& software) const {
  constexpr double longest_latency = 200e-6;
  if (shape == Shape::exchange) {
    ExchangeFit& normal = dispatch ? software.normal.dispatch : software.normal.combine;
    ExchangeFit& low_latency =
        dispatch ? software.low_latency.dispatch : software.low_latency.combine;
    ExchangeFit& fit = normal_mode ? normal : low_latency;
    constexpr double payload_share = 0.97;  // the rest of a line carries headers
    std::vector<Parameter> list{
        {"latency", &fit.latency.value, 0, longest_latency, microsecond.value, "us"},
        {"nic", &fit.nic, 0.02, payload_share},
        {"nvlink", &fit.nvlink, 0.02, payload_share}};
    if (normal_mode) list.push_back({"forwarding", &fit.forwarding.value, 1e9, 200e9, 1e9, "GB/s"});
    return list;
  }
  KernelFit& fit = software.kernels.*kernel;
  std::vector<Parameter> list{
      {"launch", &fit.launch.value, 0, longest_latency, microsecond.value, "us"},
      {"compute", &fit.compute, 0.02, 1}};
  if (shape == Shape::prefill_attention) return list;
  list.push_back({"memory", &fit.memory, 0.02, 1});
  list.push_back({"contention", &fit.contention, 0.01, 1});
  if (shape == Shape::decode_attention) return list;
  list.push_back({"epilogue", &fit.epilogue, 0, 8});
  // Experts come in numbers that fill the GPU, so the walk along k never limits them.
  if (kernel == &KernelFits::grouped_gemm || kernel == &KernelFits::masked_gemm) return list;
  list.push_back({"k_step", &fit.k_step.value, 0, 2e-6, microsecond.value, "us"});
  if (kernel == &KernelFits::gemm) list.push_back({"thin_tile", &fit.thin_tile, 0, 4});
  return list;
}

std::vector<std::string> Family::keys(const std::string& gpu) const {
  if (shape != Shape::exchange) return {"gpus", gpu, name};
  return {normal_mode ? "normal" : "low_latency", dispatch ? "dispatch" : "combine"};
}

}  // namespace epsim
