#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "config/values.hpp"
#include "workload/max_tokens.hpp"

namespace epsim {

/// A distribution of token counts: lognormal, constant (`cv` 0), or empirical (`values`).
struct Lengths {
  double mean = 1000;
  double cv = 1;
  int max = 131'072;
  std::vector<int> values;
  std::vector<double> weights;
  std::vector<int> between;  // where `values` is every length from one to the other
  bool in_order = false;
  bool is_max_stated = false;
};

struct ArrivalProcess {
  double rate = 1;  // requests per second
  double cv = 1;    // of the gaps
};

/// Relative demand over equal steps of time, repeating for ever. Empty means flat.
struct DemandShape {
  std::vector<double> levels;
  Seconds step = hour;
  std::optional<Seconds> starts_at;
};

struct StatedHits {
  double share = 0;
  std::optional<double> requests;

  double hitting_requests() const { return requests.value_or((1 + share) / 2); }
};

struct Conversations {
  double turns = 4;
  Seconds turn_gap = minute;
  std::optional<Seconds> think_time;
  std::optional<Lengths> first_input;
  int system_prompt = 0;
  int system_prompts = 1;
  double output_kept = 1;
  int max_context = 131'072;
  int block_tokens = 64;
};

/// Synthetic traffic, as in workloads/traffic/*.yaml.
struct Traffic {
  std::optional<Seconds> duration;
  std::optional<std::int64_t> requests;
  ArrivalProcess arrivals;
  DemandShape demand;
  std::optional<int> concurrency;
  Lengths input;
  Lengths output{.mean = 250, .max = 32'768};
  MaxTokens max_tokens;
  int samples = 1;
  StatedHits cache_hit;
  std::optional<Conversations> conversations;

  std::optional<Path> base;  // the description that these values started from
  bool is_edited = true;

  /// `max_tokens`, with `auto` decided.
  MaxTokens output_limit() const;
};

void declare(Settings& s, Lengths& lengths);
void declare(Settings& s, ArrivalProcess& arrivals);
void declare(Settings& s, StatedHits& hits);
void declare(Settings& s, Conversations& conversations);
void declare(Settings& s, Traffic& traffic);

/// A built-in name, a description file, or the keys of one, where `base` names one to start from.
Value<Traffic> traffic_value();
/// A list of hourly levels, or the description whose curve to take.
Value<DemandShape> demand_value();
Value<std::optional<int>> concurrency_value();

}  // namespace epsim
