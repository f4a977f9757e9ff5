#include "core/quantities.hpp"

#include <rapidcheck.h>

#include <catch2/catch.hpp>

namespace epsim {

TEST_CASE("quantities are read with their units") {
  CHECK(parse_quantity<Seconds>("60ms")->value == Approx(0.06));
  CHECK(parse_quantity<Seconds>("1h 30min")->value == 5400);
  CHECK(parse_quantity<Seconds>("10 S")->value == 10);
  CHECK(parse_quantity<Bytes>("80GiB")->value == 85'899'345'920);
  CHECK(parse_quantity<Bandwidth>("400Gbps")->value == 50e9);
  CHECK(parse_quantity<Bandwidth>("400 GB/s")->value == 400e9);
  CHECK(parse_quantity<Seconds>("0")->value == 0);
}

TEST_CASE("a missing or foreign unit is not guessed") {
  for (const char* text : {"10", "10GB", "s", "", "nans", "infs", "1e999s", "5m", "1h30"}) {
    CAPTURE(text);
    CHECK_FALSE(parse_quantity<Seconds>(text));
  }
  CHECK_FALSE(parse_quantity<Bandwidth>("400gbps"));
}

TEST_CASE("a quantity's exact text reads back to the same bits") {
  CHECK(exact_text(90 * minute) == "90min");
  CHECK(rc::check([](std::uint32_t count, std::uint8_t divisor) {
    const Seconds time{count / (divisor + 1.0)};
    RC_ASSERT(parse_quantity<Seconds>(exact_text(time))->value == time.value);
  }));
}

TEST_CASE("a clock time is its first occurrence after the start") {
  CHECK(parse_moment("14:00")->offset(12 * hour) == 2 * hour);
  CHECK(parse_moment("3:30")->offset(12 * hour) == 15.5 * hour);
  CHECK(parse_moment("+121min")->offset(12 * hour) == 121 * minute);
  CHECK_FALSE(parse_moment("25:00"));
  CHECK_FALSE(parse_moment("12:60"));
}

}  // namespace epsim
