#include "engine/simgrid/platform.hpp"

#include <catch2/catch.hpp>

#include "engine/fast/port_clocks.hpp"
#include "support/platforms.hpp"
#include "support/support.hpp"

namespace epsim {
using testing::builtin_gpu;
using testing::edited_platform;

TEST_CASE("routes have the published bandwidths and latencies") {
  const Platform platform(generate_platform({{builtin_gpu("h800"), 4}}, 2));
  const InstanceFabric fabric = platform.fabric({8, 16});
  const auto bandwidth = [&](const Route& route, int hop) {
    return fabric.links[route.hops[hop]].bandwidth / gigabyte_per_s;
  };
  const Route& same_rail = fabric.rdma(3, 11);
  CHECK(same_rail.length == 2);
  CHECK(same_rail.latency / microsecond == Approx(2.8));
  CHECK(bandwidth(same_rail, 0) == 50);
  const Route& across = fabric.rdma(3, 12);
  CHECK(across.length == 4);
  CHECK(across.latency / microsecond == Approx(3.7));
  CHECK(bandwidth(across, 1) == 25);
  CHECK(bandwidth(fabric.nvlink(8, 9), 0) == 200);
  CHECK(fabric.rdma(3, 3).hops[0] == same_rail.hops[0]);
}

// An instance with a slow GPU is always read from SimGrid anew.
TEST_CASE("a remembered fabric is the one that SimGrid gives for that place") {
  Platform platform(generate_platform({{builtin_gpu("h800"), 6}, {builtin_gpu("h20"), 6}}, 2, 4));
  for (const int gpus : {1, 4, 8, 16, 24}) {
    for (int first = 0; first + gpus <= platform.gpus(); first += std::min(gpus, 8)) {
      if (first < 48 && first + gpus > 48) continue;
      const InstanceFabric remembered = platform.fabric({first, gpus});
      platform.set_gpu_speed(first, 0.5);
      InstanceFabric read = platform.fabric({first, gpus});
      platform.set_gpu_speed(first, 1);
      CHECK(std::exchange(read.gpu_speed[0], 1) == 0.5);
      CHECK(read == remembered);
    }
  }
}

TEST_CASE("GPUs share a NIC where a node has four") {
  const Platform platform(generate_platform({{builtin_gpu("h800"), 1}, {builtin_gpu("h20"), 2}}));
  const InstanceFabric fabric = platform.fabric({8, 16});
  CHECK(fabric.rdma(0, 8).hops[0] == fabric.rdma(1, 8).hops[0]);
  CHECK(fabric.rdma(1, 8).hops[0] != fabric.rdma(2, 8).hops[0]);
  CHECK(fabric.links[fabric.nvlink(0, 1).hops[0]].bandwidth == 450 * gigabyte_per_s);
}

TEST_CASE("transfers queue on a NIC at the bandwidth of the user's file") {
  Platform platform(parse_platform(edited_platform(3, "400Gbps", "200Gbps"), "site.xml"));
  PortClocks nics(platform);
  CHECK(nics.transfer(0, 9, gigabyte, {}).value == Approx(0.04 + 3.7e-6));
  CHECK(nics.transfer(0, 17, gigabyte, {}).value == Approx(0.08 + 3.7e-6));
  platform.set_nic_speed(platform.nic_of(18), 0.1);
  CHECK(nics.transfer(1, 18, gigabyte, second).value == Approx(1.4 + 3.7e-6));
}

TEST_CASE("a platform may have a byte-order mark and the units of a scenario") {
  const Platform platform(
      parse_platform("\uFEFF" + edited_platform(2, "400Gbps", "25 GB/s"), "site.xml"));
  CHECK(platform.nic_bandwidth_of(0) == 25 * gigabyte_per_s);
}

TEST_CASE("a platform that SimGrid would abort on is refused") {
  const auto load = [](const std::string& from, const std::string& to) {
    return testing::refusal(
        [&] { Platform(parse_platform(edited_platform(2, from, to), "site.xml")); });
  };
  CHECK_THAT(load("speed=\"1f\"", "speed=\"fast\""), Catch::StartsWith("site.xml"));
  CHECK_THAT(load("id=\"nics\"", "id=\"gpus-from-0\""), Catch::StartsWith("site.xml"));
  CHECK_THAT(load("version=\"4.1\"", "version=\"2\""), Catch::StartsWith("site.xml"));
}

}  // namespace epsim
