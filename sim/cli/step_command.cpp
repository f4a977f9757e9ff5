#include <nlohmann/json.hpp>

#include "cli/scenario_arguments.hpp"
#include "core/log.hpp"
#include "run/step.hpp"

namespace epsim {
namespace {

class StepCommand : public Command {
 public:
  std::vector<Argument> arguments() override {
    return scenario_.before(
        {{"--phase PHASE", &phase_, "prefill or decode"},
         {"--batch N", &batch_,
          "Per GPU, over both microbatches: tokens (prefill) or requests (decode)"},
         {"--context N", &context_, "The prompt's length (prefill) or the KV's (decode)"}});
  }

  Answer run() override {
    const StepQuery query{option_value("--phase", phase_, phase_value()),
                          option_value("--batch", batch_, batch_value()),
                          option_value("--context", context_, context_value())};
    const StepResult result = time_step(scenario_.load(), query);
    for (const std::string& warning : result.warnings) log_warning(warning);
    return {step_text(result), json_text(step_json(result))};
  }

 private:
  ScenarioArguments scenario_;
  std::string phase_;
  std::string batch_;
  std::string context_;
};

const Registered<StepCommand> step_command(
    20, "step", "Time one step of one unit: where the time goes and what limits it",
    {"epsim step deepseek-day --phase decode --batch 128 --context 5000",
     "epsim step my.yaml --phase prefill --batch 16384 --context 4096 --set prefill.ep=16"});

}  // namespace
}  // namespace epsim
