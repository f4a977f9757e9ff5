#include <catch2/catch.hpp>

#include "workload_support.hpp"

namespace epsim::testing {

TEST_CASE("a hundredth of deepseek-day has a hundredth of the published totals") {
  const Drained got(workload_of("{synthetic: deepseek-day, scale: 0.01}"));
  // 1.56M requests of CV 1 leave a standard error of 0.11% in a total.
  CHECK(got.input == Approx(6.08e9).epsilon(0.004));
  CHECK(got.stated_hits == Approx(3.42e9).epsilon(0.005));
  CHECK(got.output == Approx(1.68e9).epsilon(0.004));
  double kv = 0;
  std::uint32_t longest = 0;
  for (const Request& r : got.requests) {
    kv += r.output_tokens * (r.input_tokens + r.output_tokens / 2.0);
    longest = std::max(longest, r.input_tokens + r.output_tokens);
  }
  CHECK(kv / got.output == Approx(4989).epsilon(0.005));
  CHECK(longest <= 163'840);
  CHECK(got.workload.duration == day);
  CHECK(got.workload.starts_at == 12 * hour);
  CHECK(std::is_sorted(got.times.begin(), got.times.end()));
}

}  // namespace epsim::testing
