#pragma once

#include <algorithm>
#include <cstdint>

#include "model/layout.hpp"

namespace epsim {

/// How tokens get to the routed experts and back.
enum class TokenMovement : std::uint8_t {
  none,         // one rank, whose GPUs all have every token already
  all_gather,   // every GPU gets all the others' tokens, and a reduce-scatter sums the results
  normal,       // DeepEP's normal mode: a barrier, and one copy for each node. Also the
                // all-to-all within an NVLink domain, which has one for each GPU
  low_latency,  // DeepEP's low-latency mode: one copy for each expert
};

enum class ExpertKernel : std::uint8_t {
  packed,  // rows one expert after another, for which the host must know the counts
  masked,  // a fixed block of rows for each expert, as a CUDA graph needs
};

/// How an instance runs one step. It follows from the layout and the batch.
struct Execution {
  TokenMovement movement = TokenMovement::none;
  ExpertKernel experts = ExpertKernel::masked;
  Overlap overlap = Overlap::none;  // never `fastest`
  /// A step that only decodes replays a CUDA graph. One with prompts is launched kernel by kernel,
  /// and keeps the GPU at its power limit.
  bool replays_graph = true;
  int drafts = 0;        // tokens that are checked beside each request's own
  int draft_passes = 0;  // of the layers that make the next ones
  int pipeline_stage = 0;

  bool is_all_to_all() const {
    return movement == TokenMovement::normal || movement == TokenMovement::low_latency;
  }
};

inline Execution execution_for(const Layout& layout, bool has_prompts, bool has_decodes,
                               Overlap overlap) {
  const TokenMovement to_all =
      layout.ranks() > 1 || layout.cp > 1 ? TokenMovement::all_gather : TokenMovement::none;
  const TokenMovement to_experts =
      has_prompts || layout.nvlink_all_to_all ? TokenMovement::normal : TokenMovement::low_latency;
  const Drafting drafting = layout.mtp.drafting();
  const int drafts = has_decodes ? layout.mtp.draft_tokens : 0;
  return {.movement = layout.all_to_all ? to_experts : to_all,
          .experts = has_prompts ? ExpertKernel::packed : ExpertKernel::masked,
          .overlap = overlap,
          .replays_graph = !has_prompts,
          .drafts = drafts,
          // A draft model must read the prompts, even when nothing decodes.
          .draft_passes = drafting == Drafting::ngram
                              ? 0
                              : std::max(drafts, drafting == Drafting::model ? 1 : 0)};
}

}  // namespace epsim
