#include "step/operator_list.hpp"

#include "step/collective.hpp"

namespace epsim {

const char* category_name(Category category) {
  constexpr std::array<const char*, categories> names{
      "core attention",        "dense matrix products", "routed experts", "small kernels",
      "communication kernels", "LM head and sampling",  "scheduler"};
  return names[static_cast<int>(category)];
}

OperatorList::OperatorList(const InstanceDesign& design, const KernelFits& fits,
                           const Processor& processor)
    : formats(&design.model.formats),
      design_(design),
      fits_(fits),
      processor_(processor),
      slowdown_(design.software.kernel_slowdown(design.gpu)) {
  operators_.reserve(8);
}

MatrixFormat OperatorList::format(WeightPart part) const {
  return processor_.computed(formats->of(part));
}

KernelFit OperatorList::fit(KernelFamily family) const {
  KernelFit fit = fits_[family];
  const InService& service = design_.software.costs.in_service;
  fit.launch = fit.launch * service.launch;
  if (family == KernelFamily::gemm_fp4) fit.launch += service.fp4_launch;
  if (family == KernelFamily::gemm) fit.launch += service.block_fp8_launch;
  fit.launch = fit.launch * launch_share;
  return fit;
}

Operator& OperatorList::add(const char* name, Category category, const KernelTime& time) {
  const Software& software = design_.software;
  return operators_.emplace_back(
      Operator{.name = name,
               .category = category,
               .time = calls * (time.total + launch_share * software.costs.launch_gap) * slowdown_,
               .compute_bound = time.compute > time.memory,
               .calls = calls});
}

void OperatorList::gemm(const char* name, Category category, const KernelFit& fit,
                        const GemmShape& shape) {
  Operator& kernel = add(name, category, gemm_time(fit, processor_, shape));
  kernel.flops = Flops{calls * 2 * shape.rows * shape.n * shape.k};
  kernel.bytes = calls * (shape.bytes_read() + shape.bytes_written());
  kernel.gemm = shape;
}

void OperatorList::projection(const char* name, double rows, double n, double k, WeightPart part) {
  const MatrixFormat operands = format(part);
  KernelFit product = fit(gemm_family(operands));
  // So narrow a product is split along k, and so is free of the floor that k sets.
  if (part == WeightPart::unquantised && n <= 512) product.k_step = {};
  gemm(name, Category::gemm, product, even_gemm(processor_, 1, rows, n, k, operands));
}

void OperatorList::per_group(const char* name, double groups, double rows, double n, double k,
                             WeightPart part) {
  // Few large groups run as a dense product does. Many small ones come from a batched library, for
  // which engines may keep a copy of the weights in BF16.
  if (part != WeightPart::attention) return projection(name, rows, groups * n, k, part);
  const MatrixFormat operands =
      design_.software.fits.fp8_absorption ? format(part) : Precision::bf16;
  gemm(name, Category::gemm, fit(KernelFamily::batched_gemm),
       batched_gemm(groups, rows, n, k, operands));
}

void OperatorList::small(const char* name, Bytes traffic) {
  SmallKernels kernels = design_.software.fits.small_kernels;
  kernels.launch = kernels.launch * launch_share;
  add(name, Category::small_kernels, small_kernel_time(kernels, processor_, traffic)).bytes =
      calls * traffic;
}

void OperatorList::norm(const char* name, Bytes traffic) {
  small(name, traffic);
  last().kind = Operator::Kind::norm;
}

void OperatorList::up_projection(const char* name, double rows, double n, double k,
                                 WeightPart part) {
  projection(name, rows, n, k, part);
  last().kind = Operator::Kind::up_projection;
}

void OperatorList::cast(double values, WeightPart part) {
  const Precision target = format(part).activations;
  if (target == Precision::bf16) return;
  small(is_four_bit(target)        ? "cast to FP4"
        : target == Precision::fp8 ? "cast to FP8"
                                   : "cast to INT8",
        values * (bf16_size + element_size(target)));
  last().kind = Operator::Kind::cast;
}

void OperatorList::all_reduce(const char* name, double tokens, int hidden) {
  const Software& software = design_.software;
  const int gpus = design_.layout.attention_tp;
  const Collective sum = reduction(software, design_.gpu, gpus, StageKind::all_reduce, hidden);
  const Bandwidth rate = sum.rate({FabricLink::Kind::nvlink, design_.gpu.bandwidth_among(gpus)});
  const double own = tokens / gpus;
  const Seconds time =
      sum.latency + sum.added_latency.at(own) + 2 * (gpus - 1) * own * sum.copy_size / rate;
  add(name, Category::communication, {time / slowdown_});
}

}  // namespace epsim
