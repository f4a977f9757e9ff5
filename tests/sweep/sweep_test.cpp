#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "analysis/sweep/point_store.hpp"
#include "core/workers.hpp"
#include "io/output_file.hpp"
#include "sweep/sweep_support.hpp"

using namespace epsim;
using namespace epsim::testing;

namespace {

/// Every number of a single `run` or `step` stands in the row under its dotted name.
void check_row_equals(const Json& row, const Json& single) {
  int numbers = 0;
  const Json flat = single.flatten();
  for (const auto& field : flat.items()) {
    std::string name = field.key().substr(1);
    std::replace(name.begin(), name.end(), '/', '.');
    // Only a single run tries remedies, and a list is no column.
    if (!field.value().is_number() || name == "version" || name.starts_with("limit.advice") ||
        name.starts_with("worst_periods"))
      continue;
    INFO(name);
    // With the short forms these would only repeat other columns.
    if (name.starts_with("pools.") || name.starts_with("models.")) {
      CHECK_FALSE(row.contains(name));
      continue;
    }
    CHECK(row.at(name) == field.value());
    ++numbers;
  }
  CHECK(numbers > 10);
}

}  // namespace

TEST_CASE("one sweep compares a colocated fleet with a disaggregated one") {
  const TempDir dir;
  const Json rows = epsim_json({"sweep", "colocated-or-disaggregated", "--set", "duration=1min",
                                "--vary", "workload.scale=4", "--out", dir / "out"})["points"];
  REQUIRE(rows.size() == 2);
  CHECK(rows[0]["nodes.colocated_peak"] == 2);
  CHECK(rows[1]["nodes.prefill_peak"] == 1);
  CHECK(rows[1]["nodes.decode_peak"] == 1);
  CHECK(rows[0]["tokens.output"] == rows[1]["tokens.output"]);
  // Only where the pools are apart does no prompt interrupt a decode.
  CHECK(rows[0]["itl_ms.p99"].get<double>() > 2 * rows[1]["itl_ms.p99"].get<double>());
}

TEST_CASE("a sweep of users has a frontier for each GPU whatever the SLO") {
  const TempDir dir;
  const std::string file = dir.write("s.yaml", R"(
model: llama-3.3-70b
software: ideal
workload: {synthetic: {duration: 1min, input: 500, output: 100}}
colocated: {gpus: 4}
slo: {tpot: 1ms})");
  const Json sweep = epsim_json({"sweep", file, "--vary", "platform=h200,b200", "--vary",
                                 "workload.concurrency=16,256", "--out", dir / "out"});
  // More users are each served more slowly, and a B200 betters an H200 in every rate.
  const Json& frontier = sweep["frontier"];
  REQUIRE(frontier.size() == 4);
  CHECK(frontier[0]["settings"] == "platform h200, workload.concurrency 256");
  for (const Json& point : frontier) {
    const Json& row = sweep["points"][point["point"].get<int>()];
    CHECK(point["mode"] == "colocated");
    CHECK(point["gpu"] == row["set.platform"]);
    CHECK(point["tokens_per_s_per_gpu"] == row["throughput.tokens_per_s_per_gpu"]);
    if (point["gpu"] == "b200") CHECK(point["best_of_all"] == true);
  }
  CHECK(frontier[0]["best_of_all"] == false);
}

TEST_CASE("a sweep over a colocated pool's size has the single runs' rows") {
  const TempDir dir;
  const Arguments llama = {"one-node", "--set", "model=llama-3.3-70b"};
  const Json rows =
      epsim_json(Arguments{"sweep"} + llama +
                 Arguments{"--vary", "colocated.gpus=1,4", "--out", dir / "out"})["points"];
  CHECK(rows.at(0)["status"] == "impossible");
  check_row_equals(rows.at(1),
                   epsim_json(Arguments{"run"} + llama + Arguments{"--set", "colocated.gpus=4"}));
}

TEST_CASE("a row equals the single run and an impossible point has its reason") {
  const TempDir dir;
  const std::string file = dir.write("s.yaml", small_scenario);
  const Json sweep =
      epsim_json({"sweep", file, "--vary", "decode.ep=8,16,32", "--out", dir / "out"});
  CHECK(sweep == read_json(dir / "out/sweep.json"));
  const Json& rows = sweep["points"];
  REQUIRE(rows.size() == 3);
  CHECK(rows[0]["status"] == "impossible");
  CHECK_THAT(rows[0]["reason"], Catch::Contains("do not fit at EP8"));
  CHECK(rows[0]["ttft_ms.p99"].is_null());
  CHECK(rows[2]["set.decode.ep"] == "32");
  const Json single = epsim_json({"run", file, "--set", "decode.ep=32"});
  check_row_equals(rows[2], single);
  CHECK(rows[1]["tokens.output"] == rows[2]["tokens.output"]);
  // The GPUs cost $2 an hour each.
  CHECK(rows[2]["cost_per_million_output_tokens"].get<double>() ==
        Approx(2.0 / 3600 / single["throughput"]["output_per_s_per_gpu"].get<double>() * 1e6));
}

TEST_CASE("a row equals the single step and a batch too large is not on the front") {
  const TempDir dir;
  const std::string file = dir.write("s.yaml", "decode: {ep: 16}\n");
  const Arguments step = {file, "--phase", "decode", "--context", "1000"};
  const Json rows = epsim_json(
      Arguments{"sweep"} + step +
      Arguments{"--vary", "batch=1..15,4096", "-j", "1", "--out", dir / "out"})["points"];
  const Json single = epsim_json(Arguments{"step"} + step + Arguments{"--batch", "14"});
  check_row_equals(rows[13], single);
  CHECK(rows[13]["speed_per_user"].get<double>() == Approx(1000 / single["step_ms"].get<double>()));
  CHECK(rows[15]["status"] == "does_not_fit");
  CHECK(rows[15]["pareto"] == false);
}

TEST_CASE("seeds average the runs of consecutive seeds") {
  const TempDir dir;
  const Arguments sweep = {"sweep", dir.write("s.yaml", small_scenario), "--out", dir / "out"};
  const Json each = epsim_json(sweep + Arguments{"--vary", "seed=1,2"})["points"];
  const Json both = epsim_json(sweep + Arguments{"--seeds", "2"})["points"][0];
  const double first = each[0]["e2e_ms.mean"];
  const double next = each[1]["e2e_ms.mean"];
  CHECK(first != next);
  CHECK(both["e2e_ms.mean"].get<double>() == Approx((first + next) / 2));
}

TEST_CASE("one worker and two and a killed sweep resumed give the same bytes") {
  const TempDir dir;
  const Arguments sweep = {"sweep", dir.write("s.yaml", small_scenario), "--vary", "seed=1..6"};
  epsim_json(sweep + Arguments{"-j", "1", "--out", dir / "one"});
  epsim_json(sweep + Arguments{"-j", "2", "--out", dir / "two"});
  const std::string expected = read_file(dir / "one/results.csv");
  CHECK(read_file(dir / "two/results.csv") == expected);

  const Arguments resumable = sweep + Arguments{"-j", "1", "--out", dir / "killed"};
  const pid_t runner = fork();
  if (runner == 0) _exit(run_epsim(resumable).status);
  while (kept_points(dir / "killed").size() < 2 && waitpid(runner, nullptr, WNOHANG) == 0)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  kill(runner, SIGKILL);  // and with it the sweep and its workers
  waitpid(runner, nullptr, 0);
  auto kept = kept_points(dir / "killed");
  REQUIRE(kept.size() >= 2);
  write_file(kept.begin()->first, "{\"status\": \"o");  // as after a power cut
  kept.erase(kept.begin());

  epsim_json(resumable);
  CHECK(read_file(dir / "killed/results.csv") == expected);
  const auto after = kept_points(dir / "killed");
  for (const auto& point : kept) CHECK((after.at(point.first) == point.second));
}

TEST_CASE("a changed trace is simulated again") {
  const TempDir dir;
  const std::string file = dir.write(
      "s.yaml", "workload: {trace: t.csv, time_unit: s}\nprefill: {ep: 16}\ndecode: {ep: 16}\n");
  for (const int output : {10, 20}) {
    dir.write("t.csv",
              "timestamp,input_tokens,output_tokens\n0,100," + std::to_string(output) + "\n");
    const Json sweep = epsim_json({"sweep", file, "--vary", "seed=1", "--out", dir / "out"});
    CHECK(sweep["points"][0]["tokens.output"] == output);
  }
}

TEST_CASE("a changed description is simulated again when --set refines it") {
  const TempDir dir;
  const std::string file =
      dir.write("s.yaml", "workload: {synthetic: t.yaml}\nprefill: {ep: 16}\ndecode: {ep: 16}\n");
  for (const int output : {10, 20}) {
    dir.write("t.yaml", "{rate: 1, input: 9, output: " + std::to_string(output) + "}");
    const Json sweep = epsim_json({"sweep", file, "--set", "workload.synthetic.requests=1",
                                   "--vary", "seed=1", "--out", dir / "out"});
    CHECK(sweep["points"][0]["tokens.output"] == output);
  }
}

TEST_CASE("a sweep passes on its points' warnings") {
  const TempDir dir;
  const Json sweep =
      epsim_json({"sweep", dir.write("s.yaml", small_scenario), "--phase", "prefill", "--batch",
                  "4096", "--vary", "context=4096,100000", "--out", dir / "out"});
  CHECK_THAT(sweep["warnings"].at(0).get<std::string>(),
             Catch::Contains("1 of 2 points") && Catch::Contains("calibrated range"));
}

TEST_CASE("a crashed point stops no other and is tried again") {
  skip_if_sanitized("a point that is meant to finish may not do so within the CPU limit");
  const TempDir dir;
  const Arguments sweep = {"sweep",  dir.write("s.yaml", small_scenario),
                           "--vary", "duration=300d,5s",
                           "-j",     "1",
                           "--out",  dir / "out"};
  const ProcessResult limited = run_forked([&] {
    const rlimit one_second{1, 1};
    setrlimit(RLIMIT_CPU, &one_second);
    std::fputs(epsim_json(sweep).dump().c_str(), stdout);
  });
  const Json rows = Json::parse(limited.out)["points"];
  CHECK(rows[0]["status"] == "crashed");
  CHECK_THAT(rows[0]["reason"], Catch::Contains("signal"));
  CHECK(rows[1]["status"] == "ok");

  const Grid grid({sweep[1], {}, {"seed=1"}});
  const PointStore store(grid, dir / "other");
  write_file(dir / "other/points" / (store.fingerprint(0) + ".json"), rows[0].dump());
  CHECK(store.pending().empty());
  store.forget_failures();
  CHECK(store.pending().size() == 1);
}

TEST_CASE("a refused sweep writes nothing and a key without effect is pointed out") {
  const TempDir dir;
  const Arguments sweep = {"sweep", dir.write("s.yaml", small_scenario), "--out", dir / "out"};
  CHECK(run_epsim(sweep + Arguments{"--vary", "decode.eps=16,32"}).status == 2);
  CHECK(run_epsim(sweep + Arguments{"--vary", "seed=1,2", "--tasks", "2"}).status == 2);
  CHECK_FALSE(std::filesystem::exists(dir / "out"));
  const Json idle = epsim_json(sweep + Arguments{"--vary", "prefill.ep=16,32", "--phase", "decode",
                                                 "--batch", "8", "--context", "100"});
  CHECK(idle["warnings"] == Json::array({"varying prefill.ep changed no result"}));
}

TEST_CASE("a worker's failure reaches the caller") {
  const auto work = [](std::size_t index) -> std::size_t {
    if (index == 3) throw std::runtime_error("the disk is full");
    return 1;
  };
  CHECK_THROWS_WITH(share_among_workers(10, 2, work, [](std::size_t) {}), "the disk is full");
}
