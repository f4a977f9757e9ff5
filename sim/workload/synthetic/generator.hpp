#pragma once

#include <cstdint>
#include <vector>

#include "workload/opening.hpp"

namespace epsim {

/// A synthetic source, which cuts endless requests off at a time or a count.
class Generator : public RequestSource {
 public:
  void stop_at(Seconds end, std::optional<std::int64_t> requests) {
    end_ = end;
    limit_ = requests;
  }

  std::span<const Request> next_batch() final {
    if (ended_) return {};
    std::span<const Request> batch = generate();
    if (limit_) batch = batch.first(std::min<std::size_t>(batch.size(), *limit_ - given_));
    while (!batch.empty() && batch.back().arrival >= end_) {
      batch = batch.first(batch.size() - 1);
      ended_ = true;
    }
    given_ += std::ssize(batch);
    return batch;
  }

  double progress() const final {
    return limit_ ? static_cast<double>(given_) / static_cast<double>(*limit_) : 0;
  }

 private:
  virtual std::span<const Request> generate() = 0;

  Seconds end_ = Seconds::infinite();
  std::optional<std::int64_t> limit_;
  std::int64_t given_ = 0;
  bool ended_ = false;
};

/// The kinds of generator. Each begins at the time `from` on the traffic's demand curve.
std::unique_ptr<Generator> independent_requests(const Traffic& traffic, Seconds from,
                                                std::uint64_t seed);
std::unique_ptr<Generator> sampled_prompts(const Traffic& traffic, Seconds from,
                                           std::uint64_t seed);
/// With `lead`, the same requests come that much later, after the turns that led up to them.
std::unique_ptr<Generator> conversation_requests(const Traffic& traffic, Seconds from,
                                                 std::uint64_t seed, Seconds lead = {});

}  // namespace epsim
