#include "analysis/serve/serve.hpp"

#include <fmt/format.h>

#include "analysis/serve/openai_api.hpp"
#include "core/log.hpp"
#include "scenario/pool_list.hpp"

namespace epsim::serve {
namespace {

class NoRequests final : public RequestSource {
  std::span<const Request> next_batch() override { return {}; }
};

/// Only the names of the classes and the clock come from the scenario's own traffic.
Workload workload_for(const Scenario& scenario) {
  Workload workload{.source = std::make_unique<NoRequests>(),
                    .description = "requests over HTTP",
                    .duration = max_run_time,
                    .has_blocks = true,
                    .models = model_names(scenario)};
  if (!scenario.workload.is_given()) return workload;
  const Workload own = locating(scenario.source, [&] {
    return open_workload(scenario.workload, scenario.seed, scenario.duration);
  });
  workload.classes = own.classes;
  workload.starts_at = own.starts_at;
  return workload;
}

}  // namespace

Served serve(Scenario scenario, const ServeOptions& options) {
  const Lengths lengths = scenario.workload.synthetic.value_or(Traffic{}).output;
  Deployment deployment(scenario, workload_for(scenario));
  scenario.workload = {};
  scenario.duration.reset();

  std::vector<InstancePort> ports;
  for (const PoolId pool : deployment.routes.prefilling()) {
    for (int slot = 0; options.has_instance_ports && slot < deployment.designs[pool].most_units;
         ++slot)
      ports.push_back({pool, static_cast<std::size_t>(slot)});
  }
  if (options.port + std::ssize(ports) > 65'535)
    throw InputError({"--port"}, "the instances' ports would go past 65535", "choose a lower one");

  std::optional<OpenAiApi> api;
  HttpServer server({[&](const HttpRequest& request, Listener& connection) {
                       return api->answer(request, connection);
                     },
                     error_json});
  std::vector<std::string> addresses;
  const std::string url = server.listen(options.host, options.port);
  for (const InstancePort& port : ports) {
    const int number =
        options.port == 0 ? 0 : options.port + 1 + static_cast<int>(addresses.size());
    addresses.push_back(fmt::format("{}-{} is at {}", deployment.designs[port.pool].name, port.slot,
                                    server.listen(options.host, number)));
  }
  addresses.push_back(fmt::format("serving {} at {}/v1; Ctrl-C stops it",
                                  fmt::join(deployment.routes.models(), ", "), url));
  LiveFleet fleet(server, options.speed, options.duration, [&] {
    for (const std::string& line : addresses) log_info(line);
  });
  api.emplace(scenario, deployment, fleet, ports, lengths);

  // The answers refer to the fleet, so they must end before it does, also after a failure.
  const std::unique_ptr<LiveFleet, void (*)(LiveFleet*)> ender(
      &fleet, [](LiveFleet* live) { live->end(); });
  Served served{
      run_scenario(scenario, std::move(deployment), {.observers = {&fleet}, .driver = &fleet}),
      fleet.lateness()};
  if (const Histogram& late = served.lateness;
      late.count() > 0 && late.quantile(0.99) > LiveFleet::noticeable_lag) {
    served.result.warnings.push_back(fmt::format(
        "the server fell behind, so clients saw longer times than these: one token in a hundred "
        "was over {} late",
        rounded_text(late.quantile(0.99))));
  }
  return served;
}

}  // namespace epsim::serve
