#include "instance/decode_batch.hpp"

#include <algorithm>

#include "core/wide_loops.hpp"
#include "instance/decode_capacity.hpp"

namespace epsim {
namespace {

EPSIM_WIDE_LOOPS DecodeWork peak_of(const double* kv, const float* count, std::size_t ranks) {
  float most_kv = 0;
  float most_requests = 0;
#pragma omp simd reduction(max : most_kv, most_requests)
  for (std::size_t rank = 0; rank < ranks; ++rank) {
    const auto tokens = static_cast<float>(kv[rank]);
    const float requests = count[rank];
    most_kv = most_kv > tokens ? most_kv : tokens;
    most_requests = most_requests > requests ? most_requests : requests;
  }
  return {most_requests, most_kv};
}

EPSIM_WIDE_LOOPS void grow_ranks(double* kv, const double* growth, double steps,
                                 std::size_t ranks) {
#pragma omp simd
  for (std::size_t rank = 0; rank < ranks; ++rank) kv[rank] += steps * growth[rank];
}

std::uint32_t steps_done(const RequestState& request, const FinishWheel& wheel) {
  return request.steps - (request.cursor - wheel.step());
}

}  // namespace

DecodeBatch::DecodeBatch(const InstanceDesign& design, PoolId pool, RequestTable& requests,
                         Random random, bool ranks_pause, bool reserves_output)
    : requests_(requests),
      pool_(pool),
      speculation_(design.layout.mtp.draft_tokens, design.layout.mtp.acceptance),
      random_(random),
      lane_cohorts_(ranks_pause ? design.layout.ranks() : 1),
      cohorts_(static_cast<std::size_t>(design.limits.lanes) * lane_cohorts_),
      all_(design.layout.ranks()),
      lanes_(design.limits.lanes > 1 ? design.limits.lanes : 0, all_),
      longest_(reserves_output ? all_.kv.size() : 0),
      longest_context_(longest_request(design)),
      has_knees_(design.model.knees.count > 0),
      knees_(design.limits.lanes, {design.model.knees, design.layout.ranks(), lane_cohorts_}) {
  for (int index = 0; index < std::ssize(cohorts_); ++index) {
    cohorts_[index].lane = index / lane_cohorts_;
    cohorts_[index].first_rank = index % lane_cohorts_;
    cohorts_[index].ranks = ranks_pause ? 1 : design.layout.ranks();
  }
}

[[gnu::always_inline]] inline void DecodeBatch::Sums::add(const RequestState& request,
                                                          double tokens, float sign) {
  count[request.rank] += sign;
  kv[request.rank] += sign * tokens;
  growth[request.rank] += sign * request.growth;
  running += sign;
  total_kv += sign * tokens;
}

void DecodeBatch::join(RequestId id, Seconds last_token) {
  RequestState& request = requests_[id];
  Cohort& cohort = cohort_of(request.rank);
  if (cohort.running++ == 0) cohort.last_tokens = last_token;
  request.joined_late = last_token != cohort.last_tokens;
  if (request.joined_late) cohort.late.push_back({id, last_token});
  request.cursor = cohort.wheel.step() + request.steps;
  cohort.wheel.insert(id, request.cursor);
  cohort.growth += request.growth;
  all_.add(request, request.context(), 1);
  if (!lanes_.empty()) [[unlikely]] {
    lanes_[lane_].add(request, request.context(), 1);
    requests_.lane(id) = static_cast<std::uint8_t>(lane_);
  }
  if (reserves_output()) [[unlikely]]
    longest_[request.rank] += longest_of(id);
  if (has_knees_) knees_[lane_].join(cohort.first_rank, id, request);
}

double DecodeBatch::leave(Cohort& cohort, RequestId id) {
  RequestState& request = requests_[id];
  const std::uint32_t steps = steps_done(request, cohort.wheel);
  if (has_knees_) knees_[cohort.lane].leave(cohort.first_rank, id, request, steps);
  const double produced = static_cast<double>(request.growth) * steps;
  request.has_stalled |= cohort.steps_since_stall + (request.joined_late ? 1 : 0) < steps;
  cohort.running -= 1;
  cohort.growth -= request.growth;
  all_.add(request, request.context() + produced, -1);
  if (!lanes_.empty()) [[unlikely]]
    lanes_[cohort.lane].add(request, request.context() + produced, -1);
  if (reserves_output()) [[unlikely]]
    longest_[request.rank] -= longest_of(id);
  return produced;
}

double DecodeBatch::finish_step(Seconds now) {
  double ended = 0;
  for (Cohort& cohort : lane_cohorts()) {
    if (!std::exchange(cohort.is_paused, false) && cohort.running > 0)
      ended += advance(cohort, now);
  }
  return ended;
}

[[gnu::flatten]] double DecodeBatch::advance(Cohort& cohort, Seconds now) {
  // A step ahead from memory, and again now, since the other instances have pushed them out since.
  const auto fetch_ending = [&] {
    cohort.wheel.preview([this](RequestId id) { requests_.prefetch(id); });
  };
  fetch_ending();
  grow(cohort, 1);
  record_gaps(cohort, now);

  double ended = 0;
  cohort.wheel.advance([&](RequestId id) {
    ended += leave(cohort, id);
    requests_.complete(id, now);
  });
  fetch_ending();
  return ended;
}

void DecodeBatch::grow(const Cohort& cohort, int steps) {
  const int first = cohort.first_rank;
  const double* const growth = &sums_of(cohort.lane).growth[first];
  const auto add_to = [&](Sums& sums) {
    grow_ranks(&sums.kv[first], growth, steps, cohort.ranks);
    sums.total_kv += steps * cohort.growth;
  };
  add_to(all_);
  if (!lanes_.empty()) [[unlikely]]
    add_to(lanes_[cohort.lane]);
  produced_ += steps * cohort.growth;
  if (has_knees_) knees_[cohort.lane].advance(first, first, cohort.ranks, requests_, steps);
}

void DecodeBatch::skip(const StepSeries& series, int steps) {
  for (Cohort& cohort : lane_cohorts()) {
    if (cohort.running == 0) continue;
    grow(cohort, steps);
    record_gaps(cohort, series.end_of(1));
    record_later_gaps(cohort, series, steps);
    cohort.wheel.skip(steps);
  }
}

// After a series' first step, a gap is a step's time. Neighbouring steps are recorded together at
// their mean, as long as none is further from it than a quarter of the histogram's finest bucket.
void DecodeBatch::record_later_gaps(Cohort& cohort, const StepSeries& series, int steps) {
  constexpr double widest_group = 0.002;
  const double alike = widest_group * series.first_time.value / std::abs(series.time_growth.value);
  const int group = alike < steps ? 1 + static_cast<int>(alike) : steps;
  for (int first = 1; first < steps; first += group) {
    const auto count = static_cast<std::uint64_t>(std::min(group, steps - first));
    const Seconds gap = series.time_of(first + static_cast<double>(count - 1) / 2);
    const bool is_stall = requests_.record_gap(pool_, gap, count * cohort.running);
    cohort.steps_since_stall = is_stall ? 0 : cohort.steps_since_stall + count;
  }
  cohort.last_tokens = series.end_of(steps);
}

// A request has stalled if the cohort has since it joined, which `leave` tells from one counter.
void DecodeBatch::record_gaps(Cohort& cohort, Seconds now) {
  const Seconds gap = now - std::exchange(cohort.last_tokens, now);
  const bool is_stall = requests_.record_gap(pool_, gap, cohort.running - cohort.late.size());
  cohort.steps_since_stall = is_stall ? 0 : cohort.steps_since_stall + 1;
  for (const LateJoiner& joiner : cohort.late)
    requests_[joiner.id].has_stalled |= requests_.record_gap(pool_, now - joiner.last_token);
  cohort.late.clear();
}

void DecodeBatch::stop_early(RequestId id) {
  RequestState& request = requests_[id];
  Cohort& cohort = cohorts_[cohort_with(id)];
  const auto late = std::find_if(cohort.late.begin(), cohort.late.end(),
                                 [&](const LateJoiner& joiner) { return joiner.id == id; });
  requests_.last_token(id) = late != cohort.late.end() ? late->last_token : cohort.last_tokens;
  if (late != cohort.late.end()) cohort.late.erase(late);
  // With MTP a request grows by its mean tokens a step, of which it keeps the whole ones.
  const double produced = leave(cohort, id);
  const std::uint32_t kept =
      std::min(request.output - 1 - request.generated, static_cast<std::uint32_t>(produced));
  request.generated += kept;
  produced_ -= produced - kept;
}

bool DecodeBatch::interrupt(RequestId id) {
  const RequestState& request = requests_[id];
  // One that is not here may have a rank or a lane that this instance lacks.
  if (request.rank >= all_.kv.size() || cohort_with(id) >= std::ssize(cohorts_) ||
      !cohorts_[cohort_with(id)].wheel.remove(id, request.cursor))
    return false;
  stop_early(id);
  return true;
}

std::vector<RequestId> DecodeBatch::interrupt_all() {
  std::vector<RequestId> ids;
  for_each({}, [&](RequestId id) { ids.push_back(id); });
  for (const RequestId id : ids) stop_early(id);
  for (Cohort& cohort : cohorts_) {
    cohort.wheel.clear();
    cohort.is_paused = false;
  }
  for (Sums& lane : lanes_) lane.total_kv = 0;
  all_.total_kv = 0;  // sheds rounding errors, which the ranks' smaller sums do not have
  return ids;
}

StepLoad DecodeBatch::load_after(int steps) const {
  DecodeWork peak;
  RankBatch sum;
  for (int rank = 0; rank < std::ssize(all_.kv); ++rank) {
    const DecodeWork work = work_after(rank, steps);
    sum = sum.plus({.decode = work});
    peak = {
        std::max(peak.requests, work.requests),
        std::max(peak.kv_tokens, work.kv_tokens),
        {std::max(peak.near_kv[0], work.near_kv[0]), std::max(peak.near_kv[1], work.near_kv[1])}};
  }
  return {{.decode = peak}, sum.over(static_cast<double>(all_.kv.size()))};
}

int DecodeBatch::steady_steps() const {
  int steps = std::numeric_limits<int>::max();
  double growth = 0;
  for (const Cohort& cohort : cohorts_) {
    if (cohort.running > 0) steps = std::min(steps, cohort.wheel.steps_to_next());
    growth += cohort.growth;
  }
  for (const KneeSums& lane : knees_) steps = std::min(steps, lane.steps_to_crossing());
  // A stride may last 64 steps, or longer while the batch's KV grows by under 4%. A step's time is
  // then nearly linear in the KV, and the balancers, which see the KV from before the stride, are
  // nearly right.
  constexpr int few_steps = 64;
  constexpr double small_growth = 0.04;
  if (steps <= few_steps) return steps;
  return static_cast<int>(
      std::clamp<double>(small_growth * all_.total_kv / growth, few_steps, steps));
}

double DecodeBatch::tokens_of(RequestId id, int steps) const {
  const RequestState& request = requests_[id];
  return request.context() +
         1.0 * request.growth * (steps_done(request, cohorts_[cohort_with(id)].wheel) + steps);
}

StepLoad DecodeBatch::load() const {
  if (has_knees_) return load_after(0);
  const Sums& sums = sums_of(lane_);
  const auto ranks = static_cast<double>(sums.kv.size());
  return {{.decode = peak_of(sums.kv.data(), sums.count.data(), sums.kv.size())},
          {.decode = {sums.running / ranks, sums.total_kv / ranks}}};
}

double DecodeBatch::near_kv_after(int rank, int steps, int knee) const {
  double tokens = 0;
  for (int lane = 0; lane < std::ssize(knees_); ++lane)
    tokens += knees_[lane].at(rank, sums_of(lane).count[rank], steps)[knee];
  return tokens;
}

}  // namespace epsim
