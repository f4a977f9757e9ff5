#pragma once

// What vLLM counts, under its names and with its buckets (vllm/v1/metrics/loggers.py).

#include <span>
#include <string>
#include <vector>

#include "fleet/gauges.hpp"

namespace epsim::serve {

class Buckets {
 public:
  explicit Buckets(std::span<const double> bounds) : bounds_(bounds), counts_(bounds.size() + 1) {}

  void add(double value, double times = 1);
  std::string lines(const std::string& name, const std::string& labels) const;

 private:
  std::span<const double> bounds_;
  std::vector<double> counts_;
  double sum_ = 0;
};

struct EngineCounters {
  EngineCounters();

  double stopped = 0;  // these three by the reason for which a request ended
  double at_length = 0;
  double aborted = 0;
  double prompt_tokens = 0;
  double cached_tokens = 0;
  double output_tokens = 0;
  double drafts = 0;
  double drafted_tokens = 0;
  double accepted_tokens = 0;
  Buckets input;
  Buckets output;
  Buckets ttft;
  Buckets itl;
  Buckets tpot;
  Buckets e2e;
  Buckets queue;
};

/// One model at one address.
struct PublishedModel {
  std::string name;
  const EngineCounters* counters = nullptr;
  std::vector<const Instance*> instances;
  double waiting_between = 0;  // for the memory of a decode pool
  std::optional<double> preemptions;
};

/// In Prometheus's text format. `started` is in seconds since 1970.
std::string metrics_text(std::span<const PublishedModel> models, double started, Seconds lag);

}  // namespace epsim::serve
