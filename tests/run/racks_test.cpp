// NVLink domains that span nodes, and pools on different hardware.

#include <set>

#include "config/yaml.hpp"
#include "fleet/gpu_allocator.hpp"
#include "run/small_fleet.hpp"
#include "scenario/deployment.hpp"
#include "support/platforms.hpp"

namespace epsim::testing {
namespace {

Deployment on_racks(const std::string& pools) {
  return Deployment(read_scenario(
      parse_yaml("workload: {synthetic: chat}\nplatform: gb200\n" + pools, "racks.yaml")));
}

/// The first GPU of each instance that a pool has room for.
std::vector<int> starts(const Deployment& fleet, PoolId pool, const std::vector<int>& others) {
  const GpuAllocator sites(fleet.platform.groups, fleet.designs, {});
  std::vector<int> firsts(sites.room(pool, others));
  for (int slot = 0; int& first : firsts) first = sites.gpus_of(pool, slot++).first;
  return firsts;
}

Json rack_step(const std::string& phase, const std::string& pools) {
  const TempDir dir;
  return epsim_json({"step",
                     dir.write("s.yaml", "platform: gb200\nexperts: {load: uniform}\n" + pools),
                     "--phase", phase, "--batch", phase == "prefill" ? "2048" : "128", "--context",
                     "2048", "--engine", "messages", "--flows", "bundled", "--layers", "2"});
}

/// Of one prompt of 8,000 tokens, whose KV is 576 BF16 numbers in each of 4 layers.
void check_transfer(std::vector<std::string> overrides, double gigabytes_per_s) {
  const TempDir dir;
  overrides.push_back(
      "workload.trace=" +
      dir.write("one.csv", "arrival_s,input_tokens,output_tokens\n0,8000,2\n").string());
  for (const char* engine : {"fast", "messages"}) {
    CAPTURE(engine);
    const double time = run_small(overrides, false, engine).requests()["transfer_ms"].at(0);
    CHECK(time == Approx(8000 * 4 * 1152 / gigabytes_per_s / 1e6).margin(0.005));
  }
}

}  // namespace

TEST_CASE("instances pass over the end of a rack and pools share the middle one") {
  const Deployment fleet = on_racks("prefill: {ep: 32, units: 3}\ndecode: {ep: 18, units: 6}");
  CHECK(fleet.platform.nodes() == 3 * 18);
  CHECK(starts(fleet, 0, {0, 6}) == std::vector{0, 32, 72});
  CHECK(starts(fleet, 1, {3, 0}) == std::vector{198, 180, 162, 144, 126, 108});
}

TEST_CASE("an instance wider than a rack has as many GPUs in each") {
  const Deployment fleet = on_racks("prefill: {ep: 8}\ndecode: {ep: 128}");
  const InstanceGpus gpus = GpuAllocator(fleet.platform.groups, fleet.designs, {}).gpus_of(1, 0);
  CHECK(std::vector{gpus[0], gpus[63], gpus[64], gpus[127]} == std::vector{72, 135, 144, 207});
  CHECK(gpus.overlaps({144, 4}));
  CHECK_FALSE(gpus.overlaps({136, 8}));
}

TEST_CASE("what racks cannot hold is refused") {
  const auto why = [](const std::string& pools) { return refusal([&] { on_racks(pools); }); };
  CHECK_THAT(why("decode: {ep: 73}"), Catch::Contains("spread evenly over racks of 72"));
  CHECK_THAT(why("decode: {ep: 120, attention_tp: 8}"), Catch::Contains("domains of 60"));
  const TempDir dir;
  const Path site = dir.write("site.xml", generate_platform({{builtin_gpu("gb200"), 36}}).xml);
  const std::string three =
      "workload: {synthetic: chat}\nprefill: {ep: 40, units: 2}\ndecode: {ep: 40}\nplatform: ";
  CHECK_THAT(refusal([&] { Deployment(read_scenario(parse_yaml(three + site.string(), "s"))); }),
             Catch::Contains("without splitting an instance between racks"));
  CHECK_THAT(refusal([&] {
               load_gpu(dir.write("g.yaml",
                                  "{name: g, sms: 1, fp8: 1TFLOPS, bf16: 1TFLOPS, memory: 1GB, "
                                  "memory_bandwidth: 1GB/s, nvlink_bandwidth: 1GB/s, "
                                  "nvlink_domain: 12}"));
             }),
             Catch::Contains("multiple of gpus_per_node"));
}

TEST_CASE("collectives within a rack use only NVLink on both engines") {
  for (const auto& [phase, pools] : {std::pair{"prefill", "prefill: {ep: 72}"},
                                     {"decode", "decode: {ep: 18}"},
                                     {"decode", "colocated: {gpus: 16}"}}) {
    CAPTURE(pools);
    const Json step = rack_step(phase, pools);
    CHECK(step["fast_step_ms"].get<double>() ==
          Approx(step["step_ms"].get<double>()).epsilon(0.03));
    CHECK_THAT(step["busiest_links"].dump(), Catch::Contains("NVLink") && !Catch::Contains("NIC"));
  }
}

TEST_CASE("between two racks half of decode's copies cross the NICs") {
  const Json step = rack_step("decode", "decode: {ep: 128}");
  CHECK(step["fast_step_ms"].get<double>() == Approx(step["step_ms"].get<double>()).epsilon(0.03));
  const Json& busiest = step["busiest_links"][0];
  CHECK_THAT(busiest["link"].get<std::string>(), Catch::StartsWith("NIC"));
  // 58 layers of 128 tokens with 8 copies, out in FP8 with scales and a header, and back in BF16.
  CHECK(busiest["carried_gb"].get<double>() == Approx(58.0 * 128 * 8 / 2 * (7408 + 14336) / 1e9));
}

TEST_CASE("KV moves by NVLink within a rack and by NIC between racks") {
  check_transfer({"platform=gb200", "prefill.ep=8", "decode.ep=32"}, 900);
  check_transfer({"platform=gb200", "prefill.ep=8", "prefill.units=9", "decode.ep=32"}, 50);
}

TEST_CASE("KV between pools with different NICs moves at the slower one's rate") {
  check_transfer({"prefill.gpu=gb300", "decode.gpu=h800"}, 50);
  check_transfer({"prefill.gpu=h800", "decode.gpu=gb300"}, 50);
  check_transfer({"platform=gb300", "prefill.units=9"}, 100);
}

TEST_CASE("each pool keeps its own NICs in a shared tree and after a repair") {
  Platform platform(parse_platform(
      generate_platform({{builtin_gpu("h800"), 2}, {builtin_gpu("gb300"), 36}}).xml, "site.xml"));
  platform.set_nic_speed(platform.nic_of(0), 0.5);
  platform.set_nic_speed(platform.nic_of(0), 1);
  const auto nic_rates = [&](InstanceGpus gpus) {
    std::set<double> rates;
    for (const FabricLink& link : platform.fabric(gpus).links) {
      if (link.kind == FabricLink::Kind::nic) rates.insert(link.bandwidth / gigabyte_per_s);
    }
    return rates;
  };
  CHECK(nic_rates({0, 16}) == std::set{50.0});
  CHECK(nic_rates({16, 144, 72}) == std::set{100.0});
  CHECK(platform.share_nvlink(16, 87));
  CHECK_FALSE(platform.share_nvlink(87, 88));
  CHECK_FALSE(platform.share_nvlink(15, 16));
}

TEST_CASE("a lost node takes every instance that has a GPU in it") {
  // The second node holds GPUs 4 and 5 of the first instance, and two of the second.
  const SmallRun run =
      run_small({traffic(1, "1000", "10"), "platform=gb200", "prefill.ep=6", "prefill.units=3",
                 "failures.events=[{kind: node_loss, pool: prefill, node: 1, at: +10s}]"});
  CHECK(run["incidents.unit_losses"] == 2);
  CHECK(run["gpus.peak"] == 3 * 6 + 8);
}

}  // namespace epsim::testing
