// Published unless marked: ServerArgs._handle_gpu_memory_settings, whose sizes are in MiB.

#include "instance/static_fraction.hpp"

#include <algorithm>
#include <cmath>

namespace epsim {
namespace {

int largest_graph(const Gpu& gpu, const Graphs& graphs, const Layout& layout) {
  const bool is_narrow = layout.stage_gpus() < 4;
  int usual = is_narrow && gpu.memory < 160 * gibibyte ? 256 : 512;
  if (gpu.memory < 60 * gibibyte) usual = is_narrow ? 32 : 160;
  if (gpu.memory < 35 * gibibyte) usual = is_narrow ? 24 : 80;
  return std::min(usual, graphs.max_batch.value_or(usual));
}

double decode_graphs_mib(int batch, int ranks) {
  const double padding = ranks == 1 ? 0 : (batch > 300 ? 4.5 : 3) * ranks;
  return batch * (2 + padding);
}

double prefill_graphs_mib(const Model& model, const Graphs& graphs, const Layout& layout) {
  if (graphs.max_tokens == 0 || (graphs.plain_tp_only && layout.ranks() > 1)) return 0;
  constexpr double usual_sizes = 64;  // assumed
  return model.has_attention("mla") || model.has_attention("sparse") ? 1536 : 8 * usual_sizes;
}

}  // namespace

double static_fraction(const Model& model, const Gpu& gpu, const Graphs& graphs, Role role,
                       const Layout& layout, const RankLimits& limits) {
  // Assumed: an instance of many nodes is given what one node would choose for its batch. The rule
  // grows with the GPUs until it leaves no memory, so operators state a fraction there.
  constexpr int node = 8;
  const int gpus = std::min(layout.gpus, node);
  const int ranks = std::min(layout.ranks(), node);
  int batch = largest_graph(gpu, graphs, layout);
  if (layout.gpus > node) batch = std::min(batch, limits.max_batch);

  const double tokens =
      prefills(role) ? 1.0 * limits.token_budget * ranks : batch * (1.0 + layout.mtp.draft_tokens);
  double reserve = 512 + 1.5 * std::max(tokens, 2048.0) + 128 * gpus;
  if (decodes(role)) reserve += decode_graphs_mib(batch, ranks);
  if (prefills(role)) reserve += prefill_graphs_mib(model, graphs, layout);
  if (gpu.memory > 60 * gibibyte) reserve = std::max(reserve, 10240.0);
  if (limits.has_low_latency_buffer && batch > 0) reserve += 2048;
  const double for_text = model.vision.layers > 0 ? 0.95 : 1;  // the rest is for images
  const double fraction = for_text * (1 - reserve / 1024 * gibibyte / gpu.memory);
  return std::max(0.01, std::round(1000 * fraction) / 1000);
}

}  // namespace epsim
