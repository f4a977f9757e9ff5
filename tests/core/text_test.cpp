#include "core/text.hpp"

#include <catch2/catch.hpp>

namespace epsim {

TEST_CASE("users' text stays text in a spreadsheet") {
  CHECK(csv_text("=SUM(A1)") == "'=SUM(A1)");
  CHECK(csv_text("a,\"b\"") == R"("a,""b""")");
  CHECK(csv_text("-1.5") == "-1.5");
}

TEST_CASE("the nearest name is suggested only when it is near") {
  CHECK(suggest("decdoe", {"prefill", "decode"}) == "did you mean 'decode'?");
  CHECK(suggest("banana", {"prefill", "decode"}) == "use one of: prefill, decode");
}

TEST_CASE("numbers are shown for readers") {
  CHECK(with_commas(-1234567.4) == "-1,234,567");
  CHECK(abbreviated(1.25e10) == "12.5B");
}

}  // namespace epsim
