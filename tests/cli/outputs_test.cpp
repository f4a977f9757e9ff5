#include <catch2/catch.hpp>
#include <csignal>

#include "support/support.hpp"

namespace epsim::testing {
namespace {

using Catch::Contains;

const std::string replay = "workload: {trace: t.csv}\nprefill: {ep: 16}\ndecode: {ep: 16}\n";
const std::string trace = "arrival_s,input_tokens,output_tokens\n0,100,5\n";

/// Runs a shell script in `dir`, with the program as $0.
ProcessResult run_script(const TempDir& dir, const std::string& script) {
  return run_program({"env", "-C", dir.path(), "sh", "-c", script, program_path()});
}

std::ptrdiff_t files_in(const Path& folder) {
  return std::distance(std::filesystem::directory_iterator(folder), {});
}

}  // namespace

TEST_CASE("no output replaces an input or another output") {
  const std::string arguments =
      GENERATE("run scenario.yaml --out .", "run child.yaml --out .", "plan scenario.yaml --out .",
               "run scenario.yaml --requests t.csv", "run scenario.yaml --timeline ./t.csv",
               "trace generate scenario.yaml --out scenario.yaml",
               "run scenario.yaml --requests x --timeline x");
  const TempDir dir;
  dir.write("scenario.yaml", replay);
  dir.write("child.yaml", "base: scenario.yaml\n");
  dir.write("t.csv", trace);
  CAPTURE(arguments);
  const ProcessResult result = run_script(dir, "\"$0\" " + arguments);
  CHECK(result.status == 2);
  CHECK_THAT(result.err, Contains("would replace") || Contains("two outputs"));
  CHECK(read_file(dir / "scenario.yaml") == replay);
  CHECK(read_file(dir / "t.csv") == trace);
}

TEST_CASE("a disk too full for the report leaves all of the earlier result") {
  const TempDir dir;
  dir.write("s.yaml", replay);
  dir.write("t.csv", trace);
  REQUIRE(run_script(dir, "\"$0\" run s.yaml --out r").status == 0);
  const std::string earlier = read_file(dir / "r/summary.json");
  CHECK(run_script(dir, "ulimit -f 100; \"$0\" run s.yaml --set decode.ep=32 --out r").status == 1);
  CHECK(read_file(dir / "r/summary.json") == earlier);
  CHECK(files_in(dir / "r") == 4);
}

TEST_CASE("an interrupted command leaves no partial file") {
  const TempDir dir;
  const ProcessResult result = run_script(dir, R"("$0" trace generate deepseek-day --out t.csv &
    while kill -0 $! && ! [ -s t.csv.partial-$! ]; do sleep 0.01; done
    kill $!; wait $!)");
  CHECK(result.status == 128 + SIGTERM);
  CHECK(files_in(dir.path()) == 0);
}

}  // namespace epsim::testing
