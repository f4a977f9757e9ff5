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

TEST_CASE("the shipped platform files are what the generator writes") {
  const auto [name, gpu, nodes] =
      GENERATE(table<std::string, std::string, int>({{"h800-node", "h800", 1},
                                                     {"deepseek-278-nodes", "h800", 278},
                                                     {"nvl72-rack", "gb200", 18}}));
  INFO("epsim platform --gpu " << gpu << " --nodes " << nodes << " writes it again");
  CHECK(read_file(testing::source_path("platforms/clusters/" + name + ".xml")) ==
        generate_platform({{testing::builtin_gpu(gpu), nodes}}).xml);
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
      {"<prop id=\"sms\"", "<prop id=\"nic_bandwidth\" value=\"1TB/s\"/><prop id=\"sms\"",
       "the tree is slower"},
      {"id=\"sms\"", "id=\"smss\"", "did you mean 'sms'"},
  }));
  CHECK_THAT(testing::refusal([xml = testing::edited_platform(4, from, to)] {
               parse_platform(xml, "site.xml");
             }),
             Catch::Matches("site.xml:[0-9]+: .*") && Catch::Contains(cause));
}

TEST_CASE("a platform takes SimGrid's units") {
  const auto edited = [](const std::string& from, const std::string& to) {
    return parse_platform(testing::edited_platform(4, from, to), "site.xml");
  };
  const auto [spelling, bytes_per_second] =
      GENERATE(table<std::string, double>({{"50000000kBps", 50e9},
                                           {"400Gibps", 400 * 0x1p30 / 8},
                                           {"51200MiBps", 51200 * 0x1p20},
                                           {"4e11bps", 4e11 / 8},
                                           {"5e10", 5e10}}));
  CHECK(edited("400Gbps", spelling).groups[0].gpu.nic_bandwidth.value == bytes_per_second);
  CHECK(edited("200GBps", spelling).groups[0].gpu.port_bandwidth().value == bytes_per_second);
  CHECK_THAT(edited("1.4us", "1e12ps").xml, Catch::Contains("lat=\"1s\""));
  CHECK_THAT(edited("1.4us", "0.25").xml, Catch::Contains("lat=\"0.25s\""));
  CHECK(edited("0.45us", "450000ps").spine_latency.value == Approx(0.45e-6));
}

TEST_CASE("a foreign platform is told what is needed and how to make it") {
  CHECK_THAT(testing::refusal([] {
               parse_platform(R"(<?xml version="1.0"?>
<platform version="4.1"><zone id="lab" routing="Full"><host id="a" speed="1Gf"/></zone></platform>)",
                              "lab.xml");
             }),
             Catch::StartsWith("lab.xml:2: this platform describes no GPUs") &&
                 Catch::Contains("FAT_TREE") && Catch::Contains("epsim platform --gpu"));
}

}  // namespace epsim
