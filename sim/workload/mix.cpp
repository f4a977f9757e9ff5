#include "workload/mix.hpp"

#include <algorithm>

namespace epsim {
namespace {

class Mix final : public RequestSource {
 public:
  Mix(std::vector<std::unique_ptr<RequestSource>> sources,
      std::span<const std::uint8_t> first_models) {
    for (auto& source : sources) {
      const bool is_absent = source == nullptr;
      parts_.push_back({std::move(source), {}, is_absent, first_models[parts_.size()]});
    }
  }

  std::span<const Request> next_batch() override {
    for (Part& part : parts_) {
      if (part.left.empty() && !part.ended)
        part.ended = (part.left = part.source->next_batch()).empty();
    }
    batch_.clear();
    // Stop as soon as one source's batch is used up. Fetching its next batch would free the block
    // ids that the requests gathered here still point to.
    for (;;) {
      const auto first = std::min_element(
          parts_.begin(), parts_.end(),
          [](const Part& a, const Part& b) { return a.next_arrival() < b.next_arrival(); });
      if (first->ended) break;
      batch_.push_back(first->left.front());
      batch_.back().traffic_class = static_cast<std::uint16_t>(first - parts_.begin());
      batch_.back().model += first->first_model;
      first->left = first->left.subspan(1);
      if (first->left.empty()) break;
    }
    return batch_;
  }

  std::vector<std::string> notes() const override {
    std::vector<std::string> all;
    for (const Part& part : parts_) {
      if (!part.source) continue;
      for (std::string& note : part.source->notes()) all.push_back(std::move(note));
    }
    return all;
  }

  std::uint64_t skipped() const override {
    std::uint64_t rows = 0;
    for (const Part& part : parts_) rows += part.source ? part.source->skipped() : 0;
    return rows;
  }

  double progress() const override {
    double sum = 0;
    for (const Part& part : parts_) sum += part.ended ? 1 : part.source->progress();
    return sum / static_cast<double>(parts_.size());
  }

 private:
  struct Part {
    std::unique_ptr<RequestSource> source;
    std::span<const Request> left;
    bool ended = false;
    std::uint8_t first_model = 0;

    Seconds next_arrival() const { return ended ? Seconds::infinite() : left.front().arrival; }
  };

  std::vector<Part> parts_;
  std::vector<Request> batch_;
};

}  // namespace

std::unique_ptr<RequestSource> mix_sources(std::vector<std::unique_ptr<RequestSource>> sources,
                                           std::span<const std::uint8_t> first_models) {
  return std::make_unique<Mix>(std::move(sources), first_models);
}

}  // namespace epsim
