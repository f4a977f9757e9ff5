#include "experts/popularity.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/random/normal_distribution.hpp>
#include <cmath>
#include <numbers>
#include <numeric>

#include "config/values.hpp"
#include "core/random.hpp"

namespace epsim {
namespace {

double sum_of(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0);
}

void normalise(std::vector<double>& values) {
  const double total = sum_of(values);
  for (double& value : values) value /= total;
}

double variation(const std::vector<double>& values) {
  const double total = sum_of(values);
  const double squares = std::inner_product(values.begin(), values.end(), values.begin(), 0.0);
  return std::sqrt(std::max(0.0, squares * values.size() / (total * total) - 1));
}

std::vector<double> group_totals(const std::vector<double>& row, int groups) {
  std::vector<double> totals(groups);
  for (std::size_t i = 0; i < row.size(); ++i) totals[i * groups / row.size()] += row[i];
  return totals;
}

/// Standard normal scores that change smoothly with time. Independent draws stand at even
/// intervals, and between two the scores turn from one to the next, keeping their variance.
class DriftingScores {
 public:
  DriftingScores(std::uint64_t seed, const std::optional<Seconds>& drift, Seconds now)
      : position_(drift ? std::max(0.0, now / *drift) / drift_times_per_draw : 0),
        from_(seed, "expert popularity", static_cast<std::uint64_t>(position_)),
        to_(seed, "expert popularity", static_cast<std::uint64_t>(position_) + 1) {}

  std::vector<double> next(std::size_t count) {
    const double angle = (position_ - std::floor(position_)) * std::numbers::pi / 2;
    const double kept = std::cos(angle);
    const double gained = std::sin(angle);
    boost::random::normal_distribution<double> normal;
    std::vector<double> scores(count);
    for (double& score : scores)
      score = kept * normal(from_) + (gained > 0 ? gained * normal(to_) : 0);
    return scores;
  }

 private:
  // With this spacing, scores one drift time apart have a correlation of 1/e on average.
  static constexpr double drift_times_per_draw = 1.1;

  double position_;
  Random from_;
  Random to_;
};

/// exp(spread * score) for each score, as shares.
std::vector<double> log_normal_shares(std::vector<double> scores, double spread) {
  for (double& score : scores) score = std::exp(spread * score);
  normalise(scores);
  return scores;
}

/// Some layers are far more skewed than others; the deviation is fitted to the recorded loads.
double layer_factor(double score) {
  constexpr double deviation = 0.15;
  return std::exp(deviation * (score - deviation / 2));
}

/// The log-normal spread at which a layer's `sets` of `count` draws have this coefficient of
/// variation, on average over layers. Few draws rarely reach into the tail, so there is no formula.
double spread_for(double wanted, int sets, int count) {
  if (count < 2 || wanted <= 0) return 0;
  constexpr int draws = 8192;
  const int layers = std::max(2, draws / (sets * count));
  DriftingScores source(0, {}, {});
  std::vector<std::vector<double>> samples(layers * sets);
  for (auto& sample : samples) sample = source.next(count);
  double spread = std::sqrt(std::log1p(wanted * wanted));
  for (int round = 0; round < 3; ++round) {
    double reached = 0;
    for (int layer = 0; layer < layers; ++layer) {
      const double scaled = spread * layer_factor(layer % 2 == 0 ? -1 : 1);
      double squares = 0;
      for (int set = 0; set < sets; ++set)
        squares += std::pow(variation(log_normal_shares(samples[layer * sets + set], scaled)), 2);
      reached += std::sqrt(squares / sets) / layers;
    }
    if (reached <= 0) break;
    spread = std::min(
        8.0, spread * std::sqrt(std::log1p(wanted * wanted) / std::log1p(reached * reached)));
  }
  return spread;
}

/// Log-normal groups, and log-normal experts within each.
LoadMatrix generated_load(const Model& model, const Skew& skew, DriftingScores scores) {
  const int groups = model.experts.groups;
  const int group_size = model.experts.routed / groups;
  const double between = groups > 1 ? std::min(skew.groups, skew.experts) : 0;
  const double within = std::sqrt((1 + skew.experts * skew.experts) / (1 + between * between) - 1);
  // In the recorded loads no group is very cold: about half of the tokens are spread evenly.
  const double varying = std::max(0.5, between);
  const double group_spread = spread_for(between / varying, 1, groups);
  const double expert_spread = spread_for(within, groups, group_size);
  LoadMatrix load(model.moe_layers());
  for (std::vector<double>& row : load) {
    const double layer = layer_factor(scores.next(1)[0]);
    for (const double group : log_normal_shares(scores.next(groups), layer * group_spread)) {
      for (const double expert :
           log_normal_shares(scores.next(group_size), layer * expert_spread)) {
        row.push_back(((1 - varying) / groups + varying * group) * expert);
      }
    }
  }
  return load;
}

LoadMatrix recorded_load(const Model& model, const Path& file) {
  LoadMatrix load = read_logical_count(file);
  const int rows = static_cast<int>(load.size());
  check_load_shape(load, model, file);
  const char* const remedy = "record the load again, on this model and under traffic";
  const auto is_idle = [](const std::vector<double>& row) { return sum_of(row) <= 0; };
  const int dense_rows = rows - model.moe_layers();
  for (int row = 0; row < rows && !model.is_interleaved; ++row) {
    if (is_idle(load[row]) == (row < dense_rows)) continue;
    throw InputError({file.string()},
                     fmt::format("row {} of logical_count {}", row,
                                 row < dense_rows ? "has tokens, but that layer is dense"
                                                  : "is all zero, but that layer has experts"),
                     remedy);
  }
  std::erase_if(load, is_idle);
  if (std::ssize(load) != model.moe_layers()) {
    throw InputError({file.string()},
                     fmt::format("{} rows of logical_count are all zero, but {} of those layers "
                                 "have no experts",
                                 rows - std::ssize(load), dense_rows),
                     remedy);
  }
  for (std::vector<double>& row : load) normalise(row);
  return load;
}

Value<ExpertSettings> load_value() {
  using Load = ExpertSettings::Load;
  return {[](const Node& node, const std::string& key, ExpertSettings& experts) {
            if (values::is_word(node, "typical") || values::is_word(node, "uniform")) {
              experts.load = values::is_word(node, "typical") ? Load::typical : Load::uniform;
              return;
            }
            if (node.kind == Node::Kind::text && Path(node.text).extension().empty() &&
                node.text.find('/') == std::string::npos) {
              std::string word;  // more likely a misspelt word than a file
              values::one_of({"typical", "uniform"}).read(node, key, word);
            }
            experts.load = Load::recorded;
            values::file().read(node, key, experts.file);
          },
          [](const ExpertSettings& experts) {
            if (experts.load == Load::recorded) return values::file().show(experts.file);
            return values::text().show(experts.load == Load::typical ? "typical" : "uniform");
          },
          [](const ExpertSettings& /*experts*/) {
            return SettingInfo{.accepts = "typical, uniform or a file",
                               .json_types = {"string"},
                               .words = {"typical", "uniform"}};
          }};
}

}  // namespace

void declare(Settings& settings, Skew& skew) {
  settings.add("experts", skew.experts, values::number(0, 3),
               "Coefficient of variation over a layer's experts; 0.8 to 1.1 on DeepSeek-V3.");
  settings.add("groups", skew.groups, values::number(0, 1),
               "Coefficient of variation over its expert groups, at most that over experts; 0.35 "
               "to 0.5 on DeepSeek-V3.");
}

void declare(Settings& settings, ExpertSettings& experts) {
  settings.add("load", experts, load_value(),
               "How popular the experts are. typical is generated with the skew below, uniform is "
               "equal for every slot and free of noise, and a file is SGLang's logical_count.");
  settings.add("eplb", experts.eplb, values::boolean(),
               "Whether experts are replicated and placed by their load, or just in order.");
  settings.add("skew", experts.skew, values::record<Skew>(), "The spread of the typical load.");
  settings.add("drift", experts.drift,
               values::or_word("none", values::quantity(second, 3650 * day)),
               "The time over which the typical load forgets which experts were popular "
               "(correlation 1/e). Its skew stays the same.");
}

void check_load_shape(const LoadMatrix& load, const Model& model, const Path& file) {
  const auto rows = std::ssize(load);
  // Nemotron numbers each mixer and each FFN as a layer of its own.
  const bool has_every_block =
      model.bare_layers > 0 && rows == 2 * model.layers - model.bare_layers;
  if ((has_every_block || rows == model.layers || rows == model.moe_layers()) &&
      std::ssize(load[0]) == model.experts.routed)
    return;
  throw InputError({file.string()},
                   fmt::format("logical_count has {} rows of {} experts, but {} has {} layers, {} "
                               "of them with {} experts",
                               rows, load[0].size(), model.name, model.layers, model.moe_layers(),
                               model.experts.routed),
                   "use a load recorded on this model");
}

LoadMatrix expert_popularity(const Model& model, const ExpertSettings& settings, std::uint64_t seed,
                             Seconds now) {
  if (settings.drift && settings.load != ExpertSettings::Load::typical) {
    throw SettingError("experts.drift", "only a generated load can drift",
                       "set experts.load to typical, or drift to none");
  }
  if (settings.load == ExpertSettings::Load::recorded) return recorded_load(model, settings.file);
  const Skew skew = settings.load == ExpertSettings::Load::uniform ? Skew{0, 0} : settings.skew;
  return generated_load(model, skew, DriftingScores(seed, settings.drift, now));
}

Skew measure_skew(const LoadMatrix& load, int groups) {
  Skew total{0, 0};
  double layers = 0;
  for (const std::vector<double>& row : load) {
    if (sum_of(row) <= 0) continue;
    total.experts += variation(row);
    total.groups += variation(group_totals(row, groups));
    ++layers;
  }
  return layers > 0 ? Skew{total.experts / layers, total.groups / layers} : total;
}

}  // namespace epsim
