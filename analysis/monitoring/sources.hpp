#pragma once

#include <optional>

#include "analysis/monitoring/engine_metrics.hpp"
#include "analysis/monitoring/series.hpp"
#include "core/error.hpp"
#include "core/units.hpp"

namespace epsim::monitoring {

inline constexpr std::size_t max_metrics_bytes = std::size_t{512} << 20;
inline constexpr const char* token_variable = "EPSIM_METRICS_TOKEN";

struct MetricsRequest {
  std::vector<std::string> sources;  // files, or the URLs of Prometheus servers
  std::optional<Seconds> last;
  Labels where;
};

/// The series that epsim reads, of all sources. A scrape's samples have no time, and are at NaN.
class SeriesSet {
 public:
  explicit SeriesSet(Labels where) : where_(std::move(where)) {}

  /// Null for one that is not wanted.
  Series* find_or_add(std::string_view name, Labels labels);

  std::map<std::string, std::pair<MetricName, Series>> all;  // by name and labels
  std::map<std::string, std::string> checkpoints;            // by served name
  std::size_t unknown_servers = 0;  // scrapes that do not say which process they are of

 private:
  Labels where_;
};

/// A scrape in the text format, an answer of Prometheus's query API, or one of /v1/models.
void add_metrics(SeriesSet& set, std::string text, const std::string& origin);
SeriesSet read_sources(const MetricsRequest& request);

// In prometheus_client.cpp

bool is_url(const std::string& source);
/// Without any password or query.
std::string shown_source(const std::string& source);
std::string ask_prometheus(const std::string& url, Seconds last, const Labels& where);

}  // namespace epsim::monitoring
