#include "core/workers.hpp"

#include <catch2/catch.hpp>
#include <new>

namespace epsim {

TEST_CASE("a worker that runs out of memory gives the cause and a remedy") {
  const auto work = [](std::size_t /*index*/) -> std::size_t { throw std::bad_alloc(); };
  CHECK_THROWS_WITH(share_among_workers(2, 2, work, [](std::size_t /*done*/) {}),
                    Catch::Contains("out of memory") && Catch::Contains("simulate less"));
}

}  // namespace epsim
