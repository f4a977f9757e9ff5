#include "hardware/platform_file.hpp"

#include <catch2/catch.hpp>

#include "support/platforms.hpp"
#include "support/support.hpp"

namespace epsim {

TEST_CASE("a generated platform carries its data sheets") {
  for (const std::string& name : builtin_names(gpu_folder)) {
    const PlatformFile file = generate_platform({{testing::builtin_gpu(name), 278}});
    CHECK(file.groups.at(0).gpu == testing::builtin_gpu(name));
    CHECK(file.nodes() == 278);
    CHECK(file.rail_stride == 288);
  }
}

TEST_CASE("odd platforms are refused with their line and the cause") {
  const auto [from, to, cause] = GENERATE(table<std::string, std::string, std::string>({
      {"</zone>", "</zon>", "not valid XML"},
      {"400Gbps", "0Gbps", "bw cannot be"},
      {"200GBps", "nanGBps", "cannot be"},
      {"1.4us", "-1us", "lat cannot be"},
      {"routing=\"None\"", "routing=\"Magic\"", "routing"},
      {"2;4,8;", "2;4,9;", "36 ports for 32 NICs"},
      {"1,4;1,1", "1,4000;1,1", "more links"},
      {"radical=\"0-31\"", "radical=\"0-2000000000\"", "radical"},
      {"radical=\"0-31\"", "radical=\"0-39\"", "cannot serve 5 nodes"},
      {"speed=\"1f\"", "bb_bw=\"1GBps\"", "not modelled"},
      {"id=\"sms\"", "id=\"smss\"", "did you mean 'sms'"},
  }));
  CHECK_THAT(testing::refusal([xml = testing::edited_platform(4, from, to)] {
               parse_platform(xml, "site.xml");
             }),
             Catch::Matches("site.xml:[0-9]+: .*") && Catch::Contains(cause));
}

}  // namespace epsim
