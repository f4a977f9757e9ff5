#include <nlohmann/json.hpp>

#include "analysis/cli/scenario_arguments.hpp"
#include "analysis/launch/export.hpp"

namespace epsim {
namespace {

class ExportCommand final : public Command {
 public:
  std::vector<Argument> arguments() override {
    return scenario_.before(
        {{"--for ENGINE", &engine_, "vllm, sglang or trtllm"},
         {"--as FORM", &form_, "shell (the default) or kubernetes"},
         {"--pool NAME", &choices_.pools, "Export only this pool; repeat it for several"},
         {"--model [NAME=]CHECKPOINT", &choices_.checkpoints,
          "What the engine loads for the model or pool of that name (default: the model's own)"}});
  }

  Answer run() override {
    std::vector<std::pair<std::string, const launch::Engine*>> engines;
    for (const launch::Engine& engine : launch::all_engines())
      engines.emplace_back(engine.name, &engine);
    const launch::Engine* engine = option_value("--for", engine_, values::choice(engines));
    choices_.on_kubernetes = option_value(
        "--as", form_, values::choice<bool>({{"shell", false}, {"kubernetes", true}}), false);
    const launch::LaunchScript script =
        launch::export_scenario(scenario_.load(), *engine, choices_);
    return {script.text(), json_text(script.json())};
  }

 private:
  ScenarioArguments scenario_;
  std::string engine_;
  std::optional<std::string> form_;
  launch::ExportChoices choices_;
};

const Registered<ExportCommand> export_command(
    41, "export", "Write the commands that launch a scenario's fleet on a serving engine",
    {"epsim export one-node --for sglang", "epsim export plan/scenario.yaml --for vllm > launch.sh",
     "epsim export my.yaml --for vllm --as kubernetes > fleet.yaml",
     "epsim export my.yaml --for trtllm --model /models/r1-nvfp4",
     "epsim export shared-inventory --for vllm --pool summaries --model summaries=/models/oss"});

}  // namespace
}  // namespace epsim
