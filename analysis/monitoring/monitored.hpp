#pragma once

#include "analysis/monitoring/sources.hpp"

namespace epsim::monitoring {

/// Requests by their number of tokens.
struct LengthCounts {
  double mean = 0;
  std::map<std::pair<double, double>, double> buckets;  // above the first, and up to the second
};

/// What all the servers did in some time. A figure that is not known is NaN.
struct Window {
  Seconds from;  // since the first window began
  Seconds length;
  double arrivals = 0;
  LengthCounts input;
  LengthCounts output;
  double hit_share = 0;
  double tokens_per_step = 0;  // with speculation
  Seconds ttft;
  Seconds itl;         // the mean over output tokens, also where a step gives several
  Seconds tpot;        // the mean over requests
  double running = 0;  // these are means over the time
  double waiting = 0;
  double kv_use = 0;
  double instances = 0;
};

/// A service as its metrics show it.
struct Monitored {
  std::string source;
  std::string engine;
  std::string model;  // its checkpoint if that is known, and else its served name
  bool has_rate = true;
  bool is_disaggregated = false;
  double starts_at = 0;  // in seconds since 1970; 0 for scrapes
  Seconds scrape_interval;
  /// Of equal lengths, from the first arrival to the last.
  std::vector<Window> windows;
  Window whole;
  Labels cache_config;   // vLLM's
  double kv_tokens = 0;  // of one engine; 0 if it is not known
  std::vector<std::string> assumptions;
};

/// Refuses metrics of several models, or without any request.
Monitored monitor(SeriesSet set, const MetricsRequest& request);

}  // namespace epsim::monitoring
