#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "metrics/histogram.hpp"
#include "metrics/minute_row.hpp"
#include "metrics/objectives.hpp"
#include "metrics/prices.hpp"
#include "workload/period.hpp"

namespace epsim {

/// What became of a set of requests. Tokens and latencies are those of the completed ones.
struct RequestTotals {
  std::uint64_t arrived = 0;
  std::array<std::uint64_t, outcome_names.size()> outcomes{};
  std::uint64_t met_slo = 0;
  TokenCounts tokens;
  Seconds decode_time;
  Histogram ttft;
  Histogram tpot;
  Histogram e2e;

  std::uint64_t count(Outcome outcome) const { return outcomes[static_cast<std::size_t>(outcome)]; }
  std::uint64_t rejected() const { return count(Outcome::too_long) + count(Outcome::turned_away); }
  std::uint64_t failed() const { return count(Outcome::timed_out) + count(Outcome::lost); }
  double attainment() const { return static_cast<double>(met_slo) / static_cast<double>(arrived); }
  /// Output tokens after the first, over the time spent producing them.
  double output_speed() const {
    return static_cast<double>(tokens.output - count(Outcome::completed)) / decode_time.value;
  }

  /// Adds all of this to `total` and leaves this empty.
  void move_into(RequestTotals& total);
};

/// Completed requests that missed the SLO, each under one cause: over the TTFT limit by its longest
/// stage before the first token, over the TPOT limit under `decode`, and else by its longest stage.
/// Those that missed only the limit on inter-token latency are apart.
struct SloMisses {
  PerStage<std::uint64_t> requests{};
  PerStage<std::uint64_t> computed_tokens{};  // their prompts, less the cache hits
  std::uint64_t only_stalled = 0;
  std::uint64_t over_ttft = 0;  // these three count a request under each limit it missed
  std::uint64_t over_tpot = 0;
  std::uint64_t over_itl = 0;
};

/// Times are those of the sessions that had every turn answered.
struct SessionTotals {
  std::uint64_t begun = 0;
  std::uint64_t failed = 0;            // ended, with some turn unanswered
  std::uint64_t ended_in_warm_up = 0;  // and so not among those begun
  std::uint64_t most_live = 0;
  Histogram time;
  Seconds waiting;  // the part of that time with a request in flight
};

struct Measurements {
  RequestTotals all;
  std::vector<RequestTotals> classes;  // one per class, if there are several
  std::vector<Dollars> class_revenue;
  Dollars revenue;
  PerStage<Seconds> stage_time;  // summed over the completed requests
  Histogram itl;  // every gap between two steps that gave a request tokens, whatever its outcome
  SloMisses misses;
  /// Empty unless the SLO has percentiles, or classes have rules: `all.met_slo` then decides.
  std::vector<Objective> objectives;
  SessionTotals sessions;
  std::vector<MinuteRow> minutes;
  Seconds finish;                    // when the last request ended, with any outcome
  std::uint64_t longest_prompt = 0;  // of the completed requests
  std::uint64_t tokens_arrived = 0;  // input and output
  std::uint64_t tokens_left = 0;     // the same, with any outcome
};

/// Turns the stream of requests into totals, in memory that does not grow with their number.
class Recorder {
 public:
  /// With `class_slos`, each class is judged by itself against its own. The times of the
  /// measurements are from the start of `counted`.
  Recorder(const Slo& slo, Prices prices, std::vector<std::string> classes, Seconds starts_at,
           const std::vector<Slo>& class_slos = {}, Period counted = {});

  /// For a recorder of a part of the fleet, of which there may be many: it keeps no latencies by
  /// class, and is given its requests as they leave.
  void make_part() {
    measured_.classes = {};
    by_class_ = false;
  }
  /// From now on `part` also gets every request that passes through `pool`.
  void copy_requests(PoolId pool, Recorder& part) {
    copies_[pool].of_requests.push_back(&part);
    has_groups_ = true;
  }
  /// The same for the gaps between the tokens that `pool` produces.
  void copy_gaps(PoolId pool, Recorder& part) { copies_[pool].of_gaps.push_back(&part); }

  /// Only the requests that arrive in it may be given to `arrived` and `left`.
  const Period& counted() const { return counted_; }
  std::uint64_t in_flight() const { return in_flight_; }

  void arrived(std::uint16_t traffic_class, std::uint64_t tokens) {
    ++in_flight_;
    ++minute_.arrived;
    measured_.tokens_arrived += tokens;
    if (by_class_) ++measured_.classes[traffic_class].arrived;
  }

  /// The rare paths get copies, so that on the usual one the record need never be in memory.
  [[gnu::always_inline]] void left(const RequestRecord& request, Seconds now) {
    --in_flight_;
    last_left_ = now;
    measured_.tokens_left += request.tokens.input + request.tokens.output;
    const Seconds tpot = request.tpot();
    const bool met = limits_[request.traffic_class].are_met_by(request);
    if (request.outcome == Outcome::completed) {
      if (!met) [[unlikely]]
        explain_miss(RequestRecord(request), tpot);
#pragma GCC unroll 6
      for (std::size_t i = 0; i < request.stages.size(); ++i)
        measured_.stage_time[i] += request.stages[i];
      measured_.longest_prompt = std::max(measured_.longest_prompt, request.tokens.input);
      minute_tokens_[request.traffic_class] += request.tokens;
    }
    count(minute_, request, tpot, met);
    if (has_groups_) [[unlikely]]
      count_in_groups(RequestRecord(request), tpot, met);
  }

  /// `requests` have each got tokens from `pool`, `gap` after their last.
  void tokens_came(PoolId pool, Seconds gap, std::uint64_t requests) {
    if (!counts_gaps_) return;
    minute_itl_.add(gap, requests);
    if (has_groups_) [[unlikely]] {
      for (Recorder* part : copies_[pool].of_gaps) part->minute_itl_.add(gap, requests);
    }
  }
  /// A batch shares its gaps, so they are counted by their own time and not by whose they are.
  void count_gaps(bool counts) { counts_gaps_ = counts; }

  void close_minute(const FleetGauges& gauges);
  const MinuteRow& last_minute() const { return measured_.minutes.back(); }
  SessionTotals& sessions() { return measured_.sessions; }
  Measurements take();

 private:
  struct Copies {
    std::vector<Recorder*> of_requests;
    std::vector<Recorder*> of_gaps;
  };

  [[gnu::always_inline]] static void count(RequestTotals& totals, const RequestRecord& request,
                                           Seconds tpot, bool met) {
    ++totals.outcomes[static_cast<std::size_t>(request.outcome)];
    if (request.outcome != Outcome::completed) return;
    totals.met_slo += met ? 1 : 0;
    totals.decode_time += request.stage(RequestStage::decode);
    totals.ttft.add(request.ttft);
    totals.e2e.add(request.e2e);
    if (request.tokens.output > 1) totals.tpot.add(tpot);
  }
  void explain_miss(const RequestRecord& request, Seconds tpot);

  void count_in_groups(const RequestRecord& request, Seconds tpot, bool met);
  void pass_on(const RequestRecord& request, PoolId pool);

  Slo slo_;
  std::vector<SloLimits> limits_;            // by class
  std::vector<ObjectiveCounts> objectives_;  // by class, or one for all, or none
  Prices prices_;
  std::vector<std::string> classes_;
  Seconds starts_at_;
  Period counted_;
  std::uint64_t in_flight_ = 0;
  Seconds last_left_ = counted_.from;
  bool counts_gaps_ = counted_.from == Seconds{};
  bool by_class_;
  bool has_groups_;  // of classes, objectives or pools
  RequestTotals minute_;
  Histogram minute_itl_;
  std::vector<TokenCounts> minute_tokens_;  // per class
  Measurements measured_;
  std::array<Copies, max_pools> copies_;
};

}  // namespace epsim
