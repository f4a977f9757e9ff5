#include <bit>

#include "workload/batch.hpp"
#include "workload/synthetic/demand_curve.hpp"
#include "workload/synthetic/generator.hpp"

namespace epsim {
namespace {

/// The engines' usual 16 tokens, or more for a long prompt, so that a generated trace has at most
/// 64 ids for it. What is left after the last whole block, which every sample computes, is then
/// under 1/32 of the prompt.
std::uint16_t block_for_prompt(std::uint32_t input) {
  return static_cast<std::uint16_t>(std::clamp(std::bit_ceil((input + 63) / 64), 16U, 32'768U));
}

/// Several requests for each prompt, with the same arrival and hash ids and outputs of their own.
class SampledPrompts final : public Generator {
 public:
  SampledPrompts(const Traffic& traffic, Seconds from, std::uint64_t seed)
      : samples_(traffic.samples),
        prompts_({traffic.arrivals.rate / samples_, traffic.arrivals.cv}, traffic.demand, from,
                 {seed, "arrivals"}),
        inputs_(traffic.input, {seed, "input lengths"}),
        outputs_(traffic.output, {seed, "output lengths"}),
        limit_(traffic.output_limit()),
        names_(seed, "prompts") {}

 private:
  std::span<const Request> generate() override {
    batch_.clear();
    for (; !batch_.is_full(); sample_ = (sample_ + 1) % samples_) {
      if (sample_ == 0) {
        request_.arrival = prompts_.next();
        request_.input_tokens = inputs_.next();
        request_.block_tokens = block_for_prompt(request_.input_tokens);
        prompt_ = {names_(), answered_tokens(request_.input_tokens, 1, request_.block_tokens)};
        request_.branches = {&prompt_, 1};
      }
      request_.is_later_sample = sample_ > 0;
      request_.output_tokens = outputs_.next();
      limit_.apply_to(request_);
      batch_.add(request_);
    }
    return batch_.requests();
  }

  int samples_;
  ArrivalTimes prompts_;
  LengthSampler inputs_;
  LengthSampler outputs_;
  MaxTokens limit_;
  Random names_;
  int sample_ = 0;
  Request request_;
  Branch prompt_;
  Batch batch_;
};

}  // namespace

std::unique_ptr<Generator> sampled_prompts(const Traffic& traffic, Seconds from,
                                           std::uint64_t seed) {
  return std::make_unique<SampledPrompts>(traffic, from, seed);
}

}  // namespace epsim
