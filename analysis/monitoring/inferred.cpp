#include "analysis/monitoring/inferred.hpp"

#include <fmt/format.h>

#include <cmath>

#include "core/text.hpp"
#include "model/checkpoint/hub.hpp"
#include "scenario/deployment.hpp"
#include "scenario/pool_list.hpp"

namespace epsim::monitoring {
namespace {

/// Assumed: a difference in KV memory beyond this is not from rounding or a version's overheads.
constexpr double kv_tolerance = 0.15;

Node scalar(std::string text) { return {.kind = Node::Kind::text, .text = std::move(text)}; }
Node figure(double value) { return scalar(fmt::format("{:.4g}", value)); }

/// Where `rises` reaches `wanted`, between `low` and `high`.
double solve(const std::function<double(double)>& rises, double wanted, double low, double high) {
  for (int halving = 0; halving < 40; ++halving)
    (rises((low + high) / 2) < wanted ? low : high) = (low + high) / 2;
  return (low + high) / 2;
}

/// A histogram says only which bucket a length is in, but its sum gives the mean exactly. So each
/// bucket gets a few lengths, which lean towards its top or its bottom until that mean is met.
Node lengths_of(const LengthCounts& lengths) {
  constexpr int in_a_bucket = 4;
  constexpr double longest = max_request_tokens;
  Node keys;
  const double mean = std::clamp(lengths.mean, 1.0, longest);
  if (lengths.buckets.empty()) {
    set_value(keys, "mean", scalar(fmt::format("{:.1f}", mean)));
    return keys;
  }
  const auto leaning = [&](double lean) {
    std::map<double, double> counts;
    for (const auto& [bounds, count] : lengths.buckets) {
      const double least = std::clamp(std::floor(bounds.first) + 1, 1.0, longest);
      const double top = std::isinf(bounds.second) ? 2 * std::max(least, mean) : bounds.second;
      for (int at = 0; at < in_a_bucket; ++at) {
        const double share = std::pow((at + 0.5) / in_a_bucket, std::exp(-lean));
        counts[std::round(std::lerp(least, std::clamp(top, least, longest), share))] += count;
      }
    }
    return counts;
  };
  double all = 0;
  for (const auto& [bounds, count] : lengths.buckets) all += in_a_bucket * count;
  const auto mean_of = [&](double lean) {
    double sum = 0;
    for (const auto& [tokens, count] : leaning(lean)) sum += tokens * count;
    return sum / all;
  };
  Node values{.kind = Node::Kind::list};
  Node weights = values;
  for (const auto& [tokens, count] : leaning(solve(mean_of, mean - 1e-6, -12, 12))) {
    values.children.push_back(scalar(fmt::format("{:.0f}", tokens)));
    weights.children.push_back(figure(100 * count / all));
  }
  set_value(keys, "values", values);
  set_value(keys, "weights", weights);
  return keys;
}

double kv_tokens_of(const Scenario& scenario) {
  return design_pool(scenario, scenario.pools.back()).memory.kv_tokens_per_rank;
}

}  // namespace

Node steady_traffic(const Window& window) {
  Node keys;
  set_value(keys, "rate", figure(window.arrivals / window.length.value));
  set_value(keys, "input", lengths_of(window.input));
  set_value(keys, "output", lengths_of(window.output));
  if (window.hit_share > 0)
    set_value(keys, "cache_hit.share", figure(std::min(window.hit_share, 1.0)));
  return keys;
}

Node traffic_of(const Monitored& service) {
  Node keys = steady_traffic(service.whole);
  if (!service.has_rate) set_value(keys, "rate", figure(1));
  if (service.starts_at == 0) return keys;
  const auto time = [](Seconds each) { return scalar(fmt::format("{:.8g}s", each.value)); };
  set_value(keys, "duration", time(service.whole.length));
  set_value(keys, "starts_at",
            scalar(clock_text({std::floor(std::fmod(service.starts_at, day.value))})));
  if (service.windows.size() == 1) return keys;
  Node curve{.kind = Node::Kind::list};
  for (const Window& window : service.windows)
    curve.children.push_back(figure(window.arrivals / window.length.value));
  set_value(keys, "curve_step", time(service.windows.front().length));
  set_value(keys, "curve", curve);
  return keys;
}

std::vector<std::string> unseen_in(const Monitored& service) {
  std::vector<std::string> notes = service.assumptions;
  if (!service.has_rate) {
    notes.emplace_back(
        "one request arrives a second, since a scrape has no times; give the time that its "
        "counters "
        "cover with --last, or set the rate");
  }
  notes.push_back(fmt::format(
      "arrivals are Poisson{}, since metrics show no bursts within that; arrival_cv above 1 adds "
      "some",
      service.starts_at > 0 ? " within each " + rounded_text(service.windows.front().length)
                            : " at one rate for all the time"));
  notes.emplace_back(service.whole.input.buckets.empty()
                         ? "lengths are lognormal with a cv of 1, since only their means are given"
                         : "a prompt's length has no bearing on its answer's, and neither changes "
                           "with the time of day");
  if (service.whole.hit_share > 0) {
    notes.emplace_back(
        "the hit rate is the same on any fleet, and running requests share no KV, since metrics do "
        "not show which prompts share a "
        "prefix");
  }
  return notes;
}

std::vector<std::string> match_fleet(Node& scenario, const Monitored& service) {
  const Scenario given = read_scenario(scenario);
  const PoolSettings& pool = given.pools.back();
  std::vector<std::string> notes;
  const double measured = service.whole.tokens_per_step;
  if (measured > 1 && pool.mtp.draft_tokens == 0) {
    notes.push_back(fmt::format(
        "the servers make {:.2f} tokens a step from drafts, and the scenario has none; give {}",
        measured, pool.key("mtp")));
  } else if (measured > 1) {
    MtpSettings mtp = pool.mtp;
    const auto tokens_with = [&](double acceptance) {
      mtp.acceptance = acceptance;
      return mtp.tokens_per_step();
    };
    set_value(scenario, pool.key("mtp.acceptance"), figure(solve(tokens_with, measured, 0, 1)));
    if (measured > mtp.draft_tokens + 1.01)
      notes.push_back(fmt::format("the servers make {:.2f} tokens a step, which {} drafts cannot",
                                  measured, mtp.draft_tokens));
  }
  if (const std::optional<ModelChoice> named = find_checkpoint(service.model);
      named && is_builtin(named->model) && is_builtin(model_file(given, pool)) &&
      named->model != model_file(given, pool)) {
    notes.push_back(fmt::format("the metrics are of {}, and the scenario has {}",
                                in_quotes(service.model), model_file(given, pool).stem().string()));
  }
  if (service.is_disaggregated && given.is_colocated())
    notes.emplace_back("some servers only prefill, and the scenario's fleet is colocated");
  if (service.kv_tokens > 0 &&
      std::abs(kv_tokens_of(given) / service.kv_tokens - 1) > kv_tolerance) {
    notes.push_back(fmt::format(
        "a server has KV memory for {} tokens, and a simulated rank for {}; check the GPU, the "
        "formats and memory_fraction",
        with_commas(service.kv_tokens), with_commas(kv_tokens_of(given))));
  }
  return notes;
}

launch::ImportedFleet guess_fleet(const Monitored& service, const launch::ImportChoices& choices) {
  if (service.is_disaggregated) {
    throw InputError({service.source}, "some servers only prefill, and metrics show no layouts",
                     "add their manifests or commands with --launch");
  }
  const bool is_vllm = service.engine == "vllm";
  std::string command = (is_vllm ? "vllm serve " : "sglang serve --model-path ") +
                        shell_word(service.model.empty() ? "the-model" : service.model);
  for (const auto& [label, value] : service.cache_config) {
    if (is_vllm &&
        (label == "block_size" || label == "gpu_memory_utilization" || label == "cache_dtype"))
      command += fmt::format(" --{}={}", label == "cache_dtype" ? "kv-cache-dtype" : label,
                             shell_word(value));
    if (label == "enable_prefix_caching" && value == "False")
      command += " --no-enable-prefix-caching";
  }
  // The smallest instance that has the KV memory which the servers report.
  std::optional<launch::ImportedFleet> fleet;
  std::exception_ptr failure;
  for (const int gpus : {1, 2, 4, 8, 16}) {
    try {
      fleet = launch::import_commands(fmt::format("{} --tensor-parallel-size {}", command, gpus),
                                      service.source, choices);
      if (kv_tokens_of(read_scenario(fleet->keys)) >= (1 - kv_tolerance) * service.kv_tokens) break;
    } catch (const InputError& error) {
      if (!failure)
        failure =
            std::make_exception_ptr(InputError({service.source}, error.problem, error.remedy));
    }
  }
  if (!fleet) std::rethrow_exception(failure);
  const double units = std::fmax(1, std::round(service.whole.instances));
  set_value(fleet->keys, "colocated.units", figure(units));
  fleet->assumptions.push_back(fmt::format(
      "the fleet is {} of TP{} with the engine's defaults, since metrics show no flags; give the "
      "manifests or commands with --launch",
      counted(units, "instance"), fleet->keys.find("colocated.gpus")->text));
  return *fleet;
}

}  // namespace epsim::monitoring
