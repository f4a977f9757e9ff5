#include "analysis/calibrate/measurements.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <memory>
#include <set>
#include <tuple>

#include "analysis/calibrate/block_benchmark.hpp"
#include "analysis/calibrate/exchange_benchmark.hpp"
#include "config/values.hpp"
#include "core/log.hpp"
#include "core/text.hpp"
#include "io/csv_reader.hpp"
#include "model/attention/gqa.hpp"
#include "model/attention/mla.hpp"
#include "model/checkpoint/hub.hpp"
#include "step/kernels.hpp"

namespace epsim {
namespace {

using Prediction = std::function<Seconds(const Software&)>;

constexpr int max_size = 1 << 27;
constexpr std::size_t max_exchange_shapes = 256;
constexpr int max_benchmark_ep = 512;

class MeasurementReader {
 public:
  MeasurementReader(const Gpu& gpu, const KernelFits& base) : gpu_(gpu), base_(base) {}

  Measurement measurement(const TimingRow& row) {
    row_ = &row;
    used_ = {"note"};
    const Family& family = family_of_row();
    const double time = parse_number(text("time_us")).value_or(0);
    if (time < 1e-3 || time > 1e9) {
      throw InputError(row.where, "time_us is missing or out of range",
                       "give the kernel's time in microseconds, above 0");
    }
    const Prediction predict = prediction(family);
    warn_of_unused_cells(family);
    return {&family, row.where, time * microsecond, predict};
  }

 private:
  void warn_of_unused_cells(const Family& family) {
    for (const auto& [name, cell] : row_->cells) {
      if (used_.contains(name) || !warned_.emplace(family.name, name).second) continue;
      log_warning(fmt::format("{}:{}: {} has no effect on {} rows", row_->where.file,
                              row_->where.line, name, family.name));
    }
  }

  std::string_view text(const char* name) {
    used_.insert(name);
    const auto cell = row_->cells.find(name);
    return cell != row_->cells.end() ? cell->second : std::string_view();
  }

  int size(const char* name, std::optional<int> absent = {}, int most = max_size) {
    if (text(name).empty()) {
      if (absent) return *absent;
      throw InputError(row_->where, fmt::format("a {} row needs {}", text("kernel"), name),
                       "add that column and fill it in; docs/calibration.md lists each kernel's");
    }
    const double value = parse_number(text(name)).value_or(0);
    if (value < 1 || value > most || value != std::floor(value)) {
      throw InputError(row_->where, fmt::format("{} is {}", name, in_quotes(text(name))),
                       fmt::format("give a whole number from 1 to {}", with_commas(most)));
    }
    return static_cast<int>(value);
  }

  template <class T>
  T word(const char* name, const Value<T>& kind, T value) {
    if (!text(name).empty()) {
      kind.read({.kind = Node::Kind::text,
                 .text = std::string(text(name)),
                 .where = row_->where,
                 .base = Path(row_->where.file).parent_path()},
                name, value);
    }
    return value;
  }

  const Family& family_named(std::string_view name) const {
    const std::string key = column_key(name);
    std::vector<std::string> names;
    for (const Family& family : kernel_families()) {
      if (column_key(family.name) == key) return family;
      names.emplace_back(family.name);
    }
    throw InputError(row_->where, "unknown kernel " + in_quotes(name), suggest(name, names));
  }

  /// A `gemm` row of another format belongs to that format's family, if the base tells them apart.
  const Family& family_of_row() {
    const Family& named = family_named(text("kernel"));
    if (named.name != "gemm") return named;
    const KernelFamily own = gemm_family(format(Precision::fp8));
    return base_.has(own) || own == KernelFamily::gemm_fp4 ? family_named(info_of(own).name)
                                                           : named;
  }

  MatrixFormat format(Precision absent) {
    return Processor(gpu_).computed(word("precision", precision_value(), absent));
  }

  Prediction prediction(const Family& family) {
    using enum Family::Shape;
    if (family.shape == matrix) return product(family);
    if (family.shape == fused_experts) return experts(family);
    if (family.shape == prefill_attention || family.shape == decode_attention)
      return attention(family);
    if (family.shape == residual_mix) return mixing();
    if (family.shape == reduction) return collective(family);
    return family.shape == Family::Shape::exchange ? all_to_all_row(family) : block(family);
  }

  Prediction product(const Family& family) {
    const Processor processor(gpu_);
    const int groups = size("groups", 1);
    const int rows = size("m");
    const int n = size("n");
    const int k = size("k");
    MatrixFormat operands = format(family.kernel == KernelFamily::gemm_bf16       ? Precision::bf16
                                   : family.kernel == KernelFamily::gemm_fp4      ? Precision::nvfp4
                                   : family.kernel == KernelFamily::gemm_int8     ? Precision::int8
                                   : family.kernel == KernelFamily::gemm_unpacked ? Precision::int4
                                                                                  : Precision::fp8);
    if (family.kernel == KernelFamily::gemm_unpacked) operands.activations = Precision::bf16;
    const GemmShape shape = family.kernel == KernelFamily::batched_gemm
                                ? batched_gemm(groups, rows, n, k, operands)
                                : even_gemm(processor, groups, rows, n, k, operands);
    const bool casts = word("with_cast", values::boolean(), false);
    const Bytes cast = shape.rows * k * (bf16_size + element_size(operands.activations));
    return [=, kernel = family.kernel](const Software& software) {
      return gemm_time(software.fits.kernels[kernel], processor, shape).total +
             (casts ? small_kernel_time(software.fits.small_kernels, processor, cast).total
                    : Seconds{});
    };
  }

  Prediction experts(const Family& family) {
    const Processor processor(gpu_);
    const auto count = [&](const char* name) {
      const double value = word(name, values::number(0, 1e9), -1.0);
      return value >= 0 ? value : size(name);
    };
    const FusedExpertsShape shape{.rows = count("rows"),
                                  .active = count("active"),
                                  .held = count("held"),
                                  .rows_seen = 1.0 * size("tokens") * size("top_k", 8, 32),
                                  .hidden = 1.0 * size("hidden"),
                                  .width = 1.0 * size("width"),
                                  .format = processor.computed(family.weights)};
    return [=, &family](const Software& software) {
      const auto& fits = software.fits.kernels.moe_backends[family.backend];
      const auto& fit = fits[static_cast<std::size_t>(family.weights)];
      return fused_experts_time(fit.value_or(KernelFit{}), processor, shape).total;
    };
  }

  Prediction attention(const Family& family) {
    const bool prefill = family.shape == Family::Shape::prefill_attention;
    const bool latent = family.kernel == KernelFamily::mla_decode;
    const double context = size("context");
    const double batch = size("batch", 1);
    const int heads = size("heads");
    const int kv_heads =
        latent ? 1 : size("kv_heads", prefill ? std::optional(heads) : std::nullopt);
    const int key_size = size("key_size");
    const int value_size = size("value_size", latent ? std::nullopt : std::optional(key_size));
    const Precision kv = word("precision", precision_value(), Precision::bf16);
    AttentionCore core =
        prefill ? grouped_prefill_core(heads, kv_heads, key_size, value_size, kv)
        : latent
            ? latent_decode_core(heads, size("queries", 1), key_size, value_size, kv)
            : grouped_decode_core(heads, kv_heads, size("queries", 1), key_size, value_size, kv);
    Model model;
    model.knees = {1, {1.0 * size("window", max_size)}};
    core.reach = {{model.knees.at[0]}};
    const RankBatch work = prefill ? prefill_batch(model, batch * context, context)
                                   : decode_batch(model, batch, context);
    return [=, knees = model.knees, &family,
            processor = Processor(gpu_)](const Software& software) {
      const AttentionKernel kernel(software.fits.kernels[family.kernel], processor, core, knees);
      return kernel.time(prefill ? kernel.work(work.prefill) : kernel.work(work.decode)).total;
    };
  }

  std::shared_ptr<const Model> model() {
    constexpr std::size_t most_models = 32;
    const Path file = word("model", model_value(), Path{});
    if (file.empty()) size("model");
    std::shared_ptr<const Model>& loaded = models_[file];
    if (models_.size() > most_models)
      throw InputError(row_->where, fmt::format("over {} models", most_models), "keep fewer");
    if (!loaded) loaded = std::make_shared<const Model>(load_model(file));
    return loaded;
  }

  Prediction block(const Family& family) {
    const std::shared_ptr<const Model> whole = model();
    const AttentionSite site{whole->hidden, size("attention_tp", 1, 128),
                             word("precision", precision_value(), Precision::fp8)};
    const bool prefill = family.shape == Family::Shape::prefill_block ||
                         family.kernel == KernelFamily::linear_prefill;
    std::vector<std::pair<std::string, int>> layers;
    for (int kind = 0; kind < std::ssize(whole->attentions); ++kind) {
      const AttentionLayer& layer = whole->attentions[kind];
      const auto cores = prefill ? layer->prefill_cores(site) : layer->decode_cores(site, 1);
      if (cores.back().family == family.kernel) layers.emplace_back(layer.name, kind);
    }
    if (layers.empty() || (layers.size() > 1 && text("layer").empty())) {
      throw InputError(row_->where,
                       fmt::format("{} has {} kinds of layer that run {}", whole->name,
                                   layers.size(), family.name),
                       "give a model that has one, and with several its name as `layer`");
    }
    const double requests = size("batch", 1);
    const double context = size("context");
    RankBatch batch = decode_batch(*whole, requests, context);
    if (prefill) {
      const double tokens = size("tokens", static_cast<int>(context), static_cast<int>(context));
      batch = {.prefill = {requests, requests * tokens, requests * context,
                           requests * pairs_within(context, context - tokens, tokens)}};
      for (int knee = 0; knee < whole->knees.count; ++knee) {
        batch.prefill.near_pairs[knee] =
            requests * pairs_within(whole->knees.at[knee], context - tokens, tokens);
      }
    }
    auto benchmark = std::make_shared<BlockBenchmark>(
        whole, word("layer", values::choice(layers), layers.front().second), site, gpu_, batch,
        family.shape != Family::Shape::recurrence);
    return [benchmark](const Software& software) { return benchmark->time(software); };
  }

  Prediction mixing() {
    const std::shared_ptr<const Model> whole = model();
    const Bytes traffic =
        residual_mix_traffic(size("tokens"), whole->hidden, whole->residual_streams);
    return [traffic, processor = Processor(gpu_)](const Software& software) {
      return residual_mix_time(software.fits.kernels[KernelFamily::residual_mix], processor,
                               traffic)
          .total;
    };
  }

  Prediction collective(const Family& family) {
    constexpr int most_gpus = 72;
    const int gpus = size("gpus", {}, most_gpus);
    if (gpus == 1 || (gpus > gpu_.gpus_per_node && gpus % gpu_.gpus_per_node != 0)) {
      throw InputError(row_->where, fmt::format("gpus is {}", gpus),
                       "give 2 or more, within one node or in whole nodes");
    }
    const StageKind kind =
        family.name == "all_reduce" ? StageKind::all_reduce : StageKind::all_gather;
    std::shared_ptr<const ReductionBenchmark>& benchmark = reductions_[{kind, gpus}];
    if (!benchmark) benchmark = std::make_shared<const ReductionBenchmark>(gpu_, gpus, kind);
    const Bytes bytes{1.0 * size("bytes", {}, std::numeric_limits<int>::max())};
    return
        [benchmark, bytes](const Software& software) { return benchmark->time(software, bytes); };
  }

  Prediction all_to_all_row(const Family& family) {
    const int most_ep = family.exchange != ExchangeKind::low_latency
                            ? ExchangeBenchmark::max_nodes_in_normal_mode * gpu_.gpus_per_node
                            : max_benchmark_ep;
    const ExchangeShape shape{family.exchange,
                              family.dispatch ? StageKind::dispatch : StageKind::combine,
                              size("ep", {}, std::min(most_ep, max_benchmark_ep)),
                              size("top_k", 8, 32), word("uses_nvlink", values::boolean(), true)};
    if (shape.ep % gpu_.gpus_per_node != 0) {
      throw InputError(row_->where, fmt::format("ep {} does not fill whole nodes", shape.ep),
                       fmt::format("give a multiple of {}", gpu_.gpus_per_node));
    }
    std::shared_ptr<const ExchangeBenchmark>& benchmark =
        benchmarks_[{&family - kernel_families().data(), shape.ep, shape.top_k, shape.uses_nvlink}];
    if (benchmarks_.size() > max_exchange_shapes) {
      throw InputError(row_->where,
                       fmt::format("over {} different all-to-all set-ups", max_exchange_shapes),
                       "keep the EP sizes and top_k that matter most");
    }
    if (!benchmark) benchmark = std::make_shared<const ExchangeBenchmark>(gpu_, shape);
    const int tokens = size("tokens");
    const int hidden = size("hidden");
    const Precision precision =
        word("precision", precision_value(), family.dispatch ? Precision::fp8 : Precision::bf16);
    return [=](const Software& software) {
      return benchmark->time(software, tokens, hidden, precision);
    };
  }

  const TimingRow* row_ = nullptr;
  Gpu gpu_;
  const KernelFits& base_;
  std::map<Path, std::shared_ptr<const Model>> models_;
  std::set<std::string> used_;  // in this row
  std::set<std::pair<std::string, std::string>> warned_;
  std::map<std::tuple<std::ptrdiff_t, int, int, bool>, std::shared_ptr<const ExchangeBenchmark>>
      benchmarks_;
  std::map<std::pair<StageKind, int>, std::shared_ptr<const ReductionBenchmark>> reductions_;
};

}  // namespace

std::vector<Measurement> measurements_of(const std::vector<TimingRow>& rows, const Gpu& gpu,
                                         const KernelFits& base) {
  MeasurementReader reader(gpu, base);
  std::vector<Measurement> measurements;
  measurements.reserve(rows.size());
  for (const TimingRow& row : rows) measurements.push_back(reader.measurement(row));
  return measurements;
}

}  // namespace epsim
