#include "analysis/plan/contender.hpp"

#include <fmt/core.h>

#include "analysis/plan/needs.hpp"
#include "analysis/sweep/frontier.hpp"
#include "core/text.hpp"

namespace epsim {
namespace {

/// Spare cores run the trials that are likely to come next. Beyond this many, those are seldom
/// right.
constexpr std::size_t most_guessed_trials = 8;

}  // namespace

Contender::Contender(Scenario scenario, const PlanRequest& request, const Demand& demand,
                     Jobs& jobs, std::vector<std::string>& warnings)
    : scenario_(std::move(scenario)), demand_(demand), jobs_(jobs) {
  for (const PoolSettings& pool : scenario_.pools)
    pools_.push_back({PoolMenu(scenario_, pool.role, request.limits[pool.role], warnings)});
  // Or each trial would warn of the other GPUs' unused prices.
  if (!request.gpus.empty() || !request.modes.empty()) {
    std::erase_if(scenario_.prices.gpus, [&](const GpuPrice& price) {
      return std::none_of(pools_.begin(), pools_.end(), [&](const Pool& pool) {
        return price.is_for(pool.menu.parts().gpu.name);
      });
    });
  }
  space_.pools.resize(pools_.size());
  fit_to_platform();
  whole.space = &space_;
  whole.allowed_misses = 1 - scenario_.slo.attainment;
  whole.traffic.requests = demand.requests;
  if (!demand.excerpt) return;
  // Misses gather at the peak, so its excerpt may have a larger share of them than the whole.
  on_excerpt = whole;
  on_excerpt->traffic.excerpt = demand.excerpt;
  const double part =
      static_cast<double>(demand.excerpt->requests) / static_cast<double>(demand.requests);
  on_excerpt->allowed_misses = 1 - std::pow(scenario_.slo.attainment, std::pow(part, -0.5));
}

void Contender::fit_to_platform() {
  std::vector<PlannedPool> smallest;
  for (const Pool& pool : pools_)
    smallest.push_back({.unit = pool.menu.layouts().front().front(), .units = 1});
  Scenario least = with_units(smallest);
  least.fleet.max_nodes.reset();
  const PlatformFile platform = Deployment(least).platform;
  if (platform.path.empty()) {
    space_.most_nodes = 1.0 * max_platform_gpus / pools_.back().menu.parts().gpu.gpus_per_node;
    return;
  }
  space_.most_nodes = platform.nodes();
  space_.pools.back().most_nodes = platform.groups.back().nodes;
  space_.pools.front().most_nodes = platform.groups.front().nodes;
}

std::string Contender::gpu() const {
  return gpus_name(pools_.front().menu.parts().gpu.name, pools_.back().menu.parts().gpu.name);
}

std::vector<std::string> Contender::held() const {
  std::vector<std::string> keys;
  for (const Pool& pool : pools_)
    keys.insert(keys.end(), pool.menu.held().begin(), pool.menu.held().end());
  return keys;
}

Scenario Contender::with_units(const std::vector<PlannedPool>& pools) const {
  Scenario scenario = scenario_;
  for (std::size_t pool = 0; pool < pools.size(); ++pool) {
    PoolSettings& settings = scenario.pools[pool];
    use_option(settings, pools[pool].unit);
    settings.units = {.fixed = pools[pool].units};
    const int per_node = pools_[pool].menu.parts().gpu.gpus_per_node;
    const int gpus = pools[pool].units * pools[pool].unit.gpus;
    for (Fault& fault : scenario.failures.events) {
      if (scenario.find_pool(fault.pool) != pool || fault.gpu >= per_node) continue;
      fault.node %= (gpus + per_node - 1) / per_node;
      fault.gpu %= gpus - fault.node * per_node;
    }
  }
  return scenario;
}

Scenario Contender::with_fleet(const FleetChoice& fleet) const {
  return with_units(candidate({fleet}).pools);
}

Candidate Contender::candidate(const TrialLog::Entry& entry) const {
  Candidate found{.scale = scenario_.workload.scale, .trial = entry.trial};
  for (std::size_t pool = 0; pool < pools_.size(); ++pool) {
    found.pools.push_back({scenario_.pools[pool].role, pools_[pool].menu.parts().gpu.name,
                           space_.unit(entry.fleet, pool), entry.fleet[pool].units});
  }
  return found;
}

std::vector<FrontierPoint> Contender::operating_points() const {
  const auto pool_of = [&](std::size_t pool, const InstanceOption& unit) {
    return PlannedPool{scenario_.pools[pool].role, pools_[pool].menu.parts().gpu.name, unit, 1};
  };
  const std::vector<InstanceOption>& prefill_options = space_.pools.front().options;
  const auto prefill = std::max_element(
      prefill_options.begin(), prefill_options.end(), [](const auto& a, const auto& b) {
        return a.estimate.prompts_per_s / a.gpus < b.estimate.prompts_per_s / b.gpus;
      });
  if (prefill == prefill_options.end()) return {};
  double mean_output = 0;
  for (const Demand::Sample& sample : demand_.samples)
    mean_output += sample.output / static_cast<double>(demand_.samples.size());
  std::vector<FrontierPoint> points;
  for (const OperatingPoint& each : pools_.back().points) {
    FrontierPoint& point = points.emplace_back(FrontierPoint{
        .concurrency = each.batch * each.option.ranks(), .speed_per_user = each.speed_per_user});
    if (!scenario_.is_colocated()) {
      point.fleet.pools.push_back(pool_of(0, *prefill));
      point.prefill_units = each.output_per_s / mean_output / prefill->estimate.prompts_per_s;
    }
    point.fleet.pools.push_back(pool_of(pools_.size() - 1, each.option));
    point.output_per_s_per_gpu =
        each.output_per_s / (each.option.gpus + point.prefill_units * prefill->gpus);
    point.tokens_per_s_per_gpu =
        point.output_per_s_per_gpu * (1 + demand_.input_tokens / demand_.output_tokens);
  }
  return points;
}

void Contender::adopt(std::size_t pool, const Contender& other) {
  space_.pools[pool].options = other.space_.pools[pool].options;
  pools_[pool].surveyed = other.pools_[pool].surveyed;
  whole.priors.resize(pools_.size());
  whole.priors[pool] = priors_from(other.whole, pool);
  on_excerpt.reset();
}

Series Contender::what_if(double slowdown, double ttft_factor) const {
  // Assumed: slower steps also force smaller batches, so the instances needed grow faster than the
  // step time.
  const double more_units = std::pow(slowdown, 1.3);
  Series series = whole;
  series.entries.clear();
  series.priors.clear();
  series.slowdown = slowdown;
  series.ttft_factor = ttft_factor;
  for (std::size_t pool = 0; pool < pools_.size(); ++pool)
    series.priors.push_back(priors_from(whole, pool, more_units));
  return series;
}

// The most that an instance of `pool` may cost, if the fleet is to stay below `limit` with the
// smallest possible other pool.
Price Contender::reach_below(std::size_t pool, Price limit) const {
  return limit - 1 -
         (pools_.size() == 1 ? 0 : unit_price(pools_[1 - pool].menu.layouts().front().front()));
}

// The highest instance price that is worth surveying. Surveys take time, and one instance that
// costs much more than a whole pool of another kind cannot win.
Price Contender::useful_reach(std::size_t pool, const TrialLog& log) const {
  constexpr std::size_t many_misses = 6;
  const TrialLog::Entry* best = log.best();
  if (best == nullptr && log.entries.size() >= many_misses) return any_price;
  double least = 1e15;
  for (const InstanceOption& option : space_.pools[pool].options) {
    if (option.estimate.slowness > 1) continue;
    least = std::min(
        least, std::ceil(option.estimate.units + 1e-9) * static_cast<double>(unit_price(option)));
  }
  const Price in_best = best != nullptr ? space_.pools[pool].price(best->fleet[pool]) : 0;
  return std::max(static_cast<Price>(2 * least), in_best);
}

bool Contender::survey(const std::function<Price(std::size_t pool)>& reach) {
  bool is_done = true;
  for (std::size_t index = 0; index < pools_.size(); ++index) {
    Pool& pool = pools_[index];
    const auto key = [&](std::size_t size) {
      return fmt::format("{} survey {} {}", fmt::ptr(this), index, size);
    };
    const auto work = [this, &pool](std::size_t size) {
      return [this, &pool, size] { return pool.menu.survey(size, demand_).bytes(); };
    };
    const auto is_wanted = [&](std::size_t size) {
      if (size == pool.menu.layouts().size()) return false;
      const InstanceOption& unit = pool.menu.layouts()[size].front();
      return size == 0 ||
             (unit_price(unit) <= reach(index) && unit.nodes <= space_.pools[index].most_nodes);
    };
    for (; is_wanted(pool.surveyed); ++pool.surveyed) {
      const std::string* result = jobs_.need(key(pool.surveyed), work(pool.surveyed));
      if (result == nullptr) {
        for (std::size_t size = pool.surveyed + 1; is_wanted(size); ++size)
          jobs_.expect(key(size), work(size));
        is_done = false;
        break;
      }
      const SizeSurvey found = SizeSurvey::from_bytes(*result);
      std::vector<InstanceOption>& options = space_.pools[index].options;
      options.insert(options.end(), found.options.begin(), found.options.end());
      pool.points.insert(pool.points.end(), found.points.begin(), found.points.end());
    }
  }
  return is_done;
}

Task Contender::survey_below(Price limit) {
  return
      [this, limit] { return survey([&](std::size_t pool) { return reach_below(pool, limit); }); };
}

bool Contender::has_surveyed_below(Price limit) const {
  for (std::size_t index = 0; index < pools_.size(); ++index) {
    const auto& [menu, surveyed, points] = pools_[index];
    if (surveyed == menu.layouts().size()) continue;
    const InstanceOption& next = menu.layouts()[surveyed].front();
    if (unit_price(next) <= reach_below(index, limit) &&
        next.nodes <= space_.pools[index].most_nodes)
      return false;
  }
  return true;
}

std::pair<std::string, Jobs::Work> Contender::trial_job(const Series& series,
                                                        const FleetChoice& fleet) const {
  const TrialTraffic traffic = series.traffic;
  const double slowdown = series.slowdown;
  const double ttft_factor = series.ttft_factor;
  const double attainment = traffic.excerpt ? 1 - series.allowed_misses : scenario_.slo.attainment;
  std::string key = fmt::format("{} trial {} {} {} {}", fmt::ptr(this), traffic.requests,
                                traffic.excerpt.has_value(), slowdown, ttft_factor);
  for (const PoolChoice pool : fleet) key += fmt::format(" {}x{}", pool.units, pool.option);
  return {key, [=, this] {
            Scenario scenario = with_fleet(fleet);
            scenario.fleet.max_nodes.reset();  // so that the answer can say how many it would take
            scenario.slowdown *= slowdown;
            scenario.slo.attainment = attainment;
            if (scenario.slo.ttft) scenario.slo.ttft = *scenario.slo.ttft * ttft_factor;
            return simulate_trial(scenario, traffic);
          }};
}

Task Contender::search(Series& series, SearchGoal goal, std::size_t width, bool widens) {
  struct Round {
    std::vector<FleetChoice> fleets;  // the first `needed` are tried, and the rest are guesses
    std::size_t needed = 0;
    std::size_t recorded = 0;
  };
  return later([=, this, &series]() mutable -> Task {
    goal.first_entry = series.entries.size();
    return [=, this, &series, round = Round{}]() mutable {
      while (true) {
        if (round.recorded == round.needed) {
          if (widens && !survey([&](std::size_t pool) { return useful_reach(pool, series); }))
            return false;
          round = {next_trials(series, goal,
                               std::clamp<std::size_t>(jobs_.cores(), width, most_guessed_trials))};
          round.needed = std::min(width, round.fleets.size());
          if (round.needed == 0) return true;
        }
        for (std::size_t index = round.recorded; index < round.fleets.size(); ++index) {
          auto [key, work] = trial_job(series, round.fleets[index]);
          if (index >= round.needed) {
            jobs_.expect(key, std::move(work));
          } else if (const std::string* result = jobs_.need(key, std::move(work));
                     result != nullptr && index == round.recorded) {
            series.entries.push_back({round.fleets[index], read_trial(*result)});
            if (++round.recorded == round.needed) break;
          }
        }
        if (round.recorded < round.needed) return false;
      }
    };
  });
}

Task Contender::try_in_order(Series& series, std::vector<FleetChoice> fleets) {
  return [this, &series, fleets = std::move(fleets), next = std::size_t{0}]() mutable {
    for (; next < fleets.size(); ++next) {
      if (series.find(fleets[next]) != nullptr) continue;
      auto [key, work] = trial_job(series, fleets[next]);
      const std::string* result = jobs_.need(key, std::move(work));
      if (result == nullptr) break;
      series.entries.push_back({fleets[next], read_trial(*result)});
      if (series.entries.back().trial.meets_slo) return true;
    }
    const std::size_t end = std::min<std::size_t>(fleets.size(), next + 4 * jobs_.cores());
    for (std::size_t ahead = next + 1; ahead < end; ++ahead) {
      auto [key, work] = trial_job(series, fleets[ahead]);
      jobs_.expect(key, std::move(work));
    }
    return next == fleets.size();
  };
}

Task Contender::finish_trial(std::size_t entry) {
  return [this, entry] {
    if (!whole.entries[entry].trial.stopped_early) return true;
    auto [key, work] = trial_job({}, whole.entries[entry].fleet);
    const std::string* result = jobs_.need(key, std::move(work));
    if (result != nullptr) whole.entries[entry].trial = read_trial(*result);
    return result != nullptr;
  };
}

}  // namespace epsim
