// The clock and the ways in and out, on steps of one second and with no operator or platform.

#include <catch2/catch.hpp>

#include "instance/rig.hpp"
#include "router/simulation.hpp"

namespace epsim::testing {
namespace {

class StepsOfASecond final : public Backend {
  Seconds step(EngineClient& /*instance*/, const StepLoad& /*load*/, Seconds start) override {
    return start + second;
  }
  void pass(EngineClient& /*instance*/, const StepLoad& /*load*/, Seconds /*start*/,
            const Passage* /*ahead*/, Passage& /*passage*/) override {
    FAIL("it has no pipeline");
  }
  Seconds transfer(KvPlace /*from*/, KvPlace /*to*/, Bytes /*bytes*/, Seconds start,
                   EngineClient& /*receiver*/, std::uint32_t /*ticket*/) override {
    return start + second / 2;
  }
};

/// One instance in each of a colocated pool, or a prefill and a decode pool. A rank computes 100
/// tokens in a step and holds 1,000.
class Served final : Observer {
 public:
  explicit Served(const std::vector<Role>& roles)
      : routes_(routes_of(roles)),
        simulation(pools_of(roles), routes_, {.levels = {0}}, arrivals_, recorder_, backend_,
                   {this}) {
    for (const PoolId pool : routes_.all()) {
      Instance& instance =
          simulation.add_instance({roles[pool], 0, {0, 8}, &parts_.design, nullptr, pool});
      simulation.bring_up(instance);
      simulation.set_feeding(instance, true);
      instances.push_back(&instance);
    }
    simulation.advance_to({});  // at which the workload has ended
  }

  RequestId submit(std::uint32_t input, std::uint32_t output) {
    return simulation.submit({{}, input, output});
  }

 private:
  bool wants_requests() const override { return true; }
  void on_request(std::uint64_t /*number*/, const RequestRecord& request) override {
    left.push_back(request);
  }

  Routes routes_of(const std::vector<Role>& roles) const {
    std::vector<Routes::Entry> entries;
    entries.reserve(roles.size());
    for (const Role role : roles) entries.push_back({role_name(role), role, 0, {}, PoolSet::of(1)});
    return {entries, {"model"}, {0}, workload_};
  }

  std::vector<Pool> pools_of(const std::vector<Role>& roles) {
    parts_.design.software.costs.handoff = {};
    parts_.design.software.rules.overlaps_scheduling = false;
    std::vector<Pool> pools;
    for (const Role role : roles) {
      Pool& pool = pools.emplace_back(
          Pool{static_cast<PoolId>(pools.size()), role, &parts_.design, parts_.rules});
      pool.rules.pool = pool.id;
      pool.rules.store = nullptr;
    }
    return pools;
  }

  Parts parts_{Shape{}};
  Workload workload_{.source = std::make_unique<NoTraffic>()};
  Arrivals arrivals_{workload_};
  Recorder recorder_{{}, {}, workload_.classes, {}};
  StepsOfASecond backend_;
  Routes routes_;

 public:
  std::vector<RequestRecord> left;
  std::vector<Instance*> instances;
  Simulation simulation;
};

}  // namespace

TEST_CASE("a submitted request is served as time is let pass") {
  Served fleet({Role::colocated});
  CHECK(fleet.simulation.advance_to(10 * second) == 10 * second);
  fleet.submit(250, 4);  // three steps for its prompt, and three for its later tokens
  fleet.simulation.advance_to(15.5 * second);
  CHECK(fleet.left.empty());
  fleet.simulation.advance_to(minute);
  REQUIRE(fleet.left.size() == 1);
  CHECK(fleet.left[0].arrival == 10 * second);
  CHECK(fleet.left[0].ttft == 3 * second);
  CHECK(fleet.left[0].e2e == 6 * second);
}

TEST_CASE("a request is handed from one pool to the next") {
  Served fleet({Role::prefill, Role::decode});
  fleet.submit(100, 3);
  fleet.simulation.advance_to(minute);
  REQUIRE(fleet.left.size() == 1);
  CHECK((fleet.left[0].pool == 0 && fleet.left[0].decode_pool == 1));
  CHECK(fleet.left[0].stage(RequestStage::transfer) == second / 2);
  CHECK(fleet.left[0].e2e == 3.5 * second);
}

TEST_CASE("a cancelled request frees its memory wherever it is") {
  const std::vector<Role> roles =
      GENERATE(std::vector{Role::colocated}, std::vector{Role::prefill, Role::decode});
  // In its prompt, on its way to decode, and decoding.
  const Seconds when = GENERATE(0.5, 3.2, 20.5) * second;
  CAPTURE(roles.size(), when.value);
  Served fleet(roles);
  const RequestId id = fleet.submit(300, 500);
  fleet.simulation.advance_to(when);
  fleet.simulation.cancel(id);
  fleet.simulation.advance_to(when + 1.1 * second);
  REQUIRE(fleet.left.size() == 1);
  CHECK(fleet.left[0].outcome == Outcome::timed_out);
  for (const Instance* instance : fleet.instances) CHECK(instance->kv_tokens() == 0);

  CHECK(fleet.submit(10, 2) == id);  // which is no longer cancelled
  fleet.simulation.advance_to(minute);
  CHECK(fleet.left.back().outcome == Outcome::completed);
  CHECK_NOTHROW(fleet.simulation.finish());
}

TEST_CASE("every request leaves once by the finish") {
  Served fleet({Role::prefill, Role::decode});
  fleet.submit(2000, 2);
  for (int request = 0; request < 5; ++request) fleet.submit(400, 300);
  fleet.simulation.advance_to(minute);
  fleet.simulation.finish();
  CHECK(fleet.simulation.in_flight() == 0);
  CHECK(std::ranges::count(fleet.left, Outcome::too_long, &RequestRecord::outcome) == 1);
  CHECK(std::ranges::count(fleet.left, Outcome::unfinished, &RequestRecord::outcome) == 5);
}

}  // namespace epsim::testing
