#include "instance/prefill_batch.hpp"

#include <algorithm>
#include <utility>

namespace epsim {

void PrefillBatch::begin_step(double attention_budget) {
  attention_budget_ = attention_budget;
  step_.tokens = 0;
  for (Rank& rank : step_.ranks) {
    rank.work = {};
    rank.attention = 0;
  }
}

bool PrefillBatch::open(int rank, const PromptAllowance& allowance) {
  if (allowance.tokens <= 0) return false;
  Rank& opened = step_.ranks[rank];
  opened.allowance = allowance.tokens;
  opened.tokens_each = allowance.tokens_each > 0 ? allowance.tokens_each : allowance.tokens;
  auto& begun = half_done_[rank];
  bool has_room = true;
  for (auto id = begun.begin(); has_room && id != begun.end();) {
    has_room = add_chunk(opened, *id);
    if (requests_[*id].cursor < requests_[*id].context()) {
      ++id;
    } else {
      id = begun.erase(id);
      --all_half_done_;
    }
  }
  return has_room;
}

bool PrefillBatch::add_chunk(Rank& rank, RequestId id) {
  RequestState& request = requests_[id];
  const std::uint32_t remaining = request.context() - request.cursor;
  double attention = costs_->attention(request.cursor, remaining);
  step_.work.add({costs_->token_work(remaining), static_cast<float>(attention)});
  const std::uint32_t allowance = std::min(rank.allowance, level_budgets_[request.level]);
  const auto taken = std::min(allowance, static_cast<std::uint32_t>(rank.work.tokens));
  std::uint32_t tokens = std::min({remaining, allowance - taken, rank.tokens_each});
  if (tokens < remaining) attention = costs_->attention(request.cursor, tokens);
  if (rank.attention + attention > attention_budget_) {
    tokens =
        std::min(tokens, costs_->tokens_within(request.cursor, attention_budget_ - rank.attention,
                                               rank.work.tokens == 0));
    attention = costs_->attention(request.cursor, tokens);
  }
  if (tokens > 0) {
    rank.work.chunks += 1;
    rank.work.tokens += tokens;
    rank.work.kv_tokens += request.cursor + tokens;
    rank.work.pairs += PrefillCosts::pairs(request.cursor, tokens);
    const Knees& knees = costs_->knees();
    for (int knee = 0; knee < knees.count; ++knee)
      rank.work.near_pairs[knee] += pairs_within(knees.at[knee], request.cursor, tokens);
    rank.attention += attention;
    request.cursor += tokens;
    step_.tokens += tokens;
    unaccounted_tokens_ += tokens;
  }
  if (tokens < remaining) {
    step_.work.add(costs_->work(request.cursor, remaining - tokens), -1);
    if (tokens < rank.tokens_each) return false;
  } else {
    step_.finishing.push_back(id);
  }
  return rank.work.tokens < rank.allowance && rank.attention < attention_budget_;
}

std::span<const RequestId> PrefillBatch::finish_step(Seconds now) {
  step_.work = {};
  for (const RequestId id : step_.finishing) requests_.prefetch(id);
  for (const RequestId id : step_.finishing) {
    RequestState& request = requests_[id];
    unaccounted_tokens_ -= request.context() - request.hit;
    if (request.generated == 0) request.prefill_end = request.age(now);
  }
  finished_.swap(step_.finishing);
  step_.finishing.clear();
  return finished_;
}

bool PrefillBatch::finishes_in_flight(int rank) const {
  return std::ranges::any_of(lanes_, [&](const Step& step) {
    return std::ranges::any_of(step.finishing,
                               [&](RequestId id) { return requests_[id].rank == rank; });
  });
}

void PrefillBatch::take_half_done(RequestId id) {
  const RequestState& request = requests_[id];
  auto& begun = half_done_[request.rank];
  begun.erase(std::ranges::find(begun, id));
  --all_half_done_;
  unaccounted_tokens_ -= request.cursor - request.hit;
}

std::vector<RequestId> PrefillBatch::take_all() {
  std::vector<RequestId> taken;
  const auto take_from = [&](auto& ids) {
    taken.insert(taken.end(), ids.begin(), ids.end());
    ids.clear();
  };
  const auto give_up = [&](Step& step) {
    take_from(step.finishing);
    step.work = {};
  };
  give_up(step_);
  std::ranges::for_each(lanes_, give_up);
  std::ranges::for_each(half_done_, take_from);
  all_half_done_ = 0;
  for (const RequestId id : taken) unaccounted_tokens_ -= requests_[id].cursor - requests_[id].hit;
  return taken;
}

}  // namespace epsim
