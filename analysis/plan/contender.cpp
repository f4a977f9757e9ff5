#include "analysis/plan/contender.hpp"

#include <fmt/core.h>

#include "analysis/plan/needs.hpp"
#include "analysis/plan/variants.hpp"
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
    pools_.push_back({PoolMenu(scenario_, pool.role, request.limits[pool.role], demand, warnings)});
  // Or each trial would warn of the other GPUs' unused prices.
  if (!request.gpus.empty() || !request.modes.empty()) {
    std::erase_if(scenario_.prices.gpus, [&](const GpuPrice& price) {
      return std::none_of(pools_.begin(), pools_.end(), [&](const Pool& pool) {
        return price.is_for(pool.menu.parts().gpu.name);
      });
    });
  }
  space_.pools.resize(pools_.size());
  fit_to_platform(request.most_gpus);
  whole.space = &space_;
  whole.allowed_misses = 1 - scenario_.slo.attainment;
  whole.traffic.requests = demand.requests;
  if (!demand.excerpt) return;
  on_excerpt = whole;
  on_excerpt->traffic.excerpt = demand.excerpt;
  on_excerpt->load = demand.excerpt->clients;
  if (on_excerpt->load < 1) return;
  // Misses gather at the peak, so its excerpt may have a larger share of them than the whole.
  const double part =
      static_cast<double>(demand.excerpt->requests) / static_cast<double>(demand.requests);
  on_excerpt->allowed_misses = 1 - std::pow(scenario_.slo.attainment, std::pow(part, -0.5));
}

void Contender::fit_to_platform(int most_gpus) {
  std::vector<PlannedPool> smallest;
  for (const Pool& pool : pools_)
    smallest.push_back({.unit = pool.menu.layouts().front().front(), .units = 1});
  const PlatformFile platform = Deployment(without_limits(with_units(smallest))).platform;
  for (const Pool& pool : pools_) {
    if (!scenario_.fleet.max_power || pool.menu.parts().gpu.power) continue;
    throw InputError(scenario_.source.locate("fleet.max_power"),
                     fmt::format("the power of a {} is not known", pool.menu.parts().gpu.name),
                     "give its data sheet a `power`");
  }
  if (platform.path.empty()) {
    space_.most_nodes = 1.0 * most_gpus / pools_.back().menu.parts().gpu.gpus_per_node;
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
    use_option(settings, pools[pool].unit, pools_[pool].menu.parts().software);
    settings.units = {.fixed = pools[pool].units};
    const int per_node = pools_[pool].menu.parts().gpu.gpus_per_node;
    const int gpus = pools[pool].units * pools[pool].unit.gpus;
    for (Fault& fault : scenario.failures.events) {
      if (scenario.find_pool(fault.pool) == pool) keep_within(fault, gpus, per_node);
    }
  }
  return scenario;
}

Scenario Contender::with_fleet(const FleetChoice& fleet) const {
  std::vector<PlannedPool> pools(fleet.size());
  for (std::size_t pool = 0; pool < fleet.size(); ++pool)
    pools[pool] = {.unit = space_.unit(fleet, pool), .units = fleet[pool].units};
  return with_units(pools);
}

Dollars Contender::storage_hour() const {
  return scenario_.prices.storage_hour_with(
      cache_of(scenario_, pools_.front().menu.parts().software).disk_in_use());
}

Candidate Contender::candidate(const TrialLog::Entry& entry) const {
  Candidate found{
      .scale = scenario_.workload.scale, .trial = entry.trial, .storage_hour = storage_hour()};
  if (is_searched(scenario_, Tier::host)) found.host_cache = scenario_.cache.host.capacity;
  if (is_searched(scenario_, Tier::disk)) found.disk_cache = scenario_.cache.disk.capacity;
  for (std::size_t pool = 0; pool < pools_.size(); ++pool) {
    const PoolParts& parts = pools_[pool].menu.parts();
    const InstanceOption& unit = space_.unit(entry.fleet, pool);
    PoolSettings settings = scenario_.pools[pool];
    use_option(settings, unit, parts.software);
    settings.units = {.fixed = entry.fleet[pool].units};
    found.pools.push_back(planned_pool(scenario_, settings, parts.gpu, parts.software, unit));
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
  const PoolParts& parts = pools_[pool].menu.parts();
  const Dollars gpu_hour =
      gpu_hour_in(scenario_, scenario_.pools[pool].role, parts.gpu, parts.software);
  for (InstanceOption& option : space_.pools[pool].options)
    option.per_hour = option.gpus * gpu_hour;
  pools_[pool].surveyed = other.pools_[pool].surveyed;
  whole.draws = other.whole.draws;
  whole.priors.resize(pools_.size());
  whole.priors[pool] = priors_from(other.whole, pool);
  on_excerpt.reset();
}

Series Contender::what_if(const Series& known, double slowdown, double ttft_factor) const {
  // Assumed: slower steps also force smaller batches, so the instances needed grow faster than the
  // step time.
  const double more_units = std::pow(slowdown, 1.3);
  Series series = known;
  series.entries.clear();
  series.priors.clear();
  series.slowdown = slowdown;
  series.ttft_factor = ttft_factor;
  for (std::size_t pool = 0; pool < pools_.size(); ++pool)
    series.priors.push_back(priors_from(known, pool, more_units));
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
    least = std::min(least, std::ceil(log.load * option.estimate.units + 1e-9) *
                                static_cast<double>(unit_price(option)));
  }
  const Price in_best = best != nullptr ? space_.pools[pool].price(best->fleet[pool]) : 0;
  return std::max(static_cast<Price>(2 * least), in_best);
}

bool Contender::survey(const std::function<Price(std::size_t pool)>& reach) {
  bool is_done = true;
  for (std::size_t index = 0; index < pools_.size(); ++index) {
    Pool& pool = pools_[index];
    const auto key = [&](std::size_t size) {
      return fmt::format("{} survey {} {}", name_, index, size);
    };
    const auto work = [&pool](std::size_t size) {
      return [&pool, size] { return pool.menu.survey(size).bytes(); };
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

DrawJob Contender::trial_job(const Series& series, const FleetChoice& fleet) const {
  const double slowdown = series.slowdown;
  const double ttft_factor = series.ttft_factor;
  const double attainment =
      series.traffic.excerpt ? 1 - series.allowed_misses : scenario_.slo.attainment;
  std::string key = fmt::format("{} trial {} {} {} {}", name_, series.traffic.requests,
                                series.traffic.excerpt.has_value(), slowdown, ttft_factor);
  for (const PoolChoice pool : fleet) key += fmt::format(" {}x{}", pool.units, pool.option);
  return [=, this, own = series.traffic](int draw) -> std::pair<std::string, Jobs::Work> {
    return {fmt::format("{} {}", key, draw), [=, this] {
              Scenario scenario = without_limits(with_fleet(fleet));
              scenario.slowdown *= slowdown;
              scenario.slo = scenario.slo.with_ttft_times(ttft_factor);
              scenario.slo.attainment = attainment;
              scenario.classes.scale_ttft(ttft_factor);
              return simulate_trial(std::move(scenario), {own.requests, own.excerpt, draw});
            }};
  };
}

void Contender::expect_trial(const Series& series, const FleetChoice& fleet) const {
  auto [key, work] = trial_job(series, fleet)(0);
  jobs_.expect(key, std::move(work));
}

// The prompt has only the tokens that no cache could hold, so no real one is quicker.
Task Contender::try_lone_prompt() {
  const Slo slo = scenario_.classes.loosest(scenario_.slo);
  const std::uint32_t tokens =
      quantile_by(demand_.samples, slo.attainment, &Demand::Sample::computed).computed;
  return [=, this] {
    if (!survey([&](std::size_t pool) { return useful_reach(pool, on_excerpt.value_or(whole)); }))
      return false;
    const std::vector<InstanceOption>& options = space_.pools.front().options;
    const auto quickest = std::ranges::min_element(
        options, {}, [](const InstanceOption& each) { return each.estimate.lone_ttft; });
    if (quickest == options.end() || space_.pools.back().options.empty() ||
        quickest->estimate.lone_ttft <= SloLimits(slo).ttft)
      return true;
    FleetChoice fleet(pools_.size(), {0, 1});
    fleet.front().option = static_cast<int>(quickest - options.begin());
    const std::string* result = jobs_.need(name_ + " lone", [=, this] {
      return simulate_trial(with_lone_prompt(without_limits(with_fleet(fleet)), tokens), {});
    });
    if (result == nullptr) return false;
    constexpr double surely_late = 1.05;  // the samples give the prompt's length only roughly
    const Trial trial = read_trial(*result);
    const Seconds ttft = figure_of(*trial.figures, "ttft_ms.p99") * millisecond;
    if (ttft > surely_late * SloLimits(slo).ttft)
      lone_miss = {candidate({fleet, trial}), tokens, ttft};
    return true;
  };
}

Task Contender::try_on(Draws draws, std::size_t entry) {
  return [this, entry, draws = std::move(draws)] {
    const std::optional<Trial> trial =
        judge(jobs_, trial_job(whole, whole.entries[entry].fleet), draws);
    if (trial) whole.entries[entry].trial = *trial;
    return trial.has_value();
  };
}

Task Contender::search(Series& series, SearchGoal goal, std::size_t width, bool widens) {
  struct Round {
    std::vector<FleetChoice> fleets;  // the first `needed` are tried, and the rest are guesses
    std::size_t needed = 0;
    std::size_t recorded = 0;
  };
  return later([=, this, &series]() mutable -> Task {
    if (lone_miss) return in_turn({});
    goal.first_entry = series.entries.size();
    std::erase_if(goal.opening, [&](const FleetChoice& fleet) { return series.find(fleet); });
    return [=, this, &series, round = Round{goal.opening, goal.opening.size()}]() mutable {
      while (true) {
        if (round.recorded == round.needed) {
          if (widens && !survey([&](std::size_t pool) { return useful_reach(pool, series); }))
            return false;
          const auto at_once = std::clamp<std::size_t>(jobs_.cores(), width, most_guessed_trials);
          round = {next_trials(series, goal, width, at_once - width)};
          round.needed = std::min(width, round.fleets.size());
          if (round.needed == 0) return true;
        }
        for (std::size_t index = round.recorded; index < round.fleets.size(); ++index) {
          const FleetChoice& fleet = round.fleets[index];
          if (index >= round.needed) {
            expect_trial(series, fleet);
          } else if (const std::optional<Trial> trial =
                         judge(jobs_, trial_job(series, fleet), series.draws);
                     trial && index == round.recorded) {
            series.entries.push_back({fleet, *trial});
            if (++round.recorded == round.needed) break;
          }
        }
        if (round.recorded < round.needed) return false;
      }
    };
  });
}

Task Contender::confirm(Series& series, const Series& excerpt, SearchGoal goal) {
  return later([this, &series, &excerpt, goal]() mutable {
    series.priors.clear();
    for (std::size_t pool = 0; pool < pools_.size(); ++pool)
      series.priors.push_back(priors_from(excerpt, pool, 1 / excerpt.load));
    const TrialLog::Entry* best = excerpt.best();
    if (best != nullptr) goal.favourite = best->fleet;
    // The busiest minutes of heavy traffic mostly decide, so these are often all that it takes.
    if (best != nullptr && is_sparing() && excerpt.load == 1) {
      goal.opening = {best->fleet};
      for (std::size_t pool = 0; pool < pools_.size() && goal.settles; ++pool) {
        if (best->fleet[pool].units > 1) --goal.opening.emplace_back(best->fleet)[pool].units;
      }
    }
    return search(series, goal, 1);
  });
}

Task Contender::try_in_order(Series& series, std::vector<FleetChoice> fleets) {
  return [this, &series, fleets = std::move(fleets), next = std::size_t{0}]() mutable {
    for (; next < fleets.size(); ++next) {
      if (series.find(fleets[next]) != nullptr) continue;
      const std::optional<Trial> trial =
          judge(jobs_, trial_job(series, fleets[next]), series.draws);
      if (!trial) break;
      series.entries.push_back({fleets[next], *trial});
      if (series.entries.back().trial.meets_slo) return true;
    }
    const std::size_t end = std::min<std::size_t>(fleets.size(), next + 4 * jobs_.cores());
    for (std::size_t ahead = next + 1; ahead < end; ++ahead) expect_trial(series, fleets[ahead]);
    return next == fleets.size();
  };
}

Task Contender::finish_trial(std::size_t entry) {
  return [this, entry] {
    if (const Trial& known = whole.entries[entry].trial;
        !known.stopped_early || known.other_draws > 0)
      return true;
    const std::optional<Trial> trial = judge(jobs_, trial_job({}, whole.entries[entry].fleet), {});
    if (trial) whole.entries[entry].trial = *trial;
    return trial.has_value();
  };
}

}  // namespace epsim
