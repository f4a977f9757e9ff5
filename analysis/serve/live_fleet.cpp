#include "analysis/serve/live_fleet.hpp"

#include <fmt/core.h>

#include <cmath>

#include "core/log.hpp"
#include "core/quantities.hpp"

namespace epsim::serve {
namespace {

/// In wall time. A simulation that is behind goes on in such slices, so that clients are heard.
constexpr Seconds longest_slice = 50 * millisecond;

}  // namespace

Seconds LiveFleet::simulated_now() const {
  return {speed_ * std::chrono::duration<double>(WallClock::now() - started_).count()};
}

const Simulation& LiveFleet::present() {
  Simulation& simulation = *simulation_;
  const Seconds due = simulation.next_time();
  const Seconds time = std::min({simulated_now(), until_, due + speed_ * longest_slice});
  first_event_ = std::min(due, time);
  while (simulation.advance_to(time) < time) continue;
  if (due >= time) return simulation;
  const Router& router = simulation.router();
  for (const PoolId pool : router.routes().decoding()) {
    for (const auto& instance : router.pool(pool).instances) read_instance(*instance);
  }
  return simulation;
}

// No step touches the requests that go on, so their tokens are read off when the sum has changed.
void LiveFleet::read_instance(const Instance& instance) {
  const std::size_t entry = instance.wakeup.entry();
  if (entry >= produced_.size()) produced_.resize(entry + 1);
  if (std::exchange(produced_[entry], instance.produced()) == instance.produced()) return;
  instance.for_each_running([&](RequestId id, double tokens) {
    const RequestState& state = simulation_->request(id);
    note_tokens(by_id_[id], std::min(state.output - 1, static_cast<std::uint32_t>(tokens + 1e-3)),
                {.decode_pool = state.decode_pool,
                 .tokens = {state.input, state.hit},
                 .arrival = state.arrival,
                 .ttft = {state.first_token}},
                std::clamp(instance.step_start, first_event_, simulation_->now()));
  });
}

void LiveFleet::note_tokens(const std::shared_ptr<Generation>& answer, std::uint32_t tokens,
                            const RequestRecord& so_far, Seconds now) {
  if (tokens <= answer->tokens) return;
  const bool is_first = answer->tokens == 0;
  if (is_first) answer->last_token = so_far.arrival + so_far.ttft;
  answer->cached = static_cast<std::uint32_t>(so_far.tokens.cache_hit);
  const MtpSettings& mtp = simulation_->router().pool(so_far.decode_pool).design->layout.mtp;
  const double later = tokens - std::max(1U, answer->tokens);
  const double steps =
      mtp.draft_tokens == 0 ? later : std::max(1.0, std::round(later / mtp.tokens_per_step()));
  for (EngineCounters* counters : answer->counters) {
    if (counters == nullptr) continue;
    counters->output_tokens += tokens - answer->tokens;
    if (is_first) {
      counters->ttft.add(so_far.ttft.value);
      counters->prompt_tokens += static_cast<double>(so_far.tokens.input);
      counters->cached_tokens += answer->cached;
    }
    if (later == 0) continue;
    counters->itl.add(std::max(0.0, (now - answer->last_token).value) / steps, steps);
    if (mtp.draft_tokens == 0) continue;
    counters->drafts += steps;
    counters->drafted_tokens += steps * mtp.draft_tokens;
    counters->accepted_tokens += later - steps;
  }
  add_news(answer, is_first ? answer->last_token : steps > 1 ? first_event_ : now);
  if (later > 0) answer->last_token = now;
  answer->tokens = tokens;
}

void LiveFleet::add_news(const std::shared_ptr<Generation>& answer, Seconds due) {
  if (answer->news_due) return;
  answer->news_due = due;
  news_.push_back(answer);
}

void LiveFleet::on_request(std::uint64_t number, const RequestRecord& record) {
  const std::shared_ptr<Generation> answer = std::move(by_number_.extract(number).mapped());
  if (answer->id < by_id_.size() && by_id_[answer->id] == answer) by_id_[answer->id].reset();
  answer->outcome = record.outcome;
  const bool is_whole = record.outcome == Outcome::completed;
  if (is_whole) {
    note_tokens(answer, static_cast<std::uint32_t>(record.tokens.output), record,
                record.arrival + record.e2e);
  }
  add_news(answer, simulation_->now());
  for (EngineCounters* counters : answer->counters) {
    if (counters == nullptr || record.outcome == Outcome::too_long) continue;
    ++(!is_whole               ? counters->aborted
       : answer->ends_at_limit ? counters->at_length
                               : counters->stopped);
    if (!is_whole) continue;
    counters->input.add(static_cast<double>(record.tokens.input));
    counters->output.add(answer->tokens);
    counters->e2e.add(record.e2e.value);
    counters->queue.add(record.stage(RequestStage::queue).value);
    if (answer->tokens > 1) counters->tpot.add(record.tpot().value);
  }
}

void LiveFleet::submit(const Request& request, const Instance* to,
                       const std::shared_ptr<Generation>& answer) {
  by_number_[submitted_++] = answer;
  answer->id = simulation_->submit(request, to);
  if (answer->outcome) return;
  if (answer->id >= by_id_.size()) by_id_.resize(answer->id + 1);
  by_id_[answer->id] = answer;
}

void LiveFleet::cancel(Generation& answer) {
  answer.listener = nullptr;
  // What is under way when the server stops is simulated to its end, so that it counts.
  if (!answer.outcome && !has_ended_) simulation_->cancel(answer.id);
}

void LiveFleet::send_news() {
  std::ranges::stable_sort(news_, {}, [](const auto& answer) { return answer->news_due->value; });
  if (news_.empty())
    lag_ = std::max(Seconds{}, simulated_now() - simulation_->next_time()) / speed_;
  for (const std::shared_ptr<Generation>& answer : std::exchange(news_, {})) {
    const Seconds due = *std::exchange(answer->news_due, {});
    if (answer->listener == nullptr) continue;
    answer->listener->wake();
    lateness_.add(lag_ = (simulated_now() - due) / speed_);
  }
  if (lag_ > noticeable_lag && WallClock::now() > last_complaint_ + std::chrono::seconds(5)) {
    last_complaint_ = WallClock::now();
    log_warning(
        fmt::format("the server is {} behind the simulated fleet; send less, or lower --speed",
                    rounded_text(lag_)));
  }
}

Seconds LiveFleet::advance(Simulation& simulation, Seconds until) {
  if (std::exchange(simulation_, &simulation) == nullptr) {
    server_.catch_signals();  // only now, since SimGrid sets a handler of its own as it starts
    on_start_();
    started_ = WallClock::now();
  }
  until_ = std::min(until, duration_);
  while (true) {
    const Seconds time = present().now();
    send_news();
    if (time >= duration_ || (server_.is_stopping() && time > Seconds{})) end();
    if (has_ended_ || time >= until_) return time;
    const Seconds next = std::min(simulation.next_time(), until_) / speed_ + microsecond;
    server_.run_until(started_ + std::chrono::ceil<WallClock::duration>(
                                     std::chrono::duration<double>(next.value)));
  }
}

}  // namespace epsim::serve
