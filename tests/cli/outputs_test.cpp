#include <catch2/catch.hpp>
#include <csignal>

#include "cli/scripts.hpp"

namespace epsim::testing {
namespace {

using Catch::Contains;

const std::string replay = "workload: {trace: t.csv}\nprefill: {ep: 16}\ndecode: {ep: 16}\n";
const std::string trace = "arrival_s,input_tokens,output_tokens\n0,100,5\n";

std::ptrdiff_t files_in(const Path& folder) {
  return std::distance(std::filesystem::directory_iterator(folder), {});
}

}  // namespace

TEST_CASE("no output replaces an input or another output") {
  const std::string arguments = GENERATE(
      "run scenario.yaml --out .", "run child.yaml --out .", "plan scenario.yaml --out .",
      "run scenario.yaml --requests t.csv", "run scenario.yaml --timeline ./t.csv",
      "trace generate scenario.yaml --out scenario.yaml",
      "run scenario.yaml --requests x --timeline x", "validate --quick --markdown x --chart x",
      "run scenario.yaml --requests o/summary.json --out o", "init --out epsim.schema.json",
      "run scenario.yaml --requests linked/results.csv",
      "run scenario.yaml --requests /dev/stdout >>t.csv",
      "sweep scenario.yaml --vary decode.units=1,2 --out linked", "plan plan.json --out .",
      "step scenario.yaml --phase decode --batch 1 --context 9 --timeline t.csv",
      "calibrate m.csv --gpu h800 --base leaf.yaml --out root.yaml");
  const TempDir dir;
  dir.write("scenario.yaml", replay);
  dir.write("child.yaml", "base: scenario.yaml\n");
  dir.write("t.csv", trace);
  dir.write("plan.json", replay);
  dir.write("m.csv", "kernel,time_us,m,n,k\ngemm,100,4096,4096,4096\n");
  dir.write("leaf.yaml", "base: middle.yaml\n");
  dir.write("middle.yaml", "base: root.yaml\n");
  dir.write("root.yaml", "base: ideal\n");
  std::filesystem::create_directory(dir / "linked");
  std::filesystem::create_symlink("../t.csv", dir / "linked/results.csv");
  CAPTURE(arguments);
  const ProcessResult result = run_script(dir, "\"$0\" " + arguments);
  CHECK(result.status == 2);
  CHECK_THAT(result.err, Contains("would replace") || Contains("two outputs"));
  CHECK(read_file(dir / "scenario.yaml") == replay);
  CHECK(read_file(dir / "t.csv") == trace);
  CHECK(read_file(dir / "plan.json") == replay);
  CHECK(read_file(dir / "root.yaml") == "base: ideal\n");
}

TEST_CASE("a disk too full for the report leaves all of the earlier result") {
  const TempDir dir;
  dir.write("s.yaml", replay);
  dir.write("t.csv", trace);
  const std::string run = "\"$0\" run s.yaml --out r --requests r/rows.csv";
  REQUIRE(run_script(dir, run + " && cp -r r earlier").status == 0);
  CHECK(run_script(dir, "ulimit -f 100; " + run + " --set decode.ep=32").status == 1);
  CHECK(run_script(dir, "diff -r r earlier").status == 0);
}

TEST_CASE("an interrupted command leaves no partial file") {
  const int signal = GENERATE(SIGTERM, SIGHUP, SIGPIPE);
  const TempDir dir;
  const ProcessResult result = run_script(dir, R"(
    env --default-signal "$0" trace generate deepseek-day --out t.csv &
    while kill -0 $! && ! [ -s t.csv.partial-$! ]; do sleep 0.01; done
    kill -)" + std::to_string(signal) + " $!; wait $!");
  CHECK(result.status == 128 + signal);
  CHECK(files_in(dir.path()) == 0);
}

TEST_CASE("an empty path is not the working folder") {
  const std::string command = GENERATE("run s.yaml --out", "plan s.yaml --out", "init --out",
                                       "sweep s.yaml --seeds 2 --out", "run s.yaml --requests");
  const TempDir dir;
  dir.write("s.yaml", replay);
  dir.write("t.csv", trace);
  CAPTURE(command);
  const ProcessResult result = run_script(dir, "\"$0\" " + command + " ''");
  CHECK(result.status == 2);
  CHECK_THAT(result.err, Contains("path is empty"));
  CHECK(files_in(dir.path()) == 2);
}

TEST_CASE("an output to a descriptor adds to the file behind it") {
  const TempDir dir;
  dir.write("s.yaml", replay);
  dir.write("t.csv", trace);
  const std::string redirection =
      GENERATE("/dev/stdout >>log.txt", "/dev/fd/7 7>>log.txt >&7", "/dev/stderr >>log.txt 2>&1");
  dir.write("log.txt", "earlier\n");
  CHECK(run_script(dir, "\"$0\" run s.yaml --requests log.txt >>log.txt").status == 2);
  CHECK(run_script(dir, "\"$0\" run s.yaml --requests " + redirection).status == 0);
  CHECK_THAT(read_file(dir / "log.txt"), Catch::StartsWith("earlier\nrequest,class,") &&
                                             Contains(",completed,0,100,") && Contains("SLO met"));
}

TEST_CASE("a result replaces only the files of an earlier result") {
  const auto [file, command] = GENERATE(table<std::string, std::string>(
      {{"scenario.yaml", "run one-node"},
       {"report.html", "run one-node"},
       {"to-buy.yaml", "plan one-node"},
       {"results.csv", "sweep one-node --vary colocated.units=1"}}));
  const TempDir dir;
  const std::string script = "\"$0\" " + command + " --out .";
  dir.write(file, "# mine\n");
  const ProcessResult refused = run_script(dir, script);
  CHECK(refused.status == 2);
  CHECK_THAT(refused.err, Contains("not of an earlier result"));
  CHECK(read_file(dir / file) == "# mine\n");

  std::filesystem::remove(dir / file);
  CHECK(run_script(dir, script + " && " + script).status == 0);
  if (!file.ends_with(".yaml")) return;
  dir.write(file, "model: kimi-k2\n");  // beside a result, but not its own
  CHECK(run_script(dir, script).status == 2);
}

TEST_CASE("a plan that is stopped without an answer leaves the earlier one") {
  const TempDir dir;
  REQUIRE(run_script(dir, "\"$0\" plan one-node --out kept").status == 0);
  const std::string earlier = read_file(dir / "kept/plan.json");
  const ProcessResult stopped = run_script(
      dir, "\"$0\" plan deepseek-peak-hour --set duration=5min --time-limit 1ms --out kept");
  CHECK_THAT(stopped.out, Contains("The earlier plan in kept is kept"));
  CHECK(read_file(dir / "kept/plan.json") == earlier);
}

TEST_CASE("a trial whose answer cannot be written whole is a write error") {
  const TempDir dir;
  const ProcessResult result =
      run_script(dir, "ulimit -f 8; \"$0\" plan one-node -j 1 --set slowdown=2");
  CHECK(result.status == 1);
  CHECK_THAT(result.err, Contains("cannot write"));
}

}  // namespace epsim::testing
