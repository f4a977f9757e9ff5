#pragma once

#include <array>
#include <cstdint>

namespace epsim {

/// Kernels that share one fit in a software profile.
enum class KernelFamily : std::uint8_t {
  gemm,
  gemm_fp8_tensor,
  gemm_bf16,
  gemm_fp4,
  gemm_int8,
  gemm_unpacked,
  grouped_gemm,
  masked_gemm,
  batched_gemm,
  prefill_attention,
  gqa_prefill,
  mla_decode,
  gqa_decode,
  sparse_prefill,
  sparse_prefill_index,
  sparse_decode,
  sparse_decode_index,
  compressed_prefill,
  compressed_prefill_index,
  compressed_decode,
  compressed_decode_index,
  linear_prefill,
  linear_decode,
  residual_mix,
};

struct KernelFamilyInfo {
  const char* name;
  /// Its fit is used if a profile has none for this family. A family that every profile has names
  /// itself.
  KernelFamily stand_in;
  const char* help;
};

inline constexpr std::array<KernelFamilyInfo, 24> kernel_family_table = [] {
  using enum KernelFamily;
  return std::array<KernelFamilyInfo, 24>{
      {{"gemm", gemm, "Dense matrix products, in FP8 with block scales."},
       {"gemm_fp8_tensor", gemm, "Dense matrix products in FP8, with one scale for each matrix."},
       {"gemm_bf16", gemm, "Dense matrix products in BF16."},
       {"gemm_fp4", gemm, "Dense matrix products with 4-bit activations."},
       {"gemm_int8", gemm_fp8_tensor, "Dense matrix products in INT8."},
       {"gemm_unpacked", gemm_bf16, "Dense matrix products whose weights are unpacked to BF16."},
       {"grouped_gemm", grouped_gemm, "Prefill's experts, with packed rows."},
       {"masked_gemm", masked_gemm, "Decode's experts, with masked rows."},
       {"batched_gemm", batched_gemm, "Attention's per-head products."},
       {"prefill_attention", prefill_attention, "Causal attention over a prompt."},
       {"gqa_prefill", prefill_attention,
        "Grouped-query or sliding-window attention over a prompt."},
       {"mla_decode", mla_decode, "Latent attention over the KV cache."},
       {"gqa_decode", gqa_decode, "Grouped-query attention over the KV cache."},
       {"sparse_prefill", mla_decode, "Sparse attention over the keys picked for a prompt."},
       {"sparse_prefill_index", prefill_attention, "Sparse attention's indexer, in prefill."},
       {"sparse_decode", mla_decode, "Sparse attention over the keys picked in decode."},
       {"sparse_decode_index", mla_decode, "Sparse attention's indexer, in decode."},
       {"compressed_prefill", mla_decode, "Attention of a prompt over compressed entries."},
       {"compressed_prefill_index", prefill_attention,
        "Compressed attention's indexer, in prefill."},
       {"compressed_decode", mla_decode, "Attention over compressed entries in decode."},
       {"compressed_decode_index", mla_decode, "Compressed attention's indexer, in decode."},
       {"linear_prefill", prefill_attention, "Linear attention's recurrence over a prompt."},
       {"linear_decode", gqa_decode, "Linear attention's update of its state."},
       {"residual_mix", gemm, "Mixing several residual streams into one, and back (mHC)."}}};
}();

constexpr const KernelFamilyInfo& info_of(KernelFamily family) {
  return kernel_family_table[static_cast<std::size_t>(family)];
}

}  // namespace epsim
