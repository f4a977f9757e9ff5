#pragma once

#include <deque>

#include "analysis/serve/api_request.hpp"
#include "analysis/serve/live_fleet.hpp"
#include "analysis/serve/prompt_names.hpp"
#include "scenario/deployment.hpp"
#include "workload/synthetic/distributions.hpp"

namespace epsim::serve {

/// An instance that has a port of its own.
struct InstancePort {
  PoolId pool = 0;
  std::size_t slot = 0;
};

/// The paths of vLLM's server. The first listener is the whole fleet's, and the others are `ports`.
class OpenAiApi {
 public:
  /// `lengths` are those of answers that have no limit.
  OpenAiApi(const Scenario& scenario, const Deployment& deployment, LiveFleet& fleet,
            const std::vector<InstancePort>& ports, const Lengths& lengths);

  std::unique_ptr<HttpAnswer> answer(const HttpRequest& request, Listener& connection);

 private:
  struct ServedModel {
    std::string name;
    std::string checkpoint;
    std::uint32_t context = 0;
    EngineCounters counters;
  };
  struct Port : InstancePort {
    EngineCounters counters;
  };

  /// Null if it takes no requests now.
  const Instance* instance_at(const Port& port);
  bool is_up(std::size_t model);
  bool serves(const Port* port, std::size_t model) const;
  std::size_t model_for(const std::string& name, const Port* port) const;
  std::uint16_t class_for(const std::string& name) const;
  std::string models_json(const Port* port) const;
  std::string metrics(const Port* port);
  void check_route(const Request& request) const;
  std::unique_ptr<HttpAnswer> complete(const HttpRequest& http, bool is_chat, Port* port,
                                       Listener& connection);

  const Scenario& scenario_;
  std::vector<PoolDesign> designs_;
  Routes routes_;
  std::vector<std::string> classes_;
  LiveFleet& fleet_;
  std::deque<ServedModel> models_;
  std::deque<Port> ports_;
  LengthSampler lengths_;
  PromptNames names_;
  std::uint64_t calls_ = 0;
  double started_;
};

}  // namespace epsim::serve
