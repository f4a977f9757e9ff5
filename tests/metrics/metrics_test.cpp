#include <catch2/catch.hpp>
#include <cmath>

#include "metrics/bill.hpp"
#include "metrics/recorder.hpp"

namespace epsim {
namespace {

RequestRecord completed(std::uint64_t output, Seconds ttft, Seconds decode) {
  return {.tokens = {1000, 400, output},
          .ttft = ttft,
          .e2e = ttft + decode,
          .stages = {Seconds{}, ttft, {}, {}, {}, decode}};
}

GpuCount nodes_from(Seconds time, int prefill, int decode) {
  return {time, {8 * prefill, 8 * decode}};
}

}  // namespace

TEST_CASE("a histogram gives the quantiles of a uniform spread within its bucket width") {
  Histogram part;
  Histogram whole;
  for (int i = 1; i <= 10'000; ++i) {
    part.add(i * millisecond);
    if (i % 1000 == 0) part.move_into(whole);
  }
  CHECK(whole.mean().value == Approx(5.0005));
  CHECK(whole.quantile(0.5).value == Approx(5).epsilon(0.008));
  CHECK(whole.quantile(0.99).value == Approx(9.9).epsilon(0.008));
  CHECK(whole.quantile(1).value == 10);
  CHECK(std::isnan(part.quantile(0.5).value));
}

TEST_CASE("attainment counts arrivals and a one-token output has no TPOT") {
  Recorder recorder({}, Prices{}.of_model("deepseek-r1"), {"all"}, {});
  for (int request = 0; request < 5; ++request) recorder.arrived(0, 0);
  recorder.left(completed(101, second, 5 * second), {});   // 50 ms a token
  recorder.left(completed(101, second, 15 * second), {});  // 150 ms
  recorder.left(completed(1, second, {}), {});
  recorder.left(completed(1, 11 * second, {}), {});
  recorder.left({.outcome = Outcome::turned_away}, {});
  recorder.close_minute({});
  const Measurements measured = recorder.take();
  CHECK(measured.all.attainment() == 0.4);
  CHECK(measured.all.tpot.count() == 2);
  CHECK(measured.all.tpot.mean().value == Approx(0.1));
  CHECK(measured.all.output_speed() == Approx(200.0 / 20));
  CHECK(measured.misses.requests == PerStage<std::uint64_t>{0, 1, 0, 0, 0, 1});
  CHECK(measured.revenue.value == Approx((1600 * 0.14 + 2400 * 0.55 + 204 * 2.19) / 1e6));
}

TEST_CASE("the first tariff that applies sets the price") {
  const Prices prices{.input_miss = Dollars{1},
                      .output = Dollars{2},
                      .paid_share = 0.5,
                      .tariffs = {{.traffic_class = "batch", .output = Dollars{1}},
                                  {.from = 22 * hour, .until = 6 * hour, .discount = 0.75}}};
  const TokenCounts million{.output = 1'000'000};
  CHECK(prices.revenue(million, "chat", 12 * hour).value == Approx(1));
  CHECK(prices.revenue(million, "chat", day + 3 * hour).value == Approx(0.25));
  CHECK(prices.revenue(million, "batch", 3 * hour).value == Approx(0.5));
}

TEST_CASE("a rented fleet pays for its nodes and an owned one for its peak") {
  const std::vector<GpuCount> ledger = {nodes_from({}, 4, 18), nodes_from(30.5 * minute, 8, 18),
                                        nodes_from(3 * hour, 80, 18)};
  const auto pool = [](Role role, const char* gpu, double node_hour, Prices::Fleet fleet) {
    const Prices prices{.gpu_hour = Dollars{node_hour / 8}, .fleet = fleet};
    return PoolTerms{role, {Gpu{.name = gpu}, prices, {}}, *prices.gpu_hour, 8};
  };
  const auto pools = [&](Prices::Fleet fleet) {
    return std::vector{pool(Role::prefill, "a", 10, fleet), pool(Role::decode, "b", 16, fleet)};
  };
  std::vector<PoolTerms> terms = pools(Prices::Fleet::rented);
  const PoolSet both = PoolSet::first(2);
  std::vector<MinuteRow> minutes(130);
  const Bill rented = settle_bill(ledger, 2 * hour, terms, both, Overheads{{5}}, minutes);
  const double prefill_hours = (4 * 30.5 + 8 * 89.5) / 60;
  CHECK(rented.peak_nodes == 26);
  CHECK(rented.cost().value == Approx(prefill_hours * 10 + 36 * 16 + 2 * 5));
  CHECK(rented.released_node_time() / hour == Approx(4 * 30.5 / 60));
  CHECK(minutes[30].nodes[Role::prefill] == Approx(6));
  CHECK(minutes[120].cost.value == 0);

  terms = pools(Prices::Fleet::owned);
  const Bill owned = settle_bill(ledger, 2 * hour, terms, both, Overheads{}, minutes);
  CHECK(owned.cost().value == Approx(16 * 10 + 36 * 16));
  CHECK(settle_bill(ledger, 2 * hour, terms, PoolSet::of(1), {}, {}).cost().value ==
        Approx(36 * 16));

  const auto owned_cost = [&] {
    const std::vector<GpuCount> in_turn = {nodes_from({}, 4, 1), nodes_from(hour, 1, 4)};
    return settle_bill(in_turn, 2 * hour, terms, both, Overheads{}, {}).cost().value;
  };
  CHECK(owned_cost() == Approx(2 * (4 * 10 + 4 * 16)));
  terms[1] =
      pool(Role::decode, "a", 10, Prices::Fleet::owned);  // of one type, they share five nodes
  CHECK(owned_cost() == Approx(2 * 5 * 10));
  terms[0].type.inventory = terms[1].type.inventory = 7 * 8;
  CHECK(owned_cost() == Approx(2 * 7 * 10));
}

}  // namespace epsim
