#include "step/calibrated_range.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"

namespace epsim {

std::vector<std::string> calibration_warnings(const InstanceDesign& design, const StepLoad& load) {
  const Layout& layout = design.layout;
  const bool prefill = load.has_prompts();
  const RankBatch& peak = load.peak;
  std::vector<std::string> warnings;
  // "Far" is over twice the largest value that was measured.
  const auto check = [&](const char* what, double value, double measured) {
    if (value <= 2 * measured) return;
    warnings.push_back(fmt::format(
        "{} is far outside the calibrated range: {} is {}, and was measured up to {}",
        prefill ? "prefill" : "decode", what, with_commas(value), with_commas(measured)));
  };
  check("the EP size", layout.ep, prefill ? 64 : 256);
  check("the batch per GPU", peak.tokens() / layout.rank_gpus(), prefill ? 32768 : 512);
  check("the context",
        prefill ? 2 * peak.prefill.pairs / std::max(1.0, peak.prefill.tokens) - 1
                : peak.decode.kv_tokens / std::max(1.0, peak.decode.requests),
        prefill ? 32768 : 131072);
  const Software& software = design.software;
  const std::string gpu = in_quotes(design.gpu.name);
  const KernelFits& fits = software.kernels_on(design.gpu);
  const std::string donor = software.kernel_donor_of(design.gpu);
  if (!software.fits.gpus.contains(lower_case(design.gpu.name))) {
    warnings.push_back(fmt::format(
        "the GPU {} is outside the calibrated range: {} has no kernel fit for it, so {} is scaled "
        "by the data sheet (see epsim calibrate)",
        gpu, software.name, donor.empty() ? "its general one" : "that of " + donor));
  } else if (!donor.empty()) {
    warnings.push_back(fmt::format(
        "{} has no kernel fit of its own for the GPU {}, so that of {} is scaled by the "
        "data sheet (see epsim calibrate)",
        software.name, gpu, donor));
  }
  for (const AttentionLayer& layer : design.model.attentions) {
    const AttentionCore core = layer->decode_cores({design.model.hidden}, 1).back();
    if (fits.has(core.family) || info_of(core.family).stand_in == core.family) continue;
    const std::string warning = fmt::format(
        "{} has no fit for {} attention on the GPU {}, so it is timed as full attention's kernels "
        "would do its work (see epsim calibrate)",
        software.name, layer.kind, gpu);
    if (std::count(warnings.begin(), warnings.end(), warning) == 0) warnings.push_back(warning);
  }
  return warnings;
}

}  // namespace epsim
