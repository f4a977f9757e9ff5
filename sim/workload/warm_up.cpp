// A fleet in service is never empty: its batches are full, its queues stand and its caches hold
// what came before. A run that began on an empty fleet, or ended on one that drains, would be too
// good at both ends. So traffic that goes on is simulated for a while on either side, uncounted.
//
// How long depends on the traffic alone, so that every fleet of a sweep or a plan gets the same.
// The numbers in this file are assumed.

#include "workload/warm_up.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "core/quantities.hpp"
#include "workload/opening.hpp"
#include "workload/sessions/session.hpp"
#include "workload/stretches.hpp"

namespace epsim {
namespace {

/// A mean in which each time weighs as much as it is long. That is the mean among those that are
/// under way at some moment, since the long ones stay for longer.
class MeanUnderWay {
 public:
  void add(Seconds time) {
    sum_ += time.value;
    squares_ += time.value * time.value;
    ++count_;
  }
  Seconds value() const { return {sum_ > 0 ? squares_ / sum_ : 0}; }
  /// The times differ by under about a third.
  bool are_alike() const { return count_ * squares_ < 1.1 * sum_ * sum_; }

 private:
  double count_ = 0;
  double sum_ = 0;
  double squares_ = 0;
};

Seconds time_to_serve(std::uint32_t input, std::uint32_t output) {
  return input * (100 * microsecond) + output * (50 * millisecond);
}

/// How long traffic takes to fill an empty fleet.
struct Filling {
  Seconds with_requests;
  Seconds with_sessions;
  bool are_requests_alike = false;
};

Filling filling_of(RequestSource& sample) {
  constexpr std::size_t enough_requests = 4096;
  MeanUnderWay requests;
  MeanUnderWay sessions;
  std::size_t seen = 0;
  for (auto batch = sample.next_batch(); !batch.empty() && seen < enough_requests;
       batch = sample.next_batch()) {
    for (const Request& request : batch) {
      if (request.session == nullptr) {
        requests.add(time_to_serve(request.input_tokens, request.output_tokens));
        ++seen;
        continue;
      }
      Seconds life;
      for (const Turn& turn : request.session->script->turns) {
        const Seconds served = time_to_serve(0, turn.output_tokens);  // its prompt mostly hits
        requests.add(served);
        life = std::max(life, turn.earliest) + served;
        if (!turn.followers.empty()) life += turn.followers.front().delay;
        ++seen;
      }
      sessions.add(life);
    }
  }
  // With exponential times, these leave the fleet 2% and 5% short of full.
  return {2 * requests.value(), 1.5 * sessions.value(), requests.are_alike()};
}

Seconds in_whole_minutes(Seconds time) { return std::ceil(time / minute) * minute; }

Seconds automatic_warm_up(const Surroundings& around, const Filling& filling) {
  const Seconds to_fill =
      std::min(std::max({filling.with_requests, filling.with_sessions, 2 * around.turn_gap}),
               std::max(hour, around.duration));
  // Before a window a backlog may have built up, so more is simulated where that is cheap.
  constexpr double affordable_requests = 100'000;
  const Seconds for_backlog =
      std::clamp(affordable_requests / around.rate * second, 5 * minute, hour);
  const Seconds available = around.before_window + (around.has_start ? Seconds{} : to_fill);
  return in_whole_minutes(std::min(std::max(to_fill, for_backlog), available));
}

void surround(Workload& part, const Surroundings& around, Seconds before, Seconds after) {
  part.duration = around.duration;
  if (part.concurrency) return;  // its clients go on for as long as they are let
  if (around.is_one_stream) {
    part.source = around.open(-1 * before, before + around.duration + after).source;
    return;
  }
  // The run's own requests stay as they are without a warm-up.
  Workload lead = around.open(-1 * before, before);
  if (around.has_start) part.earlier = std::move(lead.earlier);
  std::vector<Stretch> stretches;
  stretches.push_back({std::move(lead.source), {}, before});
  stretches.push_back({std::move(part.source), before});
  if (after > Seconds{})
    stretches.push_back({around.open(around.duration, after).source, before + around.duration});
  part.source = join_stretches(std::move(stretches), 1);
}

void use_own_beginning(Workload& part, Seconds length) {
  if (part.duration && *part.duration <= length) {
    throw SettingError("warm_up",
                       fmt::format("this traffic has none before it, so its first {} would be the "
                                   "warm-up, and it lasts only {}",
                                   exact_text(length), exact_text(*part.duration)),
                       "shorten it, or for a trace add workload.repeat");
  }
  if (part.duration) *part.duration -= length;
  part.starts_at = time_of_day(part.starts_at + length);
  part.warm_up = length;
}

}  // namespace

void add_warm_up(std::span<Workload> parts, std::optional<Seconds> wanted) {
  if (wanted == Seconds{}) return;
  const bool goes_on = std::all_of(parts.begin(), parts.end(), [](const Workload& part) {
    return part.surroundings.has_value();
  });
  if (!goes_on) {
    for (Workload& part : parts) {
      if (wanted) use_own_beginning(part, *wanted);
    }
    return;
  }
  Seconds before;
  Seconds after;
  Seconds longest;
  for (const Workload& part : parts) {
    const Filling filling = filling_of(*part.surroundings->sample());
    // Clients with equal requests move in step, and so might begin none in a short duration.
    if (!wanted && part.concurrency && filling.are_requests_alike &&
        part.surroundings->duration < filling.with_requests)
      return;
    before = std::max(before, wanted.value_or(automatic_warm_up(*part.surroundings, filling)));
    after = std::max(after, in_whole_minutes(filling.with_requests));
    longest = std::max(longest, part.surroundings->duration);
  }
  if (before == Seconds{}) return;
  for (Workload& part : parts) {
    const Surroundings& around = *part.surroundings;
    // A class that ends before the others does so of itself.
    surround(part, around, before, around.duration == longest ? after : Seconds{});
    part.warm_up = before;
    part.cool_down = after;
  }
}

}  // namespace epsim
