#pragma once

#include <optional>
#include <span>

#include "instance/prefill_costs.hpp"
#include "instance/prompt_queue.hpp"
#include "instance/request_table.hpp"

namespace epsim {

/// The chunks of prompts that an instance's ranks compute in a step. A rank is filled up to its
/// allowance of tokens and of attention. A prompt that does not fit is cut: it stays on its rank,
/// and goes on in a later step.
class PrefillBatch {
 public:
  /// `level_budgets` has, for each priority, the tokens up to which its prompts may fill a rank.
  PrefillBatch(int ranks, RequestTable& requests, const PrefillCosts* costs,
               std::vector<std::uint32_t> level_budgets)
      : requests_(requests),
        costs_(costs),
        level_budgets_(std::move(level_budgets)),
        ranks_(ranks) {}

  /// Empties the ranks for a new step.
  void begin_step(double attention_budget);
  /// Lets a rank take `tokens` in this step, and goes on with its half-done prompt. Returns whether
  /// it has room for more, as does `add`.
  bool open(int rank, int tokens);
  /// Begins a prompt on its rank, which must have room.
  bool add(RequestId id) {
    RequestState& request = requests_[id];
    request.cursor = request.hit;
    return add_chunk(ranks_[request.rank], id);
  }
  /// The prompts that the step completed.
  std::span<const RequestId> finish_step(Seconds now);

  /// Gives up the rank's half-done prompt, if it has one.
  std::optional<RequestId> take_half_done(int rank);
  /// Gives up every prompt, in the middle of a step or between two.
  std::vector<RequestId> take_all();

  const PrefillWork& work(int rank) const { return ranks_[rank].work; }
  double attention(int rank) const { return ranks_[rank].attention; }
  std::optional<RequestId> half_done(int rank) const { return ranks_[rank].half_done; }
  /// The prompts that the current step completes, in the order in which they were added.
  std::span<const RequestId> finishing() const { return finishing_; }
  bool admits(int rank, std::uint8_t level) const {
    return ranks_[rank].work.tokens < level_budgets_[level];
  }
  bool has_half_done() const { return half_done_ > 0; }
  std::size_t half_done() const { return half_done_; }
  /// Of the current step.
  bool is_empty() const { return tokens_ == 0; }
  const WorkSum& step_work() const { return step_work_; }
  /// Tokens computed in all steps, less those of the prompts that have left: 0 if all have.
  std::int64_t unaccounted_tokens() const { return unaccounted_tokens_; }

 private:
  struct Rank {
    PrefillWork work;
    double attention = 0;
    std::uint32_t allowance = 0;
    std::optional<RequestId> half_done;
  };

  bool add_chunk(Rank& rank, RequestId id);

  RequestTable& requests_;
  const PrefillCosts* costs_;
  std::vector<std::uint32_t> level_budgets_;
  std::vector<Rank> ranks_;
  double attention_budget_ = 0;
  std::uint64_t tokens_ = 0;
  int half_done_ = 0;
  std::vector<RequestId> finishing_;
  std::vector<RequestId> finished_;
  WorkSum step_work_;
  std::int64_t unaccounted_tokens_ = 0;
};

}  // namespace epsim
