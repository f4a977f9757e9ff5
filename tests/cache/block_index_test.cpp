#include "cache/block_index.hpp"

#include <rapidcheck.h>

#include <catch2/catch.hpp>
#include <list>

namespace epsim {

TEST_CASE("the index holds what a plain LRU list holds") {
  CHECK(rc::check([] {
    const auto capacity = *rc::gen::inRange<std::size_t>(0, 30);
    const auto id = rc::gen::resize(100, rc::gen::inRange<std::uint64_t>(0, 50));
    BlockIndex index(16.0 * static_cast<double>(capacity) + 15);
    std::list<std::uint64_t> newest_first;
    for (int prompts = 0; prompts < 20; ++prompts) {
      const auto blocks = *rc::gen::container<std::vector<std::uint64_t>>(4, id);
      const bool only_refresh = prompts % 3 == 2;
      only_refresh ? index.refresh(blocks) : index.insert(blocks, 16);
      for (const std::uint64_t block : std::vector(blocks.rbegin(), blocks.rend())) {
        if (newest_first.remove(block) != 0 || !only_refresh) newest_first.push_front(block);
        if (newest_first.size() > capacity) newest_first.pop_back();
      }
    }
    for (std::uint64_t block = 0; block < 50; ++block) {
      RC_ASSERT(index.contains(block) ==
                (std::count(newest_first.begin(), newest_first.end(), block) == 1));
    }
    RC_ASSERT(!index.overflowed());
  }));
}

TEST_CASE("a prompt's end is forgotten before its start") {
  BlockIndex index(4);
  const std::vector<std::uint64_t> prompt = {1, 2, 3, 4};
  index.insert(prompt, 1);
  index.insert(std::vector<std::uint64_t>{9}, 2);
  CHECK(index.match(prompt) == 2);
}

TEST_CASE("an index past its limit of blocks says so") {
  BlockIndex index(1e9, 4);
  index.insert(std::vector<std::uint64_t>{1, 2, 3}, 1);
  CHECK_FALSE(index.overflowed());
  index.insert(std::vector<std::uint64_t>{4}, 1);
  CHECK(index.overflowed());
  CHECK_FALSE(index.contains(3));
}

}  // namespace epsim
