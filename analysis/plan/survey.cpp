// The settings that are searched for each layout, and their estimates.

#include <bit>
#include <cstring>
#include <map>
#include <set>

#include "analysis/plan/estimate.hpp"
#include "analysis/plan/options.hpp"
#include "analysis/sweep/frontier.hpp"
#include "fleet/live_experts.hpp"
#include "instance/rank_limits.hpp"
#include "step/flat_fabric.hpp"

namespace epsim {

class PoolMenu::Surveyor {
 public:
  explicit Surveyor(const PoolMenu& menu)
      : menu_(menu),
        own_(menu.own_),
        demand_(menu.demand_),
        requests_(menu.parts_.model, demand_,
                  menu.scenario_.classes.loosest(menu.scenario_.slo).attainment) {}

  SizeSurvey survey(const std::vector<InstanceOption>& layouts) {
    fabric_ = flat_fabric(menu_.parts_.gpu, layouts.front().gpus);
    for (InstanceOption option : layouts) {
      for (const int depth : menu_.depths()) {
        for (const Overlap overlap : overlaps(option)) {
          option.draft_tokens = depth;
          option.overlap = overlap;
          std::optional<StepModel> steps;
          option.mixes_chunks = false;
          add_budgets(option, steps);
          option.mixes_chunks = may_mix(depth);
          if (option.mixes_chunks) add_budgets(option, steps);
        }
      }
    }
    std::vector<CostAndSpeed> places;
    for (const OperatingPoint& point : points_)
      places.push_back({-point.output_per_s, point.speed_per_user});
    const std::vector<bool> is_on_front = pareto_front(places);
    SizeSurvey survey{options_};
    for (std::size_t index = 0; index < points_.size(); ++index) {
      if (is_on_front[index]) survey.points.push_back(points_[index]);
    }
    return survey;
  }

 private:
  bool is_own_layout(const InstanceOption& option) const {
    const Model& model = menu_.parts_.model;
    return (model.is_dense() ||
            (option.attention_tp == own_.attention_tp.value_or(option.stage_gpus() / option.cp) &&
             (option.ep == 1) == (own_.ep == 1 || option.stage_gpus() == 1) &&
             option.redundant_experts ==
                 menu_.own_redundancy(option.ep).value_or(
                     automatic_redundancy(model.experts.routed, option.ep)))) &&
           option.draft_tokens == own_.mtp.draft_tokens && !option.mixes_chunks &&
           menu_.has_own_splits(option);
  }

  /// Published: SGLang turns its mixed chunks off when it drafts.
  bool may_mix(int draft_tokens) const {
    if (own_.role != Role::colocated || own_.batching) return false;
    const Software& engine = menu_.parts_.software;
    return own_.batch_policy_on(engine)->mixes() ? !chunks_prompts(own_, engine)
                                                 : draft_tokens == 0;
  }

  /// Where prompts come back, it is seldom wrong to follow them, so only the scenario's own
  /// settings are also tried without.
  void add(InstanceOption option) {
    const bool may_follow = prefills(own_.role) && demand_.reuses_prefixes &&
                            !menu_.holds("balancer") && own_.balancer == PoolSettings{}.balancer;
    if (!may_follow || option.is_own) options_.push_back(option);
    option.is_own = false;
    option.follows_prefixes = true;
    if (may_follow) options_.push_back(option);
  }

  /// `auto` is never slower than another schedule, but two microbatches need smaller buffers.
  std::set<Overlap> overlaps(const InstanceOption& option) const {
    if (menu_.holds("overlap") || !option.has_all_to_all) return {own_.overlap};
    const Software& software = menu_.parts_.software;
    if (software.rules.nvlink_all_to_all) return {Overlap::none};  // it has no microbatches
    const Overlap best = software.rules.overlap_for(Overlap::fastest, own_.role == Role::prefill);
    if (own_.role == Role::decode || is_own_layout(option)) return {own_.overlap, best};
    return {best};
  }

  /// The token budgets to search, for one rank; 0 keeps the scenario's.
  std::vector<int> budgets(const PoolSettings& pool) const {
    std::vector<int> found = {0};
    if (menu_.least_token_budget() == 0) return found;
    const bool cuts_prompts = chunks_prompts(pool, menu_.parts_.software);
    const double most = std::clamp(2 * demand_.longest_prompt, 16384.0, 65536.0);
    for (int budget = own_.role == Role::colocated ? 512 : 1024; budget <= most; budget *= 2) {
      if (cuts_prompts || budget >= demand_.longest_prompt) found.push_back(budget);
    }
    return found;
  }

  std::optional<PoolDesign> design(const InstanceOption& option) const {
    try {
      return menu_.design(option);
    } catch (const SettingError&) {
      return {};  // this setting takes more memory than the layout leaves
    }
  }

  StepModel step_model(const PoolDesign& design) {
    constexpr std::size_t enough_layers = 8;
    auto& routing = routings_[{design.layout.ep, design.layout.redundant_experts}];
    if (!routing) {
      ExpertRouting some = initial_routing(menu_.scenario_, design);
      some.layers.resize(std::min(some.layers.size(), enough_layers));
      routing = std::make_shared<ExpertRouting>(std::move(some));
    }
    return {design, fabric_, routing};
  }

  void add_budgets(InstanceOption option, std::optional<StepModel>& steps) {
    PoolSettings pool = own_;
    use_option(pool, option, menu_.parts_.software);
    const bool mixes = pool.batch_policy_on(menu_.parts_.software)->mixes();
    std::set<int> seen;
    for (const int budget : budgets(pool)) {
      option.token_budget = budget * option.ranks_sharing_limits;
      const std::optional<PoolDesign> built = design(option);
      if (!built || !seen.insert(built->limits.token_budget).second) continue;
      if (!steps) steps.emplace(step_model(*built));
      option.is_own = is_own_layout(option) && budget == 0 && option.overlap == own_.overlap;
      const Estimator estimator(menu_.scenario_, demand_, requests_, *built, mixes, *steps);
      for (const int limit : batch_limits(*built, estimator, mixes)) {
        InstanceOption limited = option;
        limited.max_batch = limit * option.ranks_sharing_limits;
        limited.is_own &= limit == 0;
        PoolDesign with_limit = *built;
        if (limit > 0) with_limit.limits.max_batch = limit;
        limited = designed(limited, with_limit, menu_.scenario_);
        limited.estimate =
            Estimator(menu_.scenario_, demand_, requests_, with_limit, mixes, *steps).estimate();
        add(limited);
      }
      if (decodes(own_.role) && seen.size() == 1)
        add_points(designed(option, *built, menu_.scenario_), estimator);
    }
  }

  bool holds_batch_limit() const { return menu_.holds("max_batch") || menu_.holds("batch_limit"); }

  /// The batch limits to search, for one rank; 0 keeps the scenario's. A higher limit is offered
  /// where the scenario's binds. A lower one makes a burst wait for its first token, instead of
  /// raising everyone's TPOT.
  std::set<int> batch_limits(const PoolDesign& design, const Estimator& estimator,
                             bool mixes) const {
    if (!decodes(own_.role) || holds_batch_limit()) return {0};
    const bool shares_budget = own_.role == Role::colocated && mixes;
    const int most = std::min(design.limits.highest_max_batch,
                              shares_budget ? design.limits.token_budget : 1 << 12);
    const int usual = std::min(design.limits.max_batch, most);
    std::set<int> limits = {0};
    for (Seconds Pace::*tpot : {&Pace::tpot, &Pace::unlucky_tpot}) {
      const double batch = estimator.largest_batch(tpot);
      if (batch < estimator.most_requests()) {
        // Round numbers, with room for ranks whose contexts are longer than the mean.
        const int exact = std::clamp(static_cast<int>(0.95 * batch), 1, most);
        const int step =
            std::max(1, static_cast<int>(std::bit_floor(static_cast<unsigned>(exact))) / 16);
        if (exact / step * step != usual) limits.insert(exact / step * step);
        // Drafts or DeepEP can lower the engine's own limit, so that none here lets a burst in.
        const int loose = std::min(most, 4 * static_cast<int>(std::bit_floor(1U * exact)));
        if (usual < std::min(loose, design.software.rules.max_batch)) limits.insert(loose);
      } else if (batch > usual && most > usual) {
        limits.insert(
            std::min(most, static_cast<int>(std::bit_ceil(static_cast<unsigned>(batch)))));
      }
    }
    return limits;
  }

  void add_points(InstanceOption option, const Estimator& estimator) {
    const double most = std::floor(std::min<double>(
        estimator.most_requests(),
        holds_batch_limit() ? option.limits.max_batch : option.limits.highest_max_batch));
    for (int batch = 1;; batch = std::min(static_cast<int>(most), batch + (batch + 1) / 2)) {
      const Pace pace = estimator.pace(batch);
      if (pace.tokens_per_s == 0) return;
      option.limits.max_batch = std::max(option.limits.max_batch, batch);
      points_.push_back({option, 1.0 * batch, second / pace.tpot, pace.tokens_per_s});
      if (batch >= most) return;
    }
  }

  const PoolMenu& menu_;
  const PoolSettings& own_;
  const Demand& demand_;
  RequestShapes requests_;
  InstanceFabric fabric_;
  std::map<std::pair<int, int>, std::shared_ptr<const ExpertRouting>> routings_;
  std::vector<InstanceOption> options_;
  std::vector<OperatingPoint> points_;
};

SizeSurvey PoolMenu::survey(std::size_t size) const {
  return Surveyor(*this).survey(layouts_[size]);
}

std::string SizeSurvey::bytes() const {
  std::string bytes;
  const auto append = [&]<class T>(const std::vector<T>& list) {
    static_assert(std::is_trivially_copyable_v<T>);
    const std::size_t count = list.size();
    bytes.append(reinterpret_cast<const char*>(&count), sizeof count);
    bytes.append(reinterpret_cast<const char*>(list.data()), count * sizeof(T));
  };
  append(options);
  append(points);
  return bytes;
}

SizeSurvey SizeSurvey::from_bytes(std::string_view bytes) {
  const auto take = [&](auto& value) {
    std::memcpy(&value, bytes.data(), sizeof value);
    bytes.remove_prefix(sizeof value);
  };
  const auto take_list = [&](auto& list) {
    std::size_t count = 0;
    take(count);
    list.resize(count);
    for (auto& item : list) take(item);
  };
  SizeSurvey survey;
  take_list(survey.options);
  take_list(survey.points);
  return survey;
}

}  // namespace epsim
