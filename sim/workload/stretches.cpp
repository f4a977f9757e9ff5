#include "workload/stretches.hpp"

#include <algorithm>

namespace epsim {
namespace {

class JoinedStretches final : public RequestSource {
 public:
  JoinedStretches(std::vector<Stretch> stretches, std::size_t main)
      : stretches_(std::move(stretches)), main_(*stretches_[main].source) {}

  std::span<const Request> next_batch() override {
    while (current_ < stretches_.size()) {
      const auto& [source, shift, until] = stretches_[current_];
      const std::span<const Request> given = source->next_batch();
      batch_.assign(given.begin(), given.end());
      for (Request& request : batch_) request.arrival += shift;
      const auto first_from = [&](Seconds time) {
        return std::partition_point(batch_.begin(), batch_.end(),
                                    [&](const Request& request) { return request.arrival < time; });
      };
      const std::span<const Request> kept(first_from({}), first_from(until));
      if (batch_.empty() || batch_.back().arrival >= until) ++current_;
      if (!kept.empty()) return kept;
    }
    return {};
  }

  std::vector<std::string> notes() const override { return main_.notes(); }
  std::uint64_t skipped() const override { return main_.skipped(); }
  double progress() const override { return main_.progress(); }

 private:
  std::vector<Stretch> stretches_;
  const RequestSource& main_;
  std::size_t current_ = 0;
  std::vector<Request> batch_;
};

}  // namespace

std::unique_ptr<RequestSource> join_stretches(std::vector<Stretch> stretches, std::size_t main) {
  return std::make_unique<JoinedStretches>(std::move(stretches), main);
}

std::unique_ptr<RequestSource> shifted(Stretch stretch) {
  std::vector<Stretch> alone;
  alone.push_back(std::move(stretch));
  return join_stretches(std::move(alone), 0);
}

}  // namespace epsim
