#include "core/workers.hpp"

#include <fmt/core.h>

#include <catch2/catch.hpp>
#include <new>

#include "core/spare_cores.hpp"

namespace epsim {

TEST_CASE("a worker that runs out of memory gives the cause and a remedy") {
  const auto work = [](std::size_t /*index*/) -> std::size_t { throw std::bad_alloc(); };
  CHECK_THROWS_WITH(share_among_workers(2, 2, work, [](std::size_t /*done*/) {}),
                    Catch::Contains("out of memory") && Catch::Contains("simulate less"));
}

TEST_CASE("spare cores answer in the order of the jobs, each from the same start") {
  int calls = 0;
  SpareCores cores([&](const std::string& job) {
    if (job == "7") throw std::runtime_error("no sevens");
    fmt::print("{} {}", job, ++calls);
  });
  const int jobs = 300;  // more than may wait at once
  for (int job = 0; job < jobs; ++job) cores.add(std::to_string(job));
  const std::vector<ProcessResult> results = cores.finish();
  REQUIRE(results.size() == jobs);
  for (int job = 0; job < jobs; ++job)
    CHECK(results[job].out == (job == 7 ? "" : std::to_string(job) + " 1"));
  CHECK(results[7].status == 1);
  CHECK_THAT(results[7].err, Catch::Contains("no sevens"));
  cores.add("again");
  CHECK(cores.finish().at(0).out == "again 1");
}

}  // namespace epsim
