#include <deque>

#include "workload/stretches.hpp"

namespace epsim {
namespace {

/// Passes on a source's requests as `edit` leaves them, unless that returns false.
class EditedSource final : public RequestSource {
 public:
  EditedSource(std::unique_ptr<RequestSource> source, std::function<bool(Request&)> edit)
      : source_(std::move(source)), edit_(std::move(edit)) {}

  std::span<const Request> next_batch() override {
    for (kept_.clear(); kept_.empty();) {
      const std::span<const Request> batch = source_->next_batch();
      if (batch.empty()) break;
      for (Request request : batch) {
        if (edit_(request)) kept_.push_back(request);
      }
    }
    return kept_;
  }
  std::vector<std::string> notes() const override { return source_->notes(); }
  std::uint64_t skipped() const override { return source_->skipped(); }
  double progress() const override { return source_->progress(); }

 private:
  std::unique_ptr<RequestSource> source_;
  std::function<bool(Request&)> edit_;
  std::vector<Request> kept_;
};

}  // namespace

std::unique_ptr<RequestSource> filtered(std::unique_ptr<RequestSource> source,
                                        std::function<bool(const Request&)> keeps) {
  return std::make_unique<EditedSource>(std::move(source),
                                        [keeps = std::move(keeps)](Request& request) {
                                          const bool is_kept = keeps(request);
                                          request.model = 0;
                                          return is_kept;
                                        });
}

std::unique_ptr<RequestSource> with_gaps_moved(std::unique_ptr<RequestSource> source,
                                               std::size_t places) {
  return std::make_unique<EditedSource>(
      std::move(source), [=, times = std::deque<Seconds>(), lag = std::optional<Seconds>(),
                          last = Seconds{}](Request& request) mutable {
        if (request.is_later_sample) {  // it is part of the call before it
          request.arrival = last;
          return true;
        }
        times.push_back(request.arrival);
        if (times.size() > places) {
          if (!lag) lag = request.arrival - times.front();
          request.arrival = std::max(last, times.front() + *lag);
          times.pop_front();
        }
        last = request.arrival;
        return true;
      });
}

}  // namespace epsim
