#include "cache/kv_store.hpp"

#include <catch2/catch.hpp>

#include "config/yaml.hpp"
#include "support/support.hpp"
#include "workload/workload.hpp"

namespace epsim {
namespace {

/// With 1 MB a token, 1,000 tokens take 1 s through a node and 0.1 s from host memory.
CacheSettings round_settings() {
  return {.host = {.capacity = 10 * gigabyte, .bandwidth = 10 * gigabyte_per_s},
          .disk = {.capacity = 1000 * terabyte,
                   .node_bandwidth = gigabyte_per_s,
                   .bandwidth = 100 * gigabyte_per_s,
                   .latency = {}}};
}

Request stating(std::uint32_t hit) { return {.input_tokens = hit + 1, .stated_hit_tokens = hit}; }

/// A prompt of 500 tokens more than `path` names.
Request with_blocks(const std::vector<Branch>& path) {
  return {.input_tokens = path.back().end + 500, .block_tokens = 1000, .branches = path};
}

/// One unit that computes every prompt the moment it is loaded.
CacheHits mooncake_hits(const CacheSettings& settings, const std::string& keys = "") {
  const std::string path = testing::public_data("traces/mooncake_conversation.jsonl");
  const Workload workload = open_workload(
      read_settings<WorkloadSettings>(parse_yaml("{trace: " + path + ", " + keys + "}", "s.yaml")),
      1, {});
  KvStore store(settings, Bytes{70'272});
  const int unit = store.open_instance(4);
  for (auto batch = workload.source->next_batch(); !batch.empty();
       batch = workload.source->next_batch()) {
    for (const Request& request : batch) {
      const CacheLoad found = store.load(unit, request, request.arrival);
      store.store(unit, request, found.tokens(), found.matched, request.arrival);
    }
  }
  return store.hits();
}

}  // namespace

TEST_CASE("stated hits come from disk and queue for the unit's links") {
  KvStore store(round_settings(), megabyte);
  const int unit = store.open_instance(2);
  CHECK(store.load(unit, stating(1000), second).ready.value == Approx(2));  // through one node
  CHECK(store.load(unit, stating(1000), second).ready.value == Approx(2));  // and the other
  CHECK(store.load(unit, stating(1000), second).ready.value == Approx(2.5));
  CHECK(store.load(unit, stating(0), second).ready == second);
  CHECK(store.totals().read == 3 * gigabyte);
  CHECK(store.hits().ideal_tokens == 3000);
}

TEST_CASE("loads of a unit are ready in order") {
  KvStore store(round_settings(), megabyte);
  const int unit = store.open_instance(8);
  const Seconds first = store.load(unit, stating(5000), {}).ready;
  CHECK(store.load(unit, stating(1), {}).ready == first);
}

TEST_CASE("units share the store's bandwidth and reads go before writes") {
  CacheSettings settings = round_settings();
  settings.disk.bandwidth = 0.5 * gigabyte_per_s;
  KvStore store(settings, megabyte);
  const int a = store.open_instance(1);
  const int b = store.open_instance(1);
  store.store_unindexed(a, 5000, {});
  CHECK(store.load(a, stating(1000), {}).ready.value == Approx(2));
  CHECK(store.load(b, stating(1000), {}).ready.value == Approx(4));
  store.store_unindexed(b, 1, {});
  CHECK(store.totals().write_backlog.value == Approx(14));
}

TEST_CASE("queued writes are no extra capacity") {
  const Bandwidth link = GENERATE(1, 100) * gigabyte_per_s;
  CacheSettings settings = round_settings();
  settings.host.capacity = {};
  settings.disk.capacity = 2 * gigabyte;
  settings.disk.node_bandwidth = link;
  KvStore store(settings, megabyte);
  const int unit = store.open_instance(1);
  const std::vector<Branch> earlier = {{1, 2000}};
  const std::vector<Branch> later = {{3, 2000}};
  store.store(unit, with_blocks(earlier), 0, 0, {});
  store.store(unit, with_blocks(later), 0, 0, {});
  // On the slow link the earlier prompt is written at 2.5 s and the later one at 5 s.
  CHECK(store.load(unit, with_blocks(earlier), 3 * second).tokens() == 0);
  CHECK(store.load(unit, with_blocks(later), 6 * second).tokens() == 2000);
}

TEST_CASE("a second load finds no more than the first and nothing of a lost host tier") {
  CacheSettings settings = round_settings();
  settings.disk.capacity = {};
  KvStore store(settings, megabyte);
  const int a = store.open_instance(1);
  const int b = store.open_instance(1);
  const std::vector<Branch> ids = {{1, 2000}};
  store.store(a, with_blocks(ids), 0, 0, {});
  CHECK(store.load_again(a, with_blocks(ids), 1000, {}).ready.value == Approx(0.1));
  CHECK(store.load_again(b, with_blocks(ids), 1000, {}).tokens() == 0);
  CHECK(store.hits().host_tokens == 0);
}

TEST_CASE("blocks exist only once computed and reach other units once written") {
  KvStore store(round_settings(), megabyte);
  const int a = store.open_instance(1);
  const int b = store.open_instance(1);
  const std::vector<Branch> ids = {{1, 2000}};
  const Request request = with_blocks(ids);
  CHECK(store.load(a, request, {}).tokens() == 0);
  CHECK(store.load(a, request, {}).tokens() == 0);
  store.store(a, request, 0, 0, second);
  CHECK(store.host_of(a)->match(request.prompt()) == 2000);
  CHECK(store.host_of(b)->match(request.prompt()) == 0);
  const CacheLoad near = store.load(a, request, second);
  CHECK(near.host_tokens == 2000);
  CHECK(near.ready.value == Approx(1.2));
  CHECK(store.load(b, request, 3.4 * second).tokens() == 0);
  const CacheLoad far = store.load(b, request, 3.6 * second);
  CHECK(far.disk_tokens == 2000);
  CHECK(far.ready.value == Approx(5.6));
  const CacheHits totals = store.hits();
  CHECK(totals.ideal_tokens == 8000);
  CHECK(totals.host_tokens == 2000);
  CHECK(store.totals().written == 2.5 * gigabyte);
}

TEST_CASE("a prefix continues on disk where host memory ends and outlives its unit") {
  CacheSettings settings = round_settings();
  settings.host.capacity = gigabyte;
  KvStore store(settings, megabyte);
  int unit = store.open_instance(2);
  const std::vector<Branch> ids = {{1, 3000}};
  Request request = with_blocks(ids);
  store.store(unit, request, 0, 0, {});
  const CacheLoad split = store.load(unit, request, minute);
  CHECK(split.host_tokens == 2000);
  CHECK(split.disk_tokens == 1000);
  store.close_instance(unit);
  unit = store.open_instance(2);
  CHECK(store.load(unit, request, minute).disk_tokens == 3000);
  request.input_tokens = 3000;  // wholly cached, yet its last token must be computed
  CHECK(store.load(unit, request, minute).tokens() == 2999);
}

TEST_CASE("a prefix from before the run is on disk") {
  KvStore store(round_settings(), megabyte);
  const std::vector<Branch> ids = {{1, 3000}};
  Request request = with_blocks(ids);
  request.stated_hit_tokens = 2000;
  CHECK(store.load(store.open_instance(1), request, {}).disk_tokens == 2000);
  CHECK(store.hits().ideal_tokens == 2000);
}

TEST_CASE("writes past the timeout are dropped and counted") {
  CacheSettings settings = round_settings();
  settings.host.capacity = {};
  settings.disk.write_timeout = second;
  KvStore store(settings, megabyte);
  const int unit = store.open_instance(1);
  const std::vector<Branch> ids = {{1, 1000}};
  store.store_unindexed(unit, 2000, {});
  store.store(unit, with_blocks(ids), 0, 0, {});
  CHECK(store.load(unit, with_blocks(ids), hour).tokens() == 0);
  CHECK(store.totals().dropped == 1.5 * gigabyte);
}

TEST_CASE("a cache that is off neither hits nor writes") {
  KvStore store({.enabled = false}, megabyte);
  const int unit = store.open_instance(1);
  const std::vector<Branch> ids = {{1, 1000}};
  store.store(unit, with_blocks(ids), 0, 0, {});
  CHECK(store.load(unit, with_blocks(ids), hour).tokens() == 0);
  CHECK(store.load(unit, stating(9), hour).tokens() == 0);
  CHECK(store.totals().written == Bytes{});
}

TEST_CASE("on Mooncake the hit rate rises with capacity to the ideal") {
  CacheHits last;
  for (const double terabytes : {0.01, 0.1, 10.0}) {
    const CacheHits totals = mooncake_hits({.host = {terabytes * terabyte}, .disk = {Bytes{}}});
    CHECK(totals.host_tokens > last.host_tokens);
    last = totals;
  }
  CHECK(last.host_tokens == last.ideal_tokens);
  CHECK(1.0 * last.ideal_tokens / last.input_tokens == Approx(0.37338).margin(1e-6));
}

TEST_CASE("repeating Mooncake keeps its ideal hit rate") {
  const CacheHits totals = mooncake_hits({.enabled = false}, "repeat: 24");
  CHECK(totals.input_tokens == 24 * 144'793'823ULL);
  CHECK(1.0 * totals.ideal_tokens / totals.input_tokens == Approx(0.37338).margin(1e-6));
}

}  // namespace epsim
