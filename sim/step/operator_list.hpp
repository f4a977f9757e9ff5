#pragma once

#include <vector>

#include "step/attention_kernel.hpp"
#include "step/instance_design.hpp"

namespace epsim {

enum class Category : std::uint8_t {
  attention,      // core attention
  gemm,           // projections, the shared expert and dense FFNs
  experts,        // the routed experts' products and activation
  small_kernels,  // norms, casts, the gate, permutations
  communication,  // send and receive kernels, and the collectives that block the stream
  head,
  overhead,  // the scheduler's gap
};
inline constexpr int categories = 7;
const char* category_name(Category category);

/// One kernel on the compute stream.
struct Operator {
  /// What training must tell apart, to know which outputs it keeps for the backward pass.
  enum class Kind : std::uint8_t { other, norm, up_projection, activation, cast };

  const char* name = "";
  Category category = Category::small_kernels;
  Seconds time;  // the gap before its launch included
  bool compute_bound = false;
  Flops flops;
  Bytes bytes;       // read and written
  GemmShape gemm;    // all zero but `groups`, unless it is a matrix product
  double calls = 1;  // below 1 in the mean of layers that do not all have it
  Kind kind = Kind::other;
};

/// Times kernels on one GPU, and keeps them in order.
class OperatorList : public KernelList {
 public:
  /// `fits` are the design's for its GPU.
  OperatorList(const InstanceDesign& design, const KernelFits& fits, const Processor& processor);

  std::vector<Operator> take() { return std::move(operators_); }

  /// How much of each kernel from here on counts.
  double calls = 1;
  /// How much of its launch shows.
  double launch_share = 1;
  /// The model's, unless these kernels are a drafter's.
  const WeightFormats* formats;

  MatrixFormat format(WeightPart part) const;
  /// As in a running model.
  KernelFit fit(KernelFamily family) const;
  const Processor& processor() const { return processor_; }

  Operator& add(const char* name, Category category, const KernelTime& time);
  Operator& last() { return operators_.back(); }
  void gemm(const char* name, Category category, const KernelFit& fit, const GemmShape& shape);
  /// Among a rank's GPUs, timed by their data sheet: for one that is not a stage of its own.
  void all_reduce(const char* name, double tokens, int hidden);

  void projection(const char* name, double rows, double n, double k, WeightPart part) override;
  void per_group(const char* name, double groups, double rows, double n, double k,
                 WeightPart part) override;
  void small(const char* name, Bytes traffic) override;
  void norm(const char* name, Bytes traffic) override;
  void up_projection(const char* name, double rows, double n, double k, WeightPart part) override;
  void cast(double values, WeightPart part) override;
  void sum_over_heads(const char* name) override { all_reduce(name, 0, 1); }

 private:
  const InstanceDesign& design_;
  const KernelFits& fits_;
  Processor processor_;
  double slowdown_;
  std::vector<Operator> operators_;
};

}  // namespace epsim
