// The examples are those of Kubernetes's page "Horizontal Pod Autoscaling".

#include "policy/hpa.hpp"

#include <catch2/catch.hpp>

namespace epsim {
namespace {

HpaSettings hpa_on_waiting(double target, std::optional<HpaBehavior> behavior = {}) {
  return {.targets = {{target}}, .behavior = std::move(behavior)};
}

/// The size after each minute, with the same total all the time.
std::vector<int> hpa_sizes(const HpaSettings& settings, int units, double total, int minutes) {
  Hpa hpa(settings, 1, 1000);
  std::vector<int> sizes;
  for (int sync = 0; sync < 4 * minutes; ++sync) {
    units = hpa.decide({sync * settings.sync_period, units, units, {total}});
    if (sync % 4 == 3) sizes.push_back(units);
  }
  return sizes;
}

HpaBehavior shrinking_by(std::vector<HpaLimit> limits, HpaRules::Select select = {}) {
  return {.down = {{}, std::move(limits), select}};
}

}  // namespace

TEST_CASE("an HPA doubles at twice its target and halves at half of it and tolerates a tenth") {
  const HpaSettings settings = hpa_on_waiting(0.1, shrinking_by({{.percent = 100}}));
  for (const auto& [each, units] :
       {std::pair{0.2, 20}, {0.05, 5}, {0.11, 10}, {0.091, 10}, {0.112, 12}})
    CHECK(Hpa(settings, 1, 100).decide({{}, 10, 10, {10 * each}}) == units);
}

TEST_CASE("an HPA takes the largest of its metrics and keeps to its limits") {
  const HpaSettings settings{.targets = {{5, std::nullopt, 0.5}}};
  CHECK(Hpa(settings, 1, 100).decide({{}, 4, 4, {25, 0, 3.5}}) == 7);
  Hpa capped(settings, 1, 6);
  CHECK(capped.decide({{}, 4, 4, {25, 0, 3.5}}) == 6);
  CHECK(capped.was_capped());
}

TEST_CASE("pods without metrics damp an HPA unless its metric is external") {
  HpaSettings settings = hpa_on_waiting(10, shrinking_by({{.percent = 100}}));
  // Over the target, the six that are starting count as idle, which reverses the direction.
  CHECK(Hpa(settings, 1, 100).decide({{}, 10, 4, {60}}) == 10);
  // Under it, they count as on target: (10 + 6 x 10) / 10.
  CHECK(Hpa(settings, 1, 100).decide({{}, 10, 4, {10}}) == 7);
  settings.is_external = true;
  CHECK(Hpa(settings, 1, 100).decide({{}, 10, 4, {60}}) == 6);
}

TEST_CASE("an HPA shrinks only after its window of five minutes") {
  const std::optional<HpaBehavior> behavior =
      GENERATE(std::optional<HpaBehavior>{}, std::optional(HpaBehavior{}));
  CHECK(hpa_sizes(hpa_on_waiting(1, behavior), 10, 2, 6) == std::vector{10, 10, 10, 10, 10, 2});
}

TEST_CASE("an HPA goes from 80 to 72 and 64 and below 40 by four a minute") {
  const HpaBehavior behavior =
      shrinking_by({{.pods = 4, .period = minute}, {.percent = 10, .period = minute}});
  CHECK(hpa_sizes(hpa_on_waiting(1, behavior), 80, 10, 9) ==
        std::vector{72, 64, 57, 51, 45, 40, 36, 32, 28});
}

TEST_CASE("an HPA's selectPolicy takes the smaller change or none") {
  const std::vector<HpaLimit> limits = {{.percent = 10, .period = minute},
                                        {.pods = 5, .period = minute}};
  CHECK(hpa_sizes(hpa_on_waiting(1, shrinking_by(limits, HpaRules::Select::min)), 80, 10, 2) ==
        std::vector{75, 70});
  CHECK(hpa_sizes(hpa_on_waiting(1, shrinking_by(limits, HpaRules::Select::disabled)), 80, 10, 2) ==
        std::vector{80, 80});
}

TEST_CASE("an HPA grows by four pods or doubles at each reading") {
  // 1, 5, 10, 20, 40; and without a behavior 1, 4, 8, 16, 32.
  CHECK(hpa_sizes(hpa_on_waiting(1, HpaBehavior{}), 1, 500, 1) == std::vector{40});
  CHECK(hpa_sizes(hpa_on_waiting(1), 1, 500, 1) == std::vector{32});
}

}  // namespace epsim
