#include <nlohmann/json.hpp>

#include "analysis/cli/command.hpp"
#include "analysis/launch/import.hpp"
#include "analysis/launch/shell.hpp"
#include "analysis/report/schema.hpp"
#include "analysis/report/starter.hpp"
#include "core/log.hpp"
#include "io/output_file.hpp"

namespace epsim {
namespace {

class InitCommand final : public Command {
 public:
  std::vector<Argument> arguments() override {
    return {
        {"--colocated", &colocated_, "Start from one node that both prefills and decodes"},
        {"--launch COMMANDS", &launch_,
         "Start from the vLLM, SGLang or TensorRT-LLM commands that you run, or a file of them"},
        {"--gpu TYPE", &choices_.gpu, "The GPU that those commands run on"},
        {"--model FILE", &choices_.model,
         "The model's config.json or built-in name, if the commands do not identify it"},
        {"--trace FILE", &trace_, "Replay this trace in place of generated traffic"},
        {"--set KEY=VALUE", &reading_, "How to read the trace, as for `epsim trace stats`"},
        {"--out FILE", &out_, "The file to write (default: scenario.yaml)"}};
  }

  Answer run() override {
    const Path file = out_.value_or("scenario.yaml");
    // An empty file has nothing to lose, and the shell makes one for `epsim init > scenario.yaml`.
    if (exists(file) && !(is_regular_file(file) && is_empty(file)))
      throw InputError({file}, "this exists already", "name another file with --out, or delete it");
    if (!trace_ && !reading_.empty())
      throw InputError({"--set"}, "there is no trace to read", "add --trace FILE");
    if (launch_ && colocated_)
      throw InputError({"--colocated"}, "the commands given to --launch already decide the mode",
                       "leave it out");
    if (!launch_ && (choices_.gpu || choices_.model))
      throw InputError({choices_.gpu ? "--gpu" : "--model"}, "it goes with --launch",
                       "add --launch, or set it in the scenario file afterwards");
    const Path schema = file.parent_path() / schema_file_name;
    Json json = {{"scenario", file.string()}, {"schema", schema.string()}};
    const StarterFleet fleet =
        launch_ ? launched_fleet(*launch_, file.parent_path(), json) : starter_fleet(colocated_);
    const std::string scenario =
        trace_ ? starter_scenario(fleet, *trace_, reading(), file.parent_path())
               : starter_scenario(fleet);
    write_file(schema, json_text(json_schema(describe_scenario_files())));
    write_file(file, scenario);
    log_info("wrote " + file.string() + ", and " + schema.string() + " for your editor");
    return {scenario, json_text(json)};
  }

 private:
  /// Also reports what was not modelled, and adds that to `json`.
  StarterFleet launched_fleet(const std::string& given, const Path& folder, Json& json) const {
    std::error_code counts_as_absent;
    const bool is_one_word = given.find_first_of(" \t\n") == std::string::npos && !given.empty();
    const bool is_file = is_one_word || exists(Path(given), counts_as_absent);
    const launch::ImportedFleet fleet =
        launch::import_commands(is_file ? read_file(given, launch::max_script_bytes) : given,
                                is_file ? given : "--launch", choices_);
    if (!fleet.not_modelled.empty()) log_warning(fleet.not_modelled_text());
    for (const std::string& assumption : fleet.assumptions) log_warning("assumed: " + assumption);
    json["not_modelled"] = fleet.not_modelled;
    json["no_bearing"] = fleet.no_bearing;
    json["assumed"] = fleet.assumptions;
    return {fleet.yaml(folder)};
  }

  Node reading() const {
    Node scenario{.kind = Node::Kind::map};
    for (const std::string& each : reading_)
      apply_override(scenario, each.starts_with("workload.") ? each : "workload." + each);
    return scenario.children.empty() ? scenario : scenario.children[0];
  }

  bool colocated_ = false;
  std::optional<std::string> launch_;
  launch::ImportChoices choices_;
  std::optional<std::string> trace_;
  std::vector<std::string> reading_;
  std::optional<std::string> out_;
};

const Registered<InitCommand> init_command(
    40, "init", "Write a commented starter scenario, and print it",
    {"epsim init", "epsim init --colocated", "epsim init --trace requests.csv --out my.yaml",
     "epsim init --launch 'vllm serve deepseek-ai/DeepSeek-R1 -tp 8' --gpu h200",
     "epsim init --trace log.jsonl --set columns.time=sent"});

}  // namespace
}  // namespace epsim
