#include "workload/synthetic/demand_curve.hpp"
#include "workload/synthetic/generator.hpp"

namespace epsim {
namespace {

class IndependentRequests final : public Generator {
 public:
  IndependentRequests(const Traffic& traffic, Seconds from, std::uint64_t seed)
      : arrivals_(traffic.arrivals, traffic.demand, from, {seed, "arrivals"}),
        inputs_(traffic.input, {seed, "input lengths"}),
        outputs_(traffic.output, {seed, "output lengths"}),
        limit_(traffic.output_limit()),
        hits_(seed, "cache hits") {
    const StatedHits& stated = traffic.cache_hit;
    if (stated.share == 0) return;
    hit_chance_ = static_cast<std::uint64_t>(stated.hitting_requests() * 0x1p32);
    hit_part_ = static_cast<std::uint64_t>(stated.share / stated.hitting_requests() * 0x1p32);
  }

 private:
  std::span<const Request> generate() override {
    for (Request& request : batch_) {
      request.arrival = arrivals_.next();
      request.input_tokens = inputs_.next();
      request.output_tokens = outputs_.next();
      limit_.apply_to(request);
      request.stated_hit_tokens = draw_hit(request.input_tokens);
    }
    return batch_;
  }

  /// Half the bits decide whether the request hits, and half round its tokens without bias.
  std::uint32_t draw_hit(std::uint32_t input) {
    const std::uint64_t bits = hits_();
    const auto tokens = static_cast<std::uint32_t>((input * hit_part_ + (bits >> 32)) >> 32);
    const auto hits = static_cast<std::uint32_t>(static_cast<std::uint32_t>(bits) < hit_chance_);
    return hits * std::min(tokens, input - 1);
  }

  ArrivalTimes arrivals_;
  LengthSampler inputs_;
  LengthSampler outputs_;
  MaxTokens limit_;
  Random hits_;
  std::uint64_t hit_chance_ = 0;  // both in units of 2^-32
  std::uint64_t hit_part_ = 0;
  std::vector<Request> batch_{batch_requests};
};

}  // namespace

std::unique_ptr<Generator> independent_requests(const Traffic& traffic, Seconds from,
                                                std::uint64_t seed) {
  return std::make_unique<IndependentRequests>(traffic, from, seed);
}

}  // namespace epsim
