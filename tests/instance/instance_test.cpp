#include "instance/instance.hpp"

#include <catch2/catch.hpp>

#include "instance/rig.hpp"

namespace epsim::testing {

TEST_CASE("the front end tokenises prompts one after another") {
  InstanceDesign design = Parts::node().design;
  Software& software = design.software;
  software.costs.front_end = {.latency = 8 * second, .request = second, .prompt_token = second / 4};
  Intake intake(design);
  const RequestState request{.input = 4};
  CHECK(intake.tokenise(request, 10 * second) == 20 * second);
  CHECK(intake.tokenise(request, 11 * second) == 22 * second);
  CHECK(intake.tokenise(request, 30 * second) == 40 * second);
}

TEST_CASE("a scheduler reads new requests only between some steps") {
  InstanceDesign design = Parts::node().design;
  Software& software = design.software;
  software.rules.overlaps_scheduling = true;
  software.rules.receive_interval = 3;
  Intake intake(design);
  const auto read_after = [&](double start, bool had_prompts) {
    intake.stepped(start * second, (start + 1) * second, had_prompts);
    return intake.read((start + 1) * second).value;
  };
  CHECK(intake.read(second) == second);
  CHECK(read_after(1, true) == 1);
  CHECK(read_after(2, false) < 0);
  CHECK(read_after(3, false) < 0);
  CHECK(read_after(4, false) == 4);
  intake.skipped(5);
  CHECK(read_after(10, false) == 10);
}

TEST_CASE("an abort wakes an instance that waits for memory") {
  Parts parts(Shape{});
  Agenda agenda(false);
  InstanceSite site;
  site.design = &parts.design;
  Instance instance(site, agenda, parts.requests, parts.rules);
  const RequestId too_long = parts.enter({{}, 2000, 1});
  const RequestId behind = parts.enter({{}, 50, 1});
  for (const RequestId id : {too_long, behind}) instance.enqueue(id, {}, {}, {});
  StepLoad load;
  std::vector<RequestId> preempted;
  REQUIRE_FALSE(instance.plan_step({}, load, preempted));
  REQUIRE(instance.waits_for_memory());
  instance.wakeup.by(instance.next_work());

  CHECK_FALSE(instance.abort(parts.enter({{}, 50, 1})));
  CHECK(agenda.next_time() == Seconds::infinite());
  CHECK(instance.abort(too_long));
  CHECK(agenda.next_time() == Seconds{});
  CHECK(instance.plan_step({}, load, preempted));
  CHECK(load.peak.prefill.tokens == 50);
}

}  // namespace epsim::testing
