#include "workload/arrivals.hpp"

namespace epsim {

Arrivals::Arrivals(Workload& workload)
    : source_(*workload.source),
      end_(workload.end() + workload.cool_down),
      is_closed_(workload.concurrency.has_value()),
      awaits_answers_(is_closed_ || workload.has_sessions),
      next_gap_(workload.next_gap),
      batch_(source_.next_batch()) {
  for (int client = 0; client < workload.concurrency.value_or(0); ++client) free_clients_.push({});
  find_next_time();
}

std::optional<EndedSession> Arrivals::answered(std::optional<TurnId> turn, Seconds time,
                                               bool has_failed) {
  const std::optional<EndedSession> ended =
      turn ? sessions_.answered(*turn, time, has_failed) : std::nullopt;
  if (is_closed_ && (ended || !turn) && time < end_) free_clients_.push(time);
  find_next_time();
  return ended;
}

void Arrivals::stop(Seconds now) {
  end_ = now;
  batch_ = {};
  find_next_time();
}

const Request& Arrivals::next_slowly() {
  if (is_turn_next_) return sessions_.next();
  timed_ = batch_.front();
  timed_.arrival = next_time_;
  return timed_;
}

void Arrivals::advance_slowly() {
  if (is_turn_next_) {
    sessions_.advance();
  } else {
    take_from_source();
  }
  find_next_time();
}

void Arrivals::take_from_source() {
  batch_ = batch_.size() > 1 ? batch_.subspan(1) : source_.next_batch();
  if (is_closed_) free_clients_.pop();
  if (next_gap_) offered_ += next_gap_();
}

Seconds Arrivals::next_start() const {
  if (batch_.empty() || (is_closed_ && free_clients_.empty())) return Seconds::infinite();
  if (!is_closed_) return batch_.front().arrival;
  const Seconds start = std::max(free_clients_.top(), offered_);
  return start < end_ ? start : Seconds::infinite();
}

void Arrivals::find_next_time() {
  next_time_ = next_start();
  while (next_time_ < sessions_.next_time() && batch_.front().session != nullptr) {
    sessions_.begin(batch_.front(), next_time_);
    take_from_source();
    next_time_ = next_start();
  }
  is_turn_next_ = sessions_.next_time() <= next_time_ && sessions_.next_time() < end_;
  if (is_turn_next_) next_time_ = sessions_.next_time();
}

}  // namespace epsim
