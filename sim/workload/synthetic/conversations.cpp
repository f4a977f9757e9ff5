#include <algorithm>
#include <cmath>
#include <queue>
#include <utility>

#include "workload/batch.hpp"
#include "workload/sessions/session.hpp"
#include "workload/synthetic/demand_curve.hpp"
#include "workload/synthetic/generator.hpp"

namespace epsim {
namespace {

/// Each turn's prompt is the system prompt, the conversation so far, and new input.
class ConversationRequests final : public Generator {
 public:
  ConversationRequests(const Traffic& traffic, Seconds from, std::uint64_t seed, Seconds lead)
      : shape_(*traffic.conversations),
        lead_(lead),
        past_times_(seed, "earlier turns"),
        starts_({traffic.arrivals.rate / shape_.turns, traffic.arrivals.cv}, traffic.demand, from,
                {seed, "arrivals"}),
        first_inputs_(shape_.first_input.value_or(traffic.input), {seed, "first input lengths"}),
        inputs_(traffic.input, {seed, "input lengths"}),
        outputs_(traffic.output, {seed, "output lengths"}),
        limit_(traffic.output_limit()),
        random_(seed, "conversations"),
        system_salt_(random_()) {
    if (shape_.think_time) return;
    const DemandCurve curve(traffic.demand);
    const Seconds lately = curve.steady_time(from + shape_.turn_gap) - curve.steady_time(from);
    join_under_way(traffic.arrivals.rate * (lately / second) * (1 - 1 / shape_.turns));
  }

  /// Fills the lead with the conversations of `earlier` that end in it. Those that go on after it
  /// are this generator's own.
  void add_ended(ConversationRequests& earlier) {
    const auto play = [&](Conversation talk) {
      const std::size_t before = past_.size();
      do {
        const Request request = earlier.take_turn(talk);
        past_.push_back({request, talk});
        talk.next_turn += earlier.draw_gap();
      } while (past_.back().request.arrival < lead_ && earlier.goes_on());
      if (past_.back().request.arrival >= lead_) past_.resize(before);
    };
    for (; !earlier.waiting_.empty(); earlier.waiting_.pop()) play(earlier.waiting_.top());
    for (Seconds start = earlier.next_start_; start < lead_; start = earlier.starts_.next())
      play(earlier.begin(start));
    std::stable_sort(past_.begin(), past_.end(), [](const PastTurn& a, const PastTurn& b) {
      return a.request.arrival > b.request.arrival;
    });
  }

 private:
  struct Conversation {
    Seconds next_turn;
    std::uint64_t salt = 0;
    std::uint32_t system_prompt = 0;
    std::uint32_t history = 0;         // tokens after the system prompt
    std::uint32_t cached_earlier = 0;  // its last prompt, if that came before the run

    bool operator<(const Conversation& other) const { return next_turn > other.next_turn; }
  };

  struct PastTurn {
    Request request;
    Conversation talk;
  };

  /// Starts with the conversations of a steady state, so that the rate is right from the start.
  void join_under_way(double count) {
    std::vector<PastTurn> turns;
    for (long i = std::lround(count); i > 0; --i) {
      Conversation talk = begin(part_of_a_gap(random_));
      turns.clear();
      do {
        const Request request = take_turn(talk);
        turns.push_back({request, talk});
        talk.cached_earlier = request.input_tokens;
      } while (goes_on());
      if (date_back(turns)) talk.cached_earlier = 0;
      waiting_.push(talk);
    }
  }

  /// A gap is half fixed and half exponential. A random moment is equally likely to lie in the
  /// fixed half, where the time to its end is uniform, or to have a whole gap ahead. Likewise
  /// backwards.
  Seconds part_of_a_gap(Random& random) const {
    return random.uniform() < 0.5 ? random.uniform() * shape_.turn_gap / 2
                                  : draw_around(shape_.turn_gap, random);
  }

  /// Sends those of a conversation's earlier turns that fall in the lead, and says if there are
  /// any. They put its history in the simulated cache, so only the first states a hit.
  bool date_back(std::vector<PastTurn>& turns) {
    const std::size_t before = past_.size();
    Seconds time = lead_ - part_of_a_gap(past_times_);
    for (; time > Seconds{} && !turns.empty(); turns.pop_back()) {
      if (past_.size() > before) past_.back().request.stated_hit_tokens = 0;
      past_.emplace_back(turns.back()).request.arrival = time;
      time -= draw_around(shape_.turn_gap, past_times_);
    }
    return past_.size() > before;
  }

  void add_to_batch(Request request, const Conversation& talk) {
    const std::array branches = branches_of(request, talk, talk.salt);
    request.branches = branches;
    batch_.add(request);
  }

  std::span<const Request> generate() override {
    if (shape_.think_time) return generate_session();
    batch_.clear();
    for (; !past_.empty() && !batch_.is_full(); past_.pop_back())
      add_to_batch(past_.back().request, past_.back().talk);
    while (!batch_.is_full()) {
      Conversation talk;
      if (waiting_.empty() || next_start_ < waiting_.top().next_turn) {
        talk = begin(std::exchange(next_start_, starts_.next()));
      } else {
        talk = waiting_.top();
        waiting_.pop();
      }
      Request request = take_turn(talk);
      request.arrival += lead_;
      request.is_last_turn = !goes_on();
      add_to_batch(request, talk);
      if (request.is_last_turn) continue;
      talk.next_turn += draw_gap();
      waiting_.push(talk);
    }
    return batch_.requests();
  }

  std::span<const Request> generate_session() {
    Conversation talk = begin(std::exchange(next_start_, starts_.next()));
    SessionScript script{.block_tokens = static_cast<std::uint16_t>(shape_.block_tokens),
                         .own_branches = {talk.salt, 1}};
    BranchRange& histories = script.own_branches;
    do {
      const std::uint64_t salt = talk.salt;
      const Request request = take_turn(talk);
      if (talk.salt != salt) ++histories.count;
      const std::array branches = branches_of(request, talk, histories.first + histories.count - 1);
      script.turns.push_back({.input_tokens = request.input_tokens,
                              .output_tokens = request.output_tokens,
                              .max_tokens = request.max_tokens,
                              .branches = {branches.begin(), branches.end()}});
      if (const std::size_t turns = script.turns.size(); turns > 1)
        script.add_wait(turns - 2, turns - 1, {draw_around(*shape_.think_time, random_)});
    } while (goes_on());
    script.turns.shrink_to_fit();
    session_.script = std::make_shared<SessionScript>(std::move(script));
    start_ = {.arrival = talk.next_turn, .session = &session_};
    return {&start_, 1};
  }

  Conversation begin(Seconds at) { return {at, random_(), random_.below(shape_.system_prompts)}; }
  bool goes_on() { return random_.uniform() * shape_.turns >= 1; }
  Seconds draw_around(Seconds mean, Random& random) const {
    return mean / 2 * (1 + exponential_.at(random()));
  }
  Seconds draw_gap() { return draw_around(shape_.turn_gap, random_); }

  Request take_turn(Conversation& talk) {
    const auto system = static_cast<std::uint32_t>(shape_.system_prompt);
    Request request{.arrival = talk.next_turn,
                    .output_tokens = outputs_.next(),
                    .block_tokens = static_cast<std::uint16_t>(shape_.block_tokens)};
    limit_.apply_to(request);
    const std::uint32_t output = request.output_tokens;
    talk.history += talk.history == 0 ? first_inputs_.next() : inputs_.next();
    if (system + talk.history + output > static_cast<std::uint32_t>(shape_.max_context)) {
      talk.history = first_inputs_.next();
      talk.salt = random_();
      talk.cached_earlier = 0;
    }
    const std::uint32_t cached = std::exchange(talk.cached_earlier, 0);
    request.input_tokens = std::min(system + talk.history, max_request_tokens);
    request.stated_hit_tokens =
        std::min(cached - cached % shape_.block_tokens, max_request_tokens - 1);
    talk.history += static_cast<std::uint32_t>(std::lround(shape_.output_kept * output));
    return request;
  }

  /// The system prompt is one branch, and the history, which only grows, is another.
  std::array<Branch, 2> branches_of(const Request& request, const Conversation& talk,
                                    std::uint64_t history) const {
    const std::uint32_t block = request.block_tokens;
    // An answer's KV can be reused only if the next prompt keeps all of it. If a part is dropped,
    // the rest moves to other positions and must be computed again.
    const std::uint32_t end = answered_tokens(
        request.input_tokens, shape_.output_kept == 1 ? request.output_tokens : 1, block);
    const std::uint32_t shared = std::min(shape_.system_prompt / block * block, end);
    return {{{mix_bits(system_salt_ + talk.system_prompt), shared}, {history, end}}};
  }

  Conversations shape_;
  Seconds lead_;
  Random past_times_;
  std::vector<PastTurn> past_;  // the latest first
  ArrivalTimes starts_;
  LengthSampler first_inputs_;
  LengthSampler inputs_;
  LengthSampler outputs_;
  MaxTokens limit_;
  Random random_;
  std::uint64_t system_salt_;
  QuantileTable exponential_ = QuantileTable::gamma(1);
  Seconds next_start_ = starts_.next();
  std::priority_queue<Conversation> waiting_;
  Batch batch_;
  Session session_;
  Request start_;
};

}  // namespace

std::unique_ptr<Generator> conversation_requests(const Traffic& traffic, Seconds from,
                                                 std::uint64_t seed, Seconds lead) {
  auto generator = std::make_unique<ConversationRequests>(traffic, from, seed, lead);
  if (lead > Seconds{}) {
    ConversationRequests earlier(traffic, from - lead, Random(seed, "warm-up")(), {});
    generator->add_ended(earlier);
  }
  return generator;
}

}  // namespace epsim
