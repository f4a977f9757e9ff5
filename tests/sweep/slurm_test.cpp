#include "io/output_file.hpp"
#include "sweep/sweep_support.hpp"

using namespace epsim;
using namespace epsim::testing;

namespace {

// "$@" is the sweep. Only the partition `sweeps` runs jobs, so the user's options must get through.
// The sweep runs under squeue filters that would hide its job.
constexpr const char* slurm_session = R"sh(
set -e
cd "$1"
shift
"$@" --sbatch=--partition=none 2>refused.txt && exit 1

"$@" --sbatch "-p sweeps --hold" --sbatch "--comment=it's \"mine\"" --tasks 2 &
until [ -s "out 100%j/slurm/job" ]; do kill -0 $!; sleep 0.1; done
kill -KILL $!
squeue --noheader --format=%k >comment.txt
scontrol release "$(cat "out 100%j/slurm/job")"
"$@" --sbatch=--partition=sweeps 2>resumed.txt
cp "out 100%j/results.csv" first.csv

rm "$(ls "out 100%j"/points/*.json | head -n 1)"
"$@" --sbatch=--partition=sweeps 2>completed.txt
)sh";

}  // namespace

TEST_CASE("a Slurm array gives the local results and resumes") {
  skip_if_sanitized("the release build covers Slurm");
  const TempDir dir;
  const Path folder = dir / R"(it's a "sweep" $(false) %A)";
  write_file(folder / "my 'scenario'.yaml", small_scenario);
  std::filesystem::copy(program_path().parent_path() / "plugins/soonest.so", folder / "it's.so");
  const Arguments grid =
      Arguments{"--vary", "decode.ep=8,16", "--vary", "name=a b,=it's \"x\""} +
      Arguments{"--plugin", folder / "it's.so", "--set", "decode.balancer=soonest"};
  epsim_json(Arguments{"sweep", folder / "my 'scenario'.yaml", "--out", dir / "local"} + grid);

  const ProcessResult session =
      run_program(Arguments{"bash", source_path("tests/sweep/with_slurm.sh"), dir / "cluster", "sh",
                            "-c", slurm_session, "sh", folder, "env", "SQUEUE_STATES=FAILED",
                            "SQUEUE_PARTITION=other", program_path(), "sweep", "my 'scenario'.yaml",
                            "--out", "out 100%j", "--executor", "slurm"} +
                  grid);
  if (session.status == 77) skip_test(session.err);
  INFO(session.out << session.err);
  REQUIRE(session.status == 0);
  const std::string expected = read_file(dir / "local/results.csv");
  CHECK(read_file(folder / "first.csv") == expected);
  CHECK(read_file(folder / "out 100%j/results.csv") == expected);
  CHECK_THAT(read_file(folder / "refused.txt"), Catch::Contains("nvalid partition"));
  CHECK(read_file(folder / "comment.txt") == "it's \"mine\"\n");
  CHECK_THAT(read_file(folder / "resumed.txt"), !Catch::Contains("submitted Slurm job"));
  CHECK_THAT(read_file(folder / "completed.txt"), Catch::Contains("with 1 task;"));
}

TEST_CASE("a piped trace is refused before anything is submitted to Slurm") {
  const TempDir dir;
  dir.write("bin/sbatch", "#!/bin/sh\nexit 1\n");
  std::filesystem::permissions(dir / "bin/sbatch", std::filesystem::perms::owner_all);
  dir.write("s.yaml", "workload: {trace: /dev/stdin}\n");
  const ProcessResult result = run_program(
      {"env", "-C", dir.path(), "sh", "-c",
       R"(echo isl,osl | PATH=$PWD/bin "$0" sweep s.yaml --seeds 2 --out o --executor slurm)",
       program_path()});
  CHECK(result.status == 2);
  CHECK_THAT(result.err, Catch::Contains("cannot read this pipe"));
}
