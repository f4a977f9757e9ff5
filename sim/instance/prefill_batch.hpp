#pragma once

#include <optional>
#include <span>

#include <boost/container/small_vector.hpp>
#include "instance/prefill_costs.hpp"
#include "instance/prompt_queue.hpp"
#include "instance/request_table.hpp"
#include "policy/batch_policy.hpp"

namespace epsim {

/// The chunks of prompts that an instance's ranks compute in a step. A rank is filled up to its
/// allowance of tokens and of attention. A prompt that does not fit is cut: it stays on its rank,
/// and goes on in a later step, which in a pipeline need not wait for this one.
class PrefillBatch {
 public:
  /// `level_budgets` has, for each priority, the tokens up to which its prompts may fill a rank.
  PrefillBatch(int ranks, int lanes, RequestTable& requests, const PrefillCosts* costs,
               std::vector<std::uint32_t> level_budgets)
      : requests_(requests),
        costs_(costs),
        level_budgets_(std::move(level_budgets)),
        step_{std::vector<Rank>(ranks)},
        half_done_(ranks),
        lanes_(lanes > 1 ? lanes : 0, step_) {}

  /// In a pipeline: exchanges the current step with the one that a lane keeps.
  void swap_with(int lane) { std::swap(step_, lanes_[lane]); }

  /// Empties the ranks for a new step.
  void begin_step(double attention_budget);
  /// Gives a rank its allowance for this step, and goes on with its half-done prompts. Returns
  /// whether it has room for more, as does `add`.
  bool open(int rank, const PromptAllowance& allowance);
  /// Begins a prompt on its rank, which must have room.
  bool add(RequestId id) {
    RequestState& request = requests_[id];
    request.cursor = request.hit;
    const bool has_room = add_chunk(step_.ranks[request.rank], id);
    if (request.cursor < request.context()) {
      half_done_[request.rank].push_back(id);
      ++all_half_done_;
    }
    return has_room;
  }
  /// The prompts that the step completed.
  std::span<const RequestId> finish_step(Seconds now);

  /// Gives up a half-done prompt.
  void take_half_done(RequestId id);
  /// Gives up every prompt, in the middle of a step or between two.
  std::vector<RequestId> take_all();

  const PrefillWork& work(int rank) const { return step_.ranks[rank].work; }
  double attention(int rank) const { return step_.ranks[rank].attention; }
  /// In the order in which they began.
  std::span<const RequestId> half_done(int rank) const {
    return {half_done_[rank].data(), half_done_[rank].size()};
  }
  /// The prompts that the current step completes, in the order in which they were added.
  std::span<const RequestId> finishing() const { return step_.finishing; }
  /// Whether a step that a lane keeps will complete a prompt on the rank.
  bool finishes_in_flight(int rank) const;
  bool admits(int rank, std::uint8_t level) const {
    return work(rank).tokens < level_budgets_[level];
  }
  bool has_half_done() const { return all_half_done_ > 0; }
  std::size_t half_done() const { return all_half_done_; }
  /// Of the current step.
  bool is_empty() const { return step_.tokens == 0; }
  const WorkSum& step_work() const { return step_.work; }
  /// Tokens computed in all steps, less those of the prompts that have left: 0 if all have.
  std::int64_t unaccounted_tokens() const { return unaccounted_tokens_; }

 private:
  struct Rank {
    PrefillWork work;
    double attention = 0;
    std::uint32_t allowance = 0;
    std::uint32_t tokens_each = 0;
  };
  struct Step {
    std::vector<Rank> ranks;
    std::uint64_t tokens = 0;
    std::vector<RequestId> finishing;
    WorkSum work;
  };

  bool add_chunk(Rank& rank, RequestId id);

  RequestTable& requests_;
  const PrefillCosts* costs_;
  std::vector<std::uint32_t> level_budgets_;
  Step step_;
  double attention_budget_ = 0;
  std::vector<boost::container::small_vector<RequestId, 2>> half_done_;  // by rank
  std::size_t all_half_done_ = 0;
  std::vector<RequestId> finished_;
  std::int64_t unaccounted_tokens_ = 0;
  std::vector<Step> lanes_;  // empty without a pipeline
};

}  // namespace epsim
