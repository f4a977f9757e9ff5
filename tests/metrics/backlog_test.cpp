#include "metrics/backlog.hpp"

#include <catch2/catch.hpp>
#include <cmath>
#include <functional>

#include "core/random.hpp"

namespace epsim::testing {
namespace {

/// A single queue with a fixed rate of service, under Poisson arrivals at `rate(seconds)`.
std::optional<Overload> queue_under(const std::function<double(double)>& rate, double service,
                                    Seconds length, int seed = 1, double limit = 1e18) {
  Random random(seed, "arrivals");
  BacklogWatch watch;
  double waiting = 0;
  for (double time = 0; time < length.value;) {
    if (watch.is_due()) watch.note({time}, static_cast<std::uint64_t>(waiting), false);
    const double gap = -std::log1p(-random.uniform()) / rate(time);
    waiting = std::max(0.0, std::min(waiting + 1, limit) - service * gap);
    time += gap;
  }
  return watch.overload({}, limit < 1e18);
}

auto steady(double rate) {
  return [=](double /*time*/) { return rate; };
}

}  // namespace

TEST_CASE("a backlog grows at the excess of the arrivals over the service") {
  const auto [service, length] = GENERATE(std::pair{10.0, 10 * minute}, std::pair{300.0, hour});
  const std::optional<Overload> overload = queue_under(steady(1.5 * service), service, length);
  REQUIRE(overload);
  CHECK(overload->growth_per_s == Approx(0.5 * service).epsilon(0.15));
  CHECK(overload->unserved_share == Approx(1.0 / 3).epsilon(0.15));
  CHECK(overload->waiting == Approx(0.5 * service * length.value).epsilon(0.1));
}

TEST_CASE("a tenth too much traffic is an overload and a twentieth too little is none") {
  const int seed = GENERATE(range(1, 21));
  CHECK(queue_under(steady(11), 10, 10 * minute, seed));
  CHECK_FALSE(queue_under(steady(9.5), 10, 10 * minute, seed));
}

TEST_CASE("an overload that begins late in a long run is found") {
  const auto rate = [](double time) { return time < 23.5 * 3600 ? 1.0 : 4.0; };
  CHECK(queue_under(rate, 2, day));
}

TEST_CASE("a mean rate over the service is an overload though the queue ends level") {
  CHECK(queue_under([](double time) { return time < 240 ? 30.0 : 9.0; }, 10, 10 * minute));
  // This one's mean is 8.6 a second.
  CHECK_FALSE(queue_under([](double time) { return time < 300   ? 1.0
                                                   : time < 360 ? 45.0
                                                                : 9.0; },
                          10, 10 * minute));
}

TEST_CASE("a burst and a queue at its limit are no overload") {
  const double burst_at = GENERATE(10, 300, 500, 590);
  const auto rate = [=](double time) {
    return time > burst_at && time < burst_at + 5 ? 500.0 : 5.0;
  };
  CHECK_FALSE(queue_under(rate, 10, 10 * minute));
  CHECK_FALSE(queue_under(steady(20), 10, 10 * minute, 1, 500));
}

}  // namespace epsim::testing
