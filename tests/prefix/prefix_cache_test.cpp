#include "prefix/prefix_cache.hpp"

#include <catch2/catch.hpp>

#include "prefix/prefix_tree.hpp"
#include "support/block_cache.hpp"

namespace epsim::testing {
namespace {

/// One prompt in both forms.
struct Drawn {
  BlockCache::Prompt listed;
  std::vector<Branch> branches;

  Prefix prefix() const { return {branches, listed.tokens}; }
};

/// Each goes on from some part of an earlier one, with ids so few that they often meet again.
std::vector<Drawn> related_prompts(Random& random, std::uint32_t id_tokens) {
  PrefixTree tree;
  std::vector<Drawn> prompts(1);
  while (prompts.size() < 25) {
    std::vector<std::uint64_t> ids = prompts[random.below(prompts.size())].listed.ids;
    if (random.below(2) == 0) ids.resize(random.below(ids.size() + 1));
    for (std::uint32_t more = 1 + random.below(5); more > 0; --more) ids.push_back(random.below(3));
    const auto tokens =
        static_cast<std::uint32_t>(ids.size() * id_tokens) - random.below(id_tokens);
    Drawn& drawn = prompts.emplace_back(Drawn{{ids, id_tokens, tokens}});
    tree.path_to(tree.add(ids, {}), id_tokens, drawn.branches);
  }
  return prompts;
}

}  // namespace

TEST_CASE("the cache of branches holds what a list of blocks holds") {
  const int seed = GENERATE(range(0, 150));
  CAPTURE(seed);
  Random random(seed, "cache");
  const std::uint32_t block = 1 + random.below(6);
  const double capacity = block + random.below(120);
  const std::vector<Drawn> prompts = related_prompts(random, 1 + random.below(5));
  PrefixDirectory directory;
  PrefixCache cache({capacity, block});
  cache.list_in({&directory, 7});
  BlockCache plain(block);
  std::vector<const Drawn*> pinned;
  for (int call = 0; call < 60; ++call) {
    const Drawn* drawn = &prompts[random.below(prompts.size())];
    const std::uint32_t unnamed = random.below(3);
    const std::uint32_t kind = random.below(5);
    if (kind == 0) {
      BlockCache::Prompt found = drawn->listed;
      found.tokens = cache.refresh(drawn->prefix());
      plain.use(found);
    } else if (kind == 1) {
      const std::uint32_t first_chunk = random.below(drawn->listed.tokens + 1);
      cache.pin(drawn->prefix().first(first_chunk));
      cache.pin(drawn->prefix(), first_chunk);
      plain.use(drawn->listed, 1);
      pinned.push_back(drawn);
    } else if (kind == 2 && !pinned.empty()) {
      std::swap(pinned[random.below(pinned.size())], pinned.back());
      cache.unpin(pinned.back()->prefix(), unnamed * block);
      plain.add_unnamed(unnamed);
      plain.use(pinned.back()->listed, -1);
      pinned.pop_back();
    } else {
      cache.insert(drawn->prefix(), unnamed * block);
      plain.add_unnamed(unnamed);
      plain.use(drawn->listed);
      plain.shrink_to(capacity);
    }
    REQUIRE(cache.shared_tokens() == plain.shared_tokens());
    const auto agrees = [&](const Drawn& each) {
      const Prefix found = each.prefix().first(plain.match(each.listed));
      return cache.match(each.prefix()) == found.tokens &&
             (found.tokens == 0 ||
              directory.holders(found.branches[found.depth() - 1].id).size() == 1);
    };
    REQUIRE(std::ranges::all_of(prompts, agrees));
  }
}

TEST_CASE("a retired branch keeps its room and its age") {
  const std::vector<Branch> older = {{1, 40}};
  const std::vector<Branch> ended = {{2, 40}};
  const std::vector<Branch> newer = {{3, 70}};
  PrefixCache cache({.capacity = 100});
  cache.insert(Prefix::of(older));
  cache.insert(Prefix::of(ended));
  cache.retire(2);
  cache.insert(Prefix::of(newer).first(30));
  CHECK(cache.match(Prefix::of(older)) == 30);
  cache.insert(Prefix::of(newer));
  CHECK(cache.match(Prefix::of(older)) == 0);
  CHECK(cache.match(Prefix::of(newer)) == 70);
}

TEST_CASE("snapshots take room from the KV unless they have a pool") {
  const bool has_pool = GENERATE(false, true);
  const std::vector<Branch> older = {{1, 40}};
  const std::vector<Branch> newer = {{2, 10}, {3, 50}};
  PrefixCache cache({.capacity = 100, .has_snapshot_pool = has_pool});
  cache.insert(Prefix::of(older));
  cache.insert(Prefix::of(newer));
  for (const std::uint32_t at : {10, 30}) cache.add_snapshots(Prefix::of(newer).first(at), at, 15);
  CHECK(cache.match(Prefix::of(older)) == (has_pool ? 40 : 20));
  CHECK(cache.last_snapshot(Prefix::of(newer)) == 30);
  CHECK(cache.last_snapshot(Prefix::of(newer).first(29)) == 10);
  CHECK(cache.last_snapshot(Prefix::of(older)) == 0);
  if (!has_pool) return;
  cache.shrink_snapshots_to(15);
  CHECK(cache.last_snapshot(Prefix::of(newer).first(29)) == 0);
  CHECK(cache.match(Prefix::of(newer)) == 50);
}

TEST_CASE("a cache past its limit of branches says so") {
  PrefixCache cache({.max_branches = 2});
  const std::vector<std::vector<Branch>> prompts = {{{1, 9}}, {{2, 9}}, {{3, 9}}};
  for (const std::vector<Branch>& prompt : prompts) {
    CHECK_FALSE(cache.overflowed());
    cache.insert(Prefix::of(prompt));
  }
  CHECK(cache.overflowed());
  CHECK(cache.match(Prefix::of(prompts[0])) == 0);
}

TEST_CASE("a conversation of any length is one branch") {
  PrefixTree tree;
  std::vector<std::uint64_t> ids;
  std::vector<Branch> path;
  for (int turn = 0; turn < 50; ++turn) {
    ids.insert(ids.end(), 100, turn);
    tree.path_to(tree.add(ids, {}), 16, path);
  }
  CHECK(path == std::vector<Branch>{{0, 50 * 100 * 16}});
  CHECK(tree.blocks() == 5000);
}

}  // namespace epsim::testing
