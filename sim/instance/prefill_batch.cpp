#include "instance/prefill_batch.hpp"

#include <algorithm>
#include <utility>

namespace epsim {

void PrefillBatch::begin_step(double attention_budget) {
  attention_budget_ = attention_budget;
  tokens_ = 0;
  for (Rank& rank : ranks_) {
    rank.work = {};
    rank.attention = 0;
  }
}

bool PrefillBatch::open(int rank, int tokens) {
  if (tokens <= 0) return false;
  Rank& opened = ranks_[rank];
  opened.allowance = tokens;
  if (!opened.half_done) return true;
  --half_done_;
  return add_chunk(opened, *std::exchange(opened.half_done, std::nullopt));
}

bool PrefillBatch::add_chunk(Rank& rank, RequestId id) {
  RequestState& request = requests_[id];
  const std::uint32_t remaining = request.context() - request.cursor;
  double attention = costs_->attention(request.cursor, remaining);
  step_work_.add({costs_->token_work(remaining), static_cast<float>(attention)});
  const std::uint32_t allowance = std::min(rank.allowance, level_budgets_[request.level]);
  std::uint32_t tokens =
      std::min(remaining, allowance - static_cast<std::uint32_t>(rank.work.tokens));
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
    tokens_ += tokens;
    unaccounted_tokens_ += tokens;
  }
  if (tokens < remaining) {
    step_work_.add(costs_->work(request.cursor, remaining - tokens), -1);
    rank.half_done = id;
    ++half_done_;
    return false;
  }
  finishing_.push_back(id);
  return rank.work.tokens < rank.allowance && rank.attention < attention_budget_;
}

std::span<const RequestId> PrefillBatch::finish_step(Seconds now) {
  step_work_ = {};
  for (const RequestId id : finishing_) requests_.prefetch(id);
  for (const RequestId id : finishing_) {
    RequestState& request = requests_[id];
    unaccounted_tokens_ -= request.context() - request.hit;
    if (request.generated == 0) request.prefill_end = request.age(now);
  }
  finished_.swap(finishing_);
  finishing_.clear();
  return finished_;
}

std::optional<RequestId> PrefillBatch::take_half_done(int rank) {
  const std::optional<RequestId> id = std::exchange(ranks_[rank].half_done, std::nullopt);
  if (!id) return id;
  --half_done_;
  unaccounted_tokens_ -= requests_[*id].cursor - requests_[*id].hit;
  return id;
}

std::vector<RequestId> PrefillBatch::take_all() {
  std::vector<RequestId> taken = std::exchange(finishing_, {});
  for (const RequestId id : taken) unaccounted_tokens_ -= requests_[id].cursor - requests_[id].hit;
  for (int rank = 0; rank < std::ssize(ranks_); ++rank) {
    if (const std::optional<RequestId> id = take_half_done(rank)) taken.push_back(*id);
  }
  step_work_ = {};
  return taken;
}

}  // namespace epsim
