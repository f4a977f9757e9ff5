#include <nlohmann/json.hpp>
#include <set>

#include <fmt/format.h>

#include "analysis/cli/metrics_arguments.hpp"
#include "analysis/launch/import.hpp"
#include "analysis/launch/shell.hpp"
#include "analysis/launch/shell_text.hpp"
#include "analysis/monitoring/inferred.hpp"
#include "analysis/report/schema.hpp"
#include "analysis/report/starter.hpp"
#include "config/yaml.hpp"
#include "core/log.hpp"
#include "io/output_file.hpp"

namespace epsim {
namespace {

class InitCommand final : public Command {
 public:
  std::vector<Argument> arguments() override {
    return metrics_.after(
        {{"--colocated", &colocated_, "Start from one node that both prefills and decodes"},
         {"--launch FILE...", &launch_,
          "Start from what you run: Kubernetes manifests, Helm values, a Compose file, or the "
          "commands of vLLM, SGLang or TensorRT-LLM, in files, folders or as they are"},
         {"--gpu TYPE", &choices_.gpu, "The GPU that those commands run on"},
         {"--model FILE", &choices_.model,
          "The model's config.json or built-in name, if the commands do not identify it"},
         {"--trace FILE", &trace_, "Replay this trace in place of generated traffic"},
         {"--set KEY=VALUE", &reading_, "How to read the trace, as for `epsim trace stats`"},
         {"--out FILE", &out_, "The file to write (default: scenario.yaml)"}},
        "Make the traffic from");
  }

  Answer run() override {
    const Path file = out_.value_or("scenario.yaml");
    // An empty file has nothing to lose, and the shell makes one for `epsim init > scenario.yaml`.
    if (exists(file) && !(is_regular_file(file) && is_empty(file)))
      throw InputError({file}, "this exists already", "name another file with --out, or delete it");
    if (!trace_ && !reading_.empty())
      throw InputError({"--set"}, "there is no trace to read", "add --trace FILE");
    const bool has_metrics = metrics_.are_given();
    const bool is_running = !launch_.empty() || has_metrics;
    if (is_running && colocated_)
      throw InputError({"--colocated"},
                       has_metrics ? "the servers behind --metrics already decide the mode"
                                   : "the commands given to --launch already decide the mode",
                       "leave it out");
    if (!is_running && (choices_.gpu || choices_.model))
      throw InputError({choices_.gpu ? "--gpu" : "--model"}, "it goes with --launch",
                       "add --launch, or set it in the scenario file afterwards");
    if (trace_ && has_metrics)
      throw InputError({"--metrics"}, "--trace gives the traffic too", "keep one of them");
    const Path folder = file.parent_path();
    const Path schema = folder / schema_file_name;
    Json json = {{"scenario", file.string()}, {"schema", schema.string()}};
    std::string scenario;
    if (has_metrics) {
      scenario = monitored_scenario(folder, json);
    } else {
      const StarterFleet fleet =
          is_running ? reported(launch::import_files(launch_files(), choices_), folder, json)
                     : starter_fleet(colocated_);
      scenario =
          trace_ ? starter_scenario(fleet, *trace_, reading(), folder) : starter_scenario(fleet);
    }
    write_file(schema, json_text(json_schema(describe_scenario_files())));
    write_file(file, scenario);
    log_info("wrote " + file.string() + ", and " + schema.string() + " for your editor");
    return {scenario, json_text(json)};
  }

 private:
  /// A folder stands for its YAML and JSON files, as it does for kubectl.
  std::vector<launch::LaunchFile> launch_files() const {
    std::vector<launch::LaunchFile> files;
    for (const std::string& given : launch_) {
      std::error_code counts_as_absent;
      const bool is_one_word = given.find_first_of(" \t\n") == std::string::npos && !given.empty();
      if (!is_one_word && !exists(Path(given), counts_as_absent)) {
        files.push_back({"--launch", given});
        continue;
      }
      std::set<Path> paths{given};
      if (is_directory(Path(given), counts_as_absent)) {
        paths = {std::filesystem::directory_iterator(given), {}};
        std::erase_if(paths, [](const Path& path) {
          return file_type(path) != ".yaml" && file_type(path) != ".yml" &&
                 file_type(path) != ".json";
        });
        if (paths.empty())
          throw InputError({given}, "this folder has no manifests", "name the files");
      }
      for (const Path& path : paths) files.push_back({path, read_file(path, max_yaml_bytes)});
    }
    return files;
  }

  std::string monitored_scenario(const Path& folder, Json& json) const {
    const monitoring::Monitored service = metrics_.read();
    launch::ImportedFleet fleet = launch_.empty() ? monitoring::guess_fleet(service, choices_)
                                                  : launch::import_files(launch_files(), choices_);
    const monitoring::Window& whole = service.whole;
    if (whole.tokens_per_step > 1) {
      std::erase_if(fleet.assumptions, [](const std::string& each) {
        return each.starts_with("a draft is accepted");
      });
    }
    json["disagreements"] = monitoring::match_fleet(fleet.keys, service);
    const StarterFleet starter = reported(fleet, folder, json);
    std::string comments = launch::comment_lines(fmt::format(
        "From metrics of {} requests, with {} tokens in and {} out on average.{} Assumed:",
        with_commas(whole.arrivals), amount_text(whole.input.mean), amount_text(whole.output.mean),
        service.starts_at > 0 ? " Times are in UTC." : ""));
    for (const std::string& note : monitoring::unseen_in(service)) {
      log_warning("assumed: " + note);
      json["assumed"].push_back(note);
      comments += launch::comment_lines(note, " -");
    }
    for (const Json& note : json["disagreements"]) log_warning(note.get<std::string>());
    return starter_scenario(starter, monitoring::traffic_of(service), comments);
  }

  /// Reports what was not modelled, and adds that to `json`.
  static StarterFleet reported(const launch::ImportedFleet& fleet, const Path& folder, Json& json) {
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
  std::vector<std::string> launch_;
  MetricsArguments metrics_;
  launch::ImportChoices choices_;
  std::optional<std::string> trace_;
  std::vector<std::string> reading_;
  std::optional<std::string> out_;
};

const Registered<InitCommand> init_command(
    40, "init", "Write a commented starter scenario, and print it",
    {"epsim init", "epsim init --colocated", "epsim init --trace requests.csv --out my.yaml",
     "epsim init --launch 'vllm serve deepseek-ai/DeepSeek-R1 -tp 8' --gpu h200",
     "epsim init --launch deployment.yaml hpa.yaml --metrics http://localhost:9090 --last 6h",
     "epsim init --trace log.jsonl --set columns.time=sent"});

}  // namespace
}  // namespace epsim
