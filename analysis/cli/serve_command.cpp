#include <nlohmann/json.hpp>

#include "analysis/cli/scenario_arguments.hpp"
#include "analysis/report/report.hpp"
#include "analysis/serve/serve.hpp"
#include "core/log.hpp"
#include "io/output_file.hpp"
#include "io/partial_file.hpp"
#include "results/result_folder.hpp"
#include "results/summary.hpp"

namespace epsim {
namespace {

class ServeCommand final : public Command {
 public:
  std::vector<Argument> arguments() override {
    return scenario_.before(
        {{"--host ADDRESS", &host_, "The address to listen on (default: 127.0.0.1)"},
         {"--port N", &port_, "The port (default: 8000); 0 takes any that is free"},
         {"--instance-ports", &options_.has_instance_ports,
          "Also give each instance that takes prompts a port, after --port, for a router of yours"},
         {"--speed X", &speed_, "Simulated seconds in a real one (default: 1)"},
         {"--duration TIME", &duration_,
          "Stop after so much simulated time, and not only at Ctrl-C"},
         {"--out DIR", &out_, "When it stops, write what `run` writes there"}});
  }

  Answer run() override {
    options_.host = host_.value_or(options_.host);
    options_.port = option_value("--port", port_, values::integer(0, 65'535), options_.port);
    options_.speed = option_value("--speed", speed_, values::number(0.01, 1e5), options_.speed);
    options_.duration =
        option_value("--duration", duration_, values::quantity(millisecond, options_.duration),
                     options_.duration);
    const Scenario scenario = scenario_.load();
    if (out_) check_result_folder(*out_, ResultKind::run);
    const auto [result, lateness] = serve::serve(scenario, options_);
    PartialFile::clean_up_on_signals();  // the server has had them
    if (out_) write_run(result, *out_);
    for (const std::string& warning : result.warnings) log_warning(warning);
    Json json = summary_json(result);
    for (const auto& [name, share] : {std::pair{"p50", 0.5}, {"p99", 0.99}}) {
      json["serve"]["late_ms"][name] =
          lateness.count() > 0 ? Json(lateness.quantile(share) / millisecond) : Json();
    }
    return {summary_text(result), json_text(json)};
  }

 private:
  ScenarioArguments scenario_;
  serve::ServeOptions options_;
  std::optional<std::string> host_;
  std::optional<std::string> port_;
  std::optional<std::string> speed_;
  std::optional<std::string> duration_;
  std::optional<std::string> out_;
};

const Registered<ServeCommand> serve_command(
    42, "serve", "Serve a scenario's fleet behind the OpenAI API, with vLLM's metrics",
    {"epsim serve one-node", "epsim serve my.yaml --port 9000 --speed 10 --out out/served",
     "epsim serve my.yaml --instance-ports"});

}  // namespace
}  // namespace epsim
