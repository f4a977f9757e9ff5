#pragma once

#include "step/step_model.hpp"

namespace epsim {

/// The traffic that an instance's capacity is for.
struct DecodeDemand {
  StepLoad shape;             // gives the KV length and the unevenness of the ranks
  Seconds prefill_per_token;  // the instance's time on prompts, for each token that it decodes
  double reserved =
      0;  // the mean context for which a request holds memory, if outputs are reserved
};

/// What a request without `max_tokens` reserves. TensorRT-LLM lowers its limit on a context to what
/// its KV memory holds.
double longest_request(const InstanceDesign& design);

/// The largest batch from `least` to `most` that `fits`, to a twentieth of a request or token, or
/// else `least`.
template <class Fits>
double largest_fitting(double least, double most, const Fits& fits) {
  while (most - least > 0.05) {
    const double batch = (least + most) / 2;
    (fits(batch) ? least : most) = batch;
  }
  return least;
}

/// What an operator's profile of an instance gives: the output tokens per second at the largest
/// batch that keeps TPOT within `tpot` and fits in memory. It is 0 if even one request per rank is
/// too slow.
double decode_capacity(StepModel& model, const DecodeDemand& demand, Seconds tpot);
/// The same at one request per GPU, however slow.
double least_decode_capacity(StepModel& model, const DecodeDemand& demand);

}  // namespace epsim
