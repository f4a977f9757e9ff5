#include "training/training_design.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "core/text.hpp"
#include "step/calibrated_range.hpp"
#include "step/flat_fabric.hpp"
#include "step/imbalance_bands.hpp"

namespace epsim {
namespace {

constexpr int usual_training_ep = 64;

void check_pipeline(const Model& model, const TrainingSettings& settings) {
  const PipelineSchedule& schedule = *settings.schedule;
  const int pp = settings.pp;
  if (schedule.is_two_way && pp % 2 != 0) {
    throw SettingError(
        "training.pp",
        fmt::format("{} pairs each stage with one from the other end, so it needs an even number "
                    "of them, not {}",
                    schedule.name, pp),
        fmt::format("set pp to {}{}, or schedule to zb1p or 1f1b",
                    pp > 1 ? fmt::format("{} or ", pp - 1) : "", pp + 1));
  }
  if (const int most = model.layers + 1; pp > most) {
    throw SettingError(
        "training.pp",
        fmt::format("the {} layers and the LM head of {} cannot fill {} stages", model.layers,
                    model.name, pp),
        fmt::format("set pp to at most {}", schedule.is_two_way ? most / 2 * 2 : most));
  }
  if (settings.sequence > model.context_limit) {
    throw SettingError("training.sequence",
                       fmt::format("{} has a context of at most {} tokens", model.name,
                                   with_commas(model.context_limit)),
                       "use shorter sequences");
  }
}

void check_cut(const Model& model, const std::vector<int>& layers, int stages) {
  const std::int64_t total = std::accumulate(layers.begin(), layers.end(), std::int64_t{0});
  if (std::ssize(layers) != stages || total != model.layers) {
    throw SettingError("training.layers",
                       fmt::format("it gives {} layers to {} stages, but {} has {} and pp is {}",
                                   total, layers.size(), model.name, model.layers, stages),
                       "give a number for each stage, or auto");
  }
  if (std::count(layers.begin(), layers.end() - 1, 0) > 0) {
    throw SettingError("training.layers", "a stage before the last has nothing to do",
                       "give it a layer, or lower pp");
  }
}

Layout group_layout(const Model& model, const Gpu& gpu, int ep, Precision precision) {
  if (model.is_dense() ? ep > 1 : model.experts.routed % ep != 0) {
    throw SettingError("training.ep",
                       fmt::format("{} GPUs cannot divide the {} routed experts of {}", ep,
                                   model.is_dense() ? 0 : model.experts.routed, model.name),
                       model.is_dense() ? "set ep to 1" : "use a divisor of that number");
  }
  try {
    return lay_out(model, {ep, 1, ep}, ep > 1, 0, {.overlap = Overlap::none, .dispatch = precision},
                   gpu.gpus_per_node, gpu.nvlink_domain);
  } catch (const SettingError& error) {
    throw SettingError("training.ep", error.problem, error.remedy);
  }
}

/// A profile's kernels and links, without what a serving engine adds to them.
Software training_software(Software software, int exchange_sms) {
  software.costs.in_service = {};
  software.rules.fused_all_reduce = false;
  // Fused experts have no backward pass, and hide the shapes of their products.
  software.fits.moe_backends = software.fits.dp_moe_backends = {};
  software.rules.first_moe_backends = {};
  software.fits.normal.sms = exchange_sms;
  return software;
}

ImbalanceBands bands_of(const TrainingDesign& design, const InstanceFabric& fabric) {
  return {design.group, execution_for(design.group.layout, true, false, Overlap::none).movement,
          fabric, design.routing};
}

}  // namespace

TrainingDesign::TrainingDesign(Model model, const Gpu& gpu, Software software,
                               const TrainingSettings& given, std::uint64_t seed)
    : settings(given) {
  check_pipeline(model, settings);
  if (given.layers) check_cut(model, *given.layers, given.pp);
  const int ep = given.ep.value_or(model.is_dense() ? 1 : usual_training_ep);
  const Precision precision = given.precision.value_or(
      model.formats.weights == Precision::fp8 ? Precision::fp8 : Precision::bf16);
  settings.ep = ep;
  settings.precision = precision;
  model.formats.weights = precision;
  model.formats.activations.reset();
  const Layout layout = group_layout(model, gpu, ep, precision);
  const int exchange_sms = layout.all_to_all ? settings.exchange_sms : 0;
  if (exchange_sms >= gpu.sms) {
    throw SettingError("training.exchange_sms",
                       fmt::format("{} has only {} SMs", gpu.name, gpu.sms),
                       "leave some for computation");
  }
  group = {model, gpu, training_software(std::move(software), exchange_sms), layout};
  if (settings.skew.groups > settings.skew.experts) {
    throw SettingError("training.skew.groups", "groups cannot vary more than their experts do",
                       "lower it, or raise skew.experts");
  }
  routing = route_experts(model, layout, {.eplb = false, .skew = settings.skew}, seed);

  // The cut and the memory are the same on any platform, so that both are known before one loads.
  const InstanceFabric fabric = flat_fabric(gpu, ep);
  const double tokens = microbatch_tokens();
  ExpertWork busiest;
  if (!model.is_dense()) {
    const ImbalanceBands bands = bands_of(*this, fabric);
    busiest = bands.busiest_gpu(tokens);
    expert_imbalance = busiest.rows / bands.mean_gpu(tokens).rows;
  }
  const std::vector<ModelPart> layers = layer_parts(group, settings, busiest);
  // A schedule that overlaps hides the exchanges, so they do not count against a stage.
  const ChunkTimes times(layers, schedule().is_two_way ? ExchangeTimes{} : exchanges(fabric),
                         settings.recompute);
  std::vector<Seconds> costs;
  costs.reserve(layers.size());
  for (int layer = 0; layer < std::ssize(layers); ++layer) {
    costs.push_back(times.of({ChunkKind::forward, {layer}}) +
                    times.of({ChunkKind::backward, {}, {layer}}));
  }
  stages = join_into_stages(layers, given.layers ? *given.layers : even_cut(costs, settings.pp));

  notes = unsupported_settings(group.software.rules.all_to_all_supports, group.software.name,
                               layout, "training", true);
  for (const std::string& warning :
       calibration_warnings(group, even_load(prefill_batch(model, tokens, settings.sequence))))
    notes.push_back("training's forward pass: " + warning);
  if (model.is_dense() && settings.skew.experts + settings.skew.groups > 0)
    notes.push_back(fmt::format("training.skew has no effect, since {} is dense", model.name));
}

Parameters TrainingDesign::vocabulary_matrix() const {
  const double count = 1.0 * group.model.vocabulary * group.model.hidden;
  return {count, count * bf16_size};
}

double TrainingDesign::parameters() const {
  double count = (group.model.tied_embeddings ? 1 : 2) * vocabulary_matrix().count;
  for (const ModelPart& stage : stages)
    count += stage.replicated.count + stage.experts.count * group.layout.ep;
  return count;
}

ExchangeTimes TrainingDesign::exchanges(const InstanceFabric& fabric) const {
  if (!group.layout.all_to_all) return {};
  const ImbalanceBands bands = bands_of(*this, fabric);
  const double tokens = microbatch_tokens();
  const auto time = [&](StageKind exchange) {
    const CollectiveRates& rates = bands.rates(exchange);
    Seconds total = rates.latency + rates.added_latency.at(tokens);
    for (int band = 0; band < band_count; ++band)
      total += bands.weight(band) * bands.busiest_link(band, exchange, tokens);
    return total;
  };
  return {time(StageKind::dispatch), time(StageKind::combine)};
}

}  // namespace epsim
