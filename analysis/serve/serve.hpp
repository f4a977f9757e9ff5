#pragma once

#include "metrics/histogram.hpp"
#include "results/run.hpp"

namespace epsim::serve {

struct ServeOptions {
  std::string host = "127.0.0.1";
  int port = 8000;
  bool has_instance_ports = false;
  double speed = 1;
  Seconds duration = 366 * day;  // simulated
};

struct Served {
  RunResult result;
  Histogram lateness;  // of the tokens, in wall time
};

/// Serves the scenario's fleet over HTTP, until SIGINT, SIGTERM or the end of the duration.
Served serve(Scenario scenario, const ServeOptions& options);

}  // namespace epsim::serve
