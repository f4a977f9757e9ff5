#include "workload/sessions/unfold.hpp"

#include "workload/arrivals.hpp"
#include "workload/batch.hpp"

namespace epsim {
namespace {

// Assumed. Estimates only choose where a search or an autoscaler starts.
constexpr Seconds usual_ttft = second;
constexpr Seconds usual_tpot = 30 * millisecond;

class UnfoldedSessions final : public RequestSource {
 public:
  explicit UnfoldedSessions(Workload folded) : folded_(std::move(folded)), arrivals_(folded_) {}

  std::span<const Request> next_batch() override {
    batch_.clear();
    while (!batch_.is_full() && arrivals_.next_time() < max_run_time) {
      const Request& request = arrivals_.next();
      batch_.add(request);
      const Seconds answered = request.arrival + usual_ttft + request.output_tokens * usual_tpot;
      const std::optional<TurnId> turn = arrivals_.next_turn();
      arrivals_.advance();
      arrivals_.answered(turn, answered, false);
    }
    return batch_.requests();
  }

 private:
  Workload folded_;
  Arrivals arrivals_;
  Batch batch_;
};

}  // namespace

void unfold_sessions(Workload& workload) {
  workload.source = std::make_unique<UnfoldedSessions>(
      Workload{.source = std::move(workload.source),
               .duration = workload.duration,
               .concurrency = std::exchange(workload.concurrency, std::nullopt),
               .next_gap = workload.next_gap,
               .has_sessions = true,
               .warm_up = workload.warm_up,
               .cool_down = workload.cool_down});
}

}  // namespace epsim
