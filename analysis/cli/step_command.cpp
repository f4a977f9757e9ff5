#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "analysis/cli/engine_arguments.hpp"
#include "analysis/cli/scenario_arguments.hpp"
#include "analysis/timeline/fast_trace.hpp"
#include "analysis/timeline/selection.hpp"
#include "analysis/timeline/step_timeline.hpp"
#include "core/log.hpp"
#include "results/messages_step.hpp"

namespace epsim {
namespace {

class StepCommand : public Command {
 public:
  std::vector<Argument> arguments() override {
    return scenario_.before(engine_.after(
        {{"--phase PHASE", &phase_, "prefill, decode or, on a colocated pool, mixed"},
         {"--batch N", &batch_,
          "The batch per GPU, both microbatches together: tokens in prefill, and otherwise "
          "requests. One request on TP8 is 0.125; see --per-rank. In a pipeline, it is one batch "
          "in flight on one stage's GPUs"},
         {"--per-rank", &per_rank_, "Count --batch for a whole tensor-parallel group, not per GPU"},
         {"--context N", &context_,
          "In tokens: the prompt's length in prefill, and otherwise each request's KV length"},
         {"--pool NAME", &pool_, "The pool, if the scenario has several that take such steps"},
         {"--chunk N", &chunk_, "In a mixed step: the tokens of a prompt that each rank computes"}},
        "all"));
  }

  Answer run() override {
    StepQuery query = typed_query();
    const bool on_messages = engine_.wants_messages();
    const MessageOptions options = engine_.message_options();
    require_for(engine_.flows, "--flows", on_messages, "--engine messages");
    require_for(engine_.layers, "--layers", on_messages || engine_.timeline,
                "--engine messages or --timeline");
    require_for(engine_.gpus, "--gpus", engine_.timeline.has_value(), "--timeline");

    const Scenario scenario = scenario_.load();
    const LoneInstance instance(scenario, role_for(query.phase), pool_);
    if (per_rank_) query.batch /= instance.design.layout.rank_gpus();
    const StepView view{parse_gpu_list(engine_.gpus, instance.design.layout.gpus)};
    std::optional<TraceWriter> timeline;
    if (engine_.timeline) timeline.emplace(*engine_.timeline);

    StepResult result = time_step(instance, query);
    const Seconds on_fast = result.breakdown.step;
    std::optional<MessagesStep> simulated;
    if (on_messages) simulated = retime_on_messages(instance, result, options, scenario.seed);
    if (timeline) {
      const std::optional<std::string> warning = write_step_timeline(
          *timeline,
          simulated ? simulated->trace : trace_fast_step(instance, result, options.layers), view);
      if (warning) result.warnings.push_back(*warning);
      timeline->commit();
    }
    for (const std::string& warning : result.warnings) log_warning(warning);

    Json json = step_json(result);
    json["engine"] = on_messages ? "messages" : "fast";
    std::string text = step_text(result);
    if (simulated) {
      json["fast_step_ms"] = on_fast / millisecond;
      json.update(messages_json(*simulated));
      text += fmt::format("\n{}\nThe fast engine gives {:.1f} ms for this step ({:+.1f}%).\n",
                          messages_text(*simulated), on_fast / millisecond,
                          100 * (on_fast / result.breakdown.step - 1));
    }
    return {text, json_text(json)};
  }

 private:
  StepQuery typed_query() const {
    const auto phases = values::choice<Phase>(
        {{"prefill", Phase::prefill}, {"decode", Phase::decode}, {"mixed", Phase::mixed}});
    StepQuery query{option_value("--phase", phase_, phases),
                    option_value("--batch", batch_, batch_value()),
                    option_value("--context", context_, context_value()),
                    option_value("--chunk", chunk_, context_value(), 0)};
    require_for(chunk_, "--chunk", query.phase == Phase::mixed, "--phase mixed");
    if (query.phase == Phase::mixed && !chunk_)
      throw InputError({}, "a mixed step needs a prompt", "add --chunk TOKENS");
    return query;
  }

  ScenarioArguments scenario_;
  EngineArguments engine_;
  std::string phase_;
  std::string batch_;
  bool per_rank_ = false;
  std::string context_;
  std::optional<std::string> chunk_;
  std::optional<std::string> pool_;
};

const Registered<StepCommand> step_command(
    20, "step", "Time one step of one instance: where the time goes and what limits it",
    {"epsim step deepseek-day --phase decode --batch 128 --context 5000",
     "epsim step one-node --phase decode --batch 1 --per-rank --context 1000",
     "epsim step one-node --phase mixed --batch 8 --context 1000 --chunk 2048",
     "epsim step my.yaml --phase prefill --batch 16384 --context 4096 --set prefill.ep=16",
     ("epsim step my.yaml --phase decode --batch 128 --context 4096 --engine messages "
      "--timeline step.json.gz --gpus 0-7")});

}  // namespace
}  // namespace epsim
