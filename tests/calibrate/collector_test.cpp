#include <fmt/core.h>

#include <catch2/catch.hpp>
#include <nlohmann/json.hpp>

#include "analysis/calibrate/skewed_load.hpp"
#include "analysis/calibrate/timings.hpp"
#include "support/support.hpp"

namespace epsim::testing {
namespace {

Timings timings_in(const TempDir& dir, const std::vector<std::string>& names) {
  std::vector<Gpu> gpus;
  gpus.reserve(names.size());
  for (const std::string& name : names)
    gpus.push_back(load_gpu(find_builtin_or_file(gpu_folder, name)));
  return read_timings({dir.path()}, gpus);
}

Json refit(const TempDir& dir, std::vector<std::string> flags) {
  flags.insert(
      flags.begin(),
      {"calibrate", public_data("kernels/2026"), public_data("kernels/more-gpus"), "--gpu",
       "h200,b200,gb200,gb300,b300,h100,a100,l40s,rtx-pro-6000", "--base",
       source_path("platforms/software/parts/libraries-2026-08.yaml"), "--out", dir / "fits.yaml"});
  return epsim_json(flags);
}

}  // namespace

TEST_CASE("a collector's tables give each shape's fastest timing, and count the other rows") {
  const TempDir dir;
  dir.write("gemm_a100.csv", R"(engine,gemm_dtype,kernel,m,n,k,time_us
sglang,bf16,x,16,4096,4096,30
vllm,bf16,y,16,4096,4096,25
trtllm,int4_wo,z,16,4096,4096,12
trtllm,fp6,z,16,4096,4096,12)");
  dir.write("allreduce.csv",
            "gpu,engine,num_gpus,bytes,time_us\nh100,vllm,2,4096,3\nb200,vllm,2,4096,2");
  const Timings timings = timings_in(dir, {"a100", "h100"});
  std::map<std::string, std::string> times;
  for (const TimingRow& row : timings.by_gpu.at("a100"))
    times[row.cells.at("kernel")] = row.cells.at("time_us");
  CHECK(times == std::map<std::string, std::string>{{"gemm_bf16", "25"}, {"gemm_unpacked", "12"}});
  CHECK(timings.by_gpu.at("h100").size() == 1);
  CHECK(timings.left_out == std::map<std::string, int>{{"a number format that is not modelled", 1},
                                                       {"a shape that was also timed faster", 1},
                                                       {"other GPUs", 1}});
}

TEST_CASE("a table that names no GPU is refused among several") {
  const TempDir dir;
  dir.write("gemm.csv", "engine,gemm_dtype,kernel,m,n,k,time_us\nvllm,bf16,y,16,4096,4096,25");
  CHECK(timings_in(dir, {"h100"}).by_gpu.at("h100").size() == 1);
  CHECK_THAT(refusal([&] { timings_in(dir, {"a100", "h100"}); }), Catch::Contains("which GPU"));
}

TEST_CASE("the benchmark's skewed load keeps every copy, and the busiest rank has over its share") {
  CHECK(skewed_load(100, 64, 4, 1).rows == Approx(400));
  CHECK(skewed_load(1, 64, 4, 1).active == Approx(4));
  CHECK(skewed_load(100, 64, 4, 8).rows > 50);
}

TEST_CASE("a fit that ends on a bound is reported") {
  const TempDir dir;
  std::string table = "kernel,time_us,m,n,k\n";
  for (int n = 8192; n <= 65536; n += 4096)  // twice as fast as an H100 can read the weights
    table += fmt::format("gemm_bf16,{},1,{},8192\n", 2.0 * n * 8192 / (2 * 3.35e6), n);
  const ProcessResult fit =
      run_epsim({"calibrate", dir.write("m.csv", table), "--gpu", "h100", "--out", dir / "p.yaml"});
  CHECK_THAT(fit.out, Catch::Contains("ended on a bound") && Catch::Contains("memory 1"));
}

TEST_CASE("the public tables give the shipped fits, and predict the rows left out within 10%") {
  skip_if_sanitized("it fits nine GPUs twice");
  const TempDir dir;
  const Json held_out = refit(dir, {});
  for (const Json& gpu : held_out["gpus"]) {
    std::vector<double> errors;
    for (const Json& kernel : gpu["kernels"]) {
      for (std::size_t row = 3; row < kernel["rows"].size(); row += 4) {
        const Json& each = kernel["rows"][row];
        errors.push_back(
            std::abs(each["modelled_us"].get<double>() / each["measured_us"].get<double>() - 1));
      }
    }
    std::ranges::sort(errors);
    CHECK(errors[errors.size() / 2] <= 0.10);
  }
  refit(dir, {"--all-rows"});
  const auto fits = [](const Path& file) {
    const std::string text = read_file(file);
    return text.substr(text.find("gpus:"));
  };
  CHECK(fits(dir / "fits.yaml") ==
        fits(source_path("platforms/software/parts/kernels-2026-08.yaml")));
}

}  // namespace epsim::testing
