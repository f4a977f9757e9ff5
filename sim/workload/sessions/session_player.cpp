#include "workload/sessions/session_player.hpp"

#include <algorithm>

namespace epsim {

void SessionPlayer::begin(const Request& start, Seconds time) {
  if (free_.empty()) {
    free_.push_back(static_cast<std::uint32_t>(live_.size()));
    live_.emplace_back();
  }
  const std::uint32_t slot = free_.back();
  free_.pop_back();
  const std::vector<Turn>& turns = start.session->script->turns;
  Live& live = live_[slot] = {*start.session, start.traffic_class, start.model, {}, turns.size()};
  unsent_ += turns.size();
  live.waits.reserve(turns.size());
  for (const Turn& turn : turns) {
    const auto index = static_cast<std::uint32_t>(live.waits.size());
    live.waits.push_back({time + turn.earliest, turn.awaited});
    if (turn.awaited == 0) due_.push({time + turn.earliest, scheduled_++, {slot, index}});
  }
}

const Request& SessionPlayer::next() {
  const Live& live = live_[next_id().session];
  const SessionScript& script = *live.session.script;
  const Turn& turn = script.turns[next_id().turn];
  branches_.clear();
  for (const Branch& branch : turn.branches)
    branches_.push_back({branch.id + live.session.salt, branch.end});
  return next_ = {next_time(),
                  turn.input_tokens,
                  turn.output_tokens,
                  turn.stated_hit_tokens,
                  live.session.has_classes ? turn.traffic_class : live.traffic_class,
                  script.block_tokens,
                  branches_,
                  nullptr,
                  turn.max_tokens,
                  false,
                  static_cast<std::uint8_t>(live.first_model + turn.model)};
}

void SessionPlayer::advance() {
  Live& live = live_[next_id().session];
  if (!live.first_sent) {
    live.first_sent = next_time();
    ++begun_;
    most_live_ = std::max(most_live_, ++now_live_);
  }
  if (live.in_flight++ == 0) live.waits_since = next_time();
  --unsent_;
  due_.pop();
}

std::optional<EndedSession> SessionPlayer::answered(TurnId id, Seconds time, bool has_failed) {
  Live& live = live_[id.session];
  const SessionScript& script = *live.session.script;
  live.has_failed |= has_failed;
  if (--live.in_flight == 0) live.waiting += time - live.waits_since;
  for (const Turn::Follower& follower : script.turns[id.turn].followers) {
    Wait& wait = live.waits[follower.turn];
    const Seconds from = follower.is_from_sending ? live.waits[id.turn].until : time;
    wait.until = std::max({wait.until, time, from + follower.delay});
    if (--wait.answers == 0) due_.push({wait.until, scheduled_++, {id.session, follower.turn}});
  }
  if (--live.unanswered > 0) return std::nullopt;
  const EndedSession ended{
      time - *live.first_sent,
      live.waiting,
      live.has_failed,
      {live.session.salt + script.own_branches.first, script.own_branches.count}};
  live = {};
  free_.push_back(id.session);
  --now_live_;
  return ended;
}

}  // namespace epsim
