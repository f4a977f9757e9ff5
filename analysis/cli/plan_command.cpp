#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "analysis/cli/scenario_arguments.hpp"
#include "analysis/plan/plan.hpp"
#include "analysis/plan/variants.hpp"
#include "analysis/report/report.hpp"
#include "analysis/sweep/axis.hpp"
#include "analysis/sweep/gpu_prices.hpp"
#include "config/movable.hpp"
#include "core/log.hpp"
#include "core/workers.hpp"
#include "io/output_file.hpp"
#include "policy/plugins.hpp"
#include "results/result_folder.hpp"

namespace epsim {
namespace {

class PlanCommand : public Command {
 public:
  std::vector<Argument> arguments() override {
    return scenario_.before({
        {"--out DIR", &out_, "Write plan.json, report.html and the answer as scenario.yaml there"},
        {"--modes LIST", &modes_,
         "The modes to compare: colocated, disaggregated, or colocated,disaggregated (default: the "
         "scenario's)"},
        {"--gpus LIST", &gpus_, "Compare these GPUs, by name or data sheet, for each pool"},
        {"--time-limit TIME", &time_limit_,
         "Stop after this long, as Ctrl-C does, and give the best fleet so far"},
        {"-j,--jobs N", &jobs_, "Simulations at once (default: all cores); the answer is the same"},
        {"--schedule", &schedule_, "Plan the busiest hour, and then the instances of every hour"},
        {"--max-traffic", &max_traffic_,
         "Keep the scenario's fleet, and find the most traffic that it serves within the SLO"},
        {"--prefill-ep LIST", &ep_[Role::prefill],
         "Search only these prefill EP sizes: A,B,C or FROM..TO:STEP"},
        {"--decode-ep LIST", &ep_[Role::decode], "Search only these decode EP sizes"},
        {"--prefill-redundant LIST", &redundant_[Role::prefill],
         "Search only these numbers of redundant prefill experts, or auto"},
        {"--decode-redundant LIST", &redundant_[Role::decode],
         "Search only these numbers of redundant decode experts, or auto"},
        {"--draft-tokens LIST", &draft_tokens_,
         "Search only these numbers of speculative draft tokens"},
        {"--exhaustive", &exhaustive_, "Also simulate every fleet that is cheaper than the answer"},
    });
  }

  Answer run() override {
    const PlanRequest request = typed_request();
    Scenario scenario = scenario_.load();
    if (!scenario.only_trains() && std::exchange(scenario.training, std::nullopt))
      log_warning("`training` is left out, since a planned fleet releases no nodes");
    check_against(scenario, request);
    if (out_) check_result_folder(*out_, ResultKind::plan);
    const Plan plan = (max_traffic_ ? plan_traffic : plan_fleet)(scenario, request);
    Json answer = plan_json(plan);
    const std::vector<Path> gpus = gpus_ ? request.gpus : std::vector{scenario.platform};
    const auto on_gpu = [&](std::size_t at) {
      if (scenario.has_named_pools()) return plan.scenario;
      return on_gpus(scenario, gpus[at], gpus[at]);
    };
    if (const auto warning = one_price_warning(gpus.size(), on_gpu))
      answer["warnings"].push_back(*warning);
    std::string text = plan_text(plan, answer);
    if (out_) text += write(scenario, plan, answer);
    for (const Json& warning : answer["warnings"]) log_warning(warning.get<std::string>());
    return {text, json_text(answer)};
  }

 private:
  /// Returns a line on each scenario that it wrote.
  std::string write(const Scenario& given, const Plan& plan, const Json& answer) const {
    if (plan.stop && !plan.chosen && std::filesystem::exists(Path(*out_) / "plan.json"))
      return fmt::format("The earlier plan in {} is kept.\n", *out_);
    const auto yaml_of = [&](const Scenario& scenario) {
      return movable_yaml(show_settings(scenario), *out_);
    };
    FileSet files = {{"report.html", plan_report(answer, given, yaml_of(plan.scenario))},
                     {"plan.json", json_text(answer)}};
    std::string text;
    const auto add = [&](const char* name, const char* what, const Scenario* scenario) {
      const Path file = Path(*out_) / name;
      if (scenario != nullptr) {
        files.emplace_back(name, yaml_of(*scenario));
        text += fmt::format("The {} is in {}, ready for `epsim run{}`.\n", what, file.string(),
                            plugin_flags());
      } else if (std::filesystem::exists(file)) {
        log_warning(
            fmt::format("{} is not from this plan, which has no {} to write", file.string(), what));
      }
    };
    add("scenario.yaml", "answer", plan.chosen ? &plan.scenario : nullptr);
    add("to-buy.yaml", "fleet to buy",
        plan.purchase && plan.purchase->answer ? &plan.purchase->scenario : nullptr);
    add("long-prompt-pool.yaml", "fleet with a pool for long prompts",
        plan.with_long_prompt_pool ? &plan.with_long_prompt_pool->scenario : nullptr);
    write_files(*out_, files);
    return text;
  }

  /// Refuses flags that could have no effect on this scenario.
  void check_against(const Scenario& scenario, const PlanRequest& request) const {
    for (const auto& [flag, is_given] : {std::pair{"--modes", modes_.has_value()},
                                         {"--max-traffic", max_traffic_},
                                         {"--schedule", schedule_}}) {
      if (!is_given || !scenario.has_named_pools()) continue;
      throw InputError(
          {flag}, "it does not apply to named pools",
          "plan one model in a scenario of its own, with `colocated` or `prefill` and `decode`");
    }
    const bool has_two_pools =
        request.modes.empty()
            ? !scenario.is_colocated()
            : std::count(request.modes.begin(), request.modes.end(), Mode::disaggregated) > 0;
    for (const Role pool : {Role::prefill, Role::decode}) {
      if (has_two_pools || !(ep_[pool] || redundant_[pool])) continue;
      throw InputError(
          {fmt::format("--{}-{}", role_name(pool), ep_[pool] ? "ep" : "redundant")},
          fmt::format("a colocated plan has no {} pool", role_name(pool)),
          "state colocated.gpus, ep or redundant_experts, or add --modes disaggregated");
    }
    if (!gpus_) return;
    if (file_type(scenario.platform) == ".xml")
      throw InputError({"--gpus"}, "the scenario's platform file has its own GPUs",
                       "add --set platform=h200, or any other GPU's name");
    const auto names_gpu = [](const PoolSettings& pool) { return pool.gpu.has_value(); };
    if (std::all_of(scenario.pools.begin(), scenario.pools.end(), names_gpu))
      throw InputError({"--gpus"}, "every pool of the scenario names its own GPU",
                       "remove the `gpu` key of those to search");
  }

  template <class T>
  std::vector<T> listed(const std::string& flag, const std::optional<std::string>& list,
                        const Value<T>& kind) const {
    if (!list) return {};
    if (max_traffic_) refuse_beside_max_traffic(flag);
    std::vector<T> items;
    for (const std::string& text : expand_values(*list, {flag})) {
      const T item = option_value(flag, text, kind);
      if (std::find(items.begin(), items.end(), item) == items.end()) items.push_back(item);
    }
    return items;
  }

  [[noreturn]] static void refuse_beside_max_traffic(const std::string& flag) {
    throw InputError({flag}, "--max-traffic searches no fleets",
                     "give the fleet in the scenario, or with --set");
  }

  PlanRequest typed_request() const {
    if (max_traffic_ && exhaustive_) refuse_beside_max_traffic("--exhaustive");
    if (max_traffic_ && schedule_) refuse_beside_max_traffic("--schedule");
    PlanRequest request{
        .modes = listed("--modes", modes_,
                        values::choice<Mode>({{"colocated", Mode::colocated},
                                              {"disaggregated", Mode::disaggregated}})),
        .gpus = listed("--gpus", gpus_, values::builtin_or_file(gpu_folder)),
        .exhaustive = exhaustive_,
        .by_the_hour = schedule_,
        .cores = option_value("--jobs", jobs_, values::integer(1, 10'000), usable_cores())};
    if (time_limit_)
      request.time_limit =
          option_value("--time-limit", *time_limit_, values::quantity(millisecond, 366 * day));
    for (const Role pool : all_roles) {
      const std::string flag = fmt::format("--{}-", role_name(pool));
      request.limits[pool] = {listed(flag + "ep", ep_[pool], values::integer(1, max_instance_gpus)),
                              listed(flag + "redundant", redundant_[pool],
                                     values::or_word("auto", values::integer(0, 8192)))};
      if (decodes(pool))
        request.limits[pool].draft_tokens =
            listed("--draft-tokens", draft_tokens_, values::integer(0, 7));
    }
    return request;
  }

  ScenarioArguments scenario_;
  std::optional<std::string> out_;
  std::optional<std::string> modes_;
  std::optional<std::string> gpus_;
  std::optional<std::string> time_limit_;
  std::optional<std::string> jobs_;
  bool max_traffic_ = false;
  PerRole<std::optional<std::string>> ep_;
  PerRole<std::optional<std::string>> redundant_;
  std::optional<std::string> draft_tokens_;
  bool exhaustive_ = false;
  bool schedule_ = false;
};

const Registered<PlanCommand> plan_command(
    60, "plan", "Find the cheapest fleet that meets the SLO, or the most traffic for a fleet",
    {"epsim plan my.yaml --out out/plan",
     "epsim plan my.yaml --modes colocated,disaggregated --gpus h200,b200",
     "epsim plan deepseek-peak-hour --set slo.tpot=50ms --time-limit 2min",
     "epsim plan my.yaml --prefill-ep 32 --decode-ep 32..144:8",
     "epsim plan deepseek-day --schedule", "epsim plan my.yaml --max-traffic"});

}  // namespace
}  // namespace epsim
