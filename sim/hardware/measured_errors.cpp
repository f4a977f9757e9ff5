#include "hardware/measured_errors.hpp"

#include "config/values.hpp"

namespace epsim {
namespace {

Value<ErrorRange> error_range_value() {
  const auto factors = values::list_of(values::number(1e-6, 1e6));
  return {[=](const Node& node, const std::string& key, ErrorRange& range) {
            std::vector<double> ends;
            factors.read(node, key, ends);
            if (ends.size() != 2 || ends[0] > ends[1]) {
              throw InputError(node.where, key + " must be two factors, the lower one first",
                               "write, for example, [0.9, 1.15]");
            }
            range = {ends[0], ends[1]};
          },
          [=](const ErrorRange& range) {
            return factors.show({range.low, range.high});
          },
          [=](const ErrorRange& /*range*/) { return factors.describe({}); }};
}

}  // namespace

void declare(Settings& settings, KindErrors& errors) {
  const auto error = values::number(0, 1e6);
  settings.require("runs", errors.runs, values::integer(1, 100'000'000), "How many there were.");
  settings.require("tpot_range", errors.tpot_range, error_range_value(),
                   "Between these, measured over simulated TPOT fell in 80% of them.");
  settings.require("ttft_range", errors.ttft_range, error_range_value(), "The same for TTFT.");
  settings.require("tpot_error", errors.tpot_error, error, "The median relative error of TPOT.");
  settings.require("ttft_error", errors.ttft_error, error, "The same for TTFT.");
}

void declare(Settings& settings, MeasuredErrors& errors) {
  settings.add("had", errors.had, values::list_of(values::text()),
               "The models, GPUs, formats and features that some of the runs had.");
  for (std::size_t kind = 0; kind < run_kind_names.size(); ++kind) {
    settings.add(run_kind_names[kind], errors.kinds[kind],
                 values::or_word("none", values::record<KindErrors>()),
                 "The errors on runs of this kind.");
  }
}

}  // namespace epsim
