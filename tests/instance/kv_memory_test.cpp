#include <catch2/catch.hpp>

#include "instance/rig.hpp"

namespace epsim::testing {
namespace {

struct Memory : Parts {
  explicit Memory(const Shape& wanted, bool reserves_output = false)
      : Parts(wanted), batch(design, 0, requests, Random(1, "test"), false, reserves_output) {}

  RequestId prompt(std::uint32_t tokens, std::uint64_t text = 0, std::uint32_t max_tokens = 0) {
    return enter({.input_tokens = tokens, .output_tokens = 100, .max_tokens = max_tokens}, text);
  }
  bool fits_prompt(std::uint32_t tokens, double held_back = 0) {
    return memory.fits_prompt(prompt(tokens), 0, held_back);
  }
  bool fits_kv(std::uint32_t tokens) { return memory.fits_kv(prompt(tokens), 0, 0); }
  /// Starts decoding a request with that context.
  RequestId run(std::uint32_t context, int rank = 0, std::uint32_t max_tokens = 0) {
    const RequestId id = prompt(context, 0, max_tokens);
    requests[id].rank = static_cast<std::uint16_t>(rank);
    batch.draw_steps(requests[id]);
    batch.join(id, {});
    return id;
  }

  DecodeBatch batch;
  KvMemory memory{design, shape.role, requests, batch, shape.caches};
};

}  // namespace

TEST_CASE("a prompt fits up to the last token of memory") {
  Memory kv(Shape{});
  CHECK(kv.fits_prompt(999));  // and its first token
  CHECK_FALSE(kv.fits_prompt(1000));
  const RequestId running = kv.run(400);
  CHECK(kv.fits_prompt(598));  // the running request grows by one in the same step
  CHECK_FALSE(kv.fits_prompt(599));
  CHECK(kv.fits_prompt(498, 100));
  CHECK_FALSE(kv.fits_prompt(499, 100));
  CHECK(kv.memory.fits_prompt_without({&running, 1}, kv.prompt(998), 0, 0));
  CHECK(Memory({.role = Role::prefill}).fits_prompt(1000));
}

TEST_CASE("a request takes whole blocks and its state and a part of the buffer") {
  Memory kv({.block = 16, .state = 32, .exchange = 10});
  const RequestId first = kv.prompt(100);
  kv.memory.reserve_prompt(first, 0);
  CHECK(kv.memory.used() == 112 + 32);
  CHECK(kv.fits_prompt(799));  // 1000 - 144 - 2 x 10 - 32 leaves 50 blocks
  CHECK_FALSE(kv.fits_prompt(800));
  kv.memory.release_prompt(first);
  CHECK(kv.memory.used() == 0);

  kv.run(440);
  kv.run(440);
  CHECK(kv.memory.used() == 2 * (448 + 32));
  CHECK(kv.memory.used(9) == 2 * (464 + 32));
  CHECK(kv.memory.share_used(0) == Approx(960.0 / 980));
  CHECK(kv.memory.lasts(0, 8));
  CHECK_FALSE(kv.memory.lasts(0, 9));  // 449 tokens each would fit, but not their blocks
}

TEST_CASE("a cache from elsewhere leaves headroom unless it is alone") {
  Memory kv({.role = Role::decode, .max_batch = 2});
  CHECK(kv.fits_kv(999));
  CHECK(kv.memory.reserve_kv(kv.prompt(500), 0) == 500);
  CHECK(kv.fits_kv(450));
  CHECK_FALSE(kv.fits_kv(451));
  kv.run(10);
  CHECK_FALSE(kv.fits_kv(1));  // the batch is full
  CHECK_FALSE(kv.fits_prompt(1));
  CHECK(KvMemory::requests_that_fit(kv.design.memory, 100, 50) == Approx(9));
}

TEST_CASE("with outputs reserved a request fits only if all can reach their limits") {
  Memory kv(Shape{}, true);
  kv.run(100, 0, 300);
  const RequestId begun = kv.prompt(100, 0, 100);
  kv.memory.reserve_prompt(begun, 0);
  // 400 and 200 are spoken for.
  CHECK(kv.memory.fits_kv(kv.prompt(100, 0, 300), 0, 0));
  CHECK_FALSE(kv.memory.fits_kv(kv.prompt(100, 0, 301), 0, 0));
  CHECK(kv.memory.fits_prompt(kv.prompt(100, 0, 299), 0, 0));
  CHECK_FALSE(kv.memory.fits_prompt(kv.prompt(100, 0, 301), 0, 0));
  kv.memory.release_prompt(begun);
  CHECK(kv.memory.fits_kv(kv.prompt(100, 0, 500), 0, 0));
}

TEST_CASE("requests share a cached prefix and the rest of the cache gives way") {
  Memory kv({.role = Role::prefill, .capacity = 1024, .caches = true});
  const std::vector<Branch> other = {{7, 512}};
  kv.memory.cache(0).insert(Prefix::of(other));
  const RequestId first = kv.prompt(640, 1);
  kv.memory.reserve_prompt(first, 0);
  kv.memory.pin_prompt(first);
  CHECK(kv.memory.cache(0).match(Prefix::of(other)) == 1024 - 640);

  CHECK_FALSE(kv.memory.fits_prompt(kv.prompt(800, 2), 0, 0));
  const RequestId longer = kv.prompt(800, 1);
  REQUIRE(kv.memory.fits_prompt(longer, 0, 0));
  kv.memory.reserve_prompt(longer, 0);
  CHECK(kv.memory.used() == 800);
  CHECK(kv.memory.cache(0).match(Prefix::of(other)) == 1024 - 800);

  for (const RequestId id : {first, longer}) {
    kv.memory.release_prompt(id);
    kv.memory.unpin(id);
  }
  CHECK(kv.memory.used() == 0);
  CHECK(kv.memory.reserve_kv(kv.prompt(700, 1), 0) == 700 - 640);
}

TEST_CASE("the pass over all ranks closes just those on which a cache does not fit") {
  Random random(1, "ranks");
  int closed = 0;
  for (int round = 0; round < 200; ++round) {
    Memory kv({.role = Role::decode,
               .ranks = 8,
               .max_batch = 4,
               .block = round % 2 == 0 ? 1 : 16,
               .state = 16,
               .exchange = 3},
              round % 3 == 0);
    for (int each = 0; each < 20; ++each)
      kv.run(1 + random.below(400), static_cast<int>(random.below(8)), 100);
    const RequestId id = kv.prompt(1 + random.below(600), 0, 100);
    std::vector<Work> loads(8, Work{1, 2});
    const bool has_open = kv.memory.close_full_ranks(id, 5, loads);
    bool any_fits = false;
    for (int rank = 0; rank < 8; ++rank) {
      const bool fits = kv.memory.fits_kv(id, rank, 5);
      REQUIRE(loads[rank].size + loads[rank].attention == (fits ? 3 : closed_target.size));
      any_fits |= fits;
      closed += fits ? 0 : 1;
    }
    REQUIRE(has_open == any_fits);
  }
  CHECK((closed > 400 && closed < 1200));
}

}  // namespace epsim::testing
