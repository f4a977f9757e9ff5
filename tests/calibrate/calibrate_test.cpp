#include "analysis/calibrate/calibrate.hpp"

#include <fmt/format.h>

#include <catch2/catch.hpp>

#include <nlohmann/json.hpp>
#include "support/support.hpp"

namespace epsim {
namespace {

Gpu gpu_named(const std::string& name) { return load_gpu(find_builtin_or_file(gpu_folder, name)); }
Software profile_named(const std::string& name) {
  return load_software(find_builtin_or_file(software_folder, name));
}

Calibration fit_table(const std::string& table, const std::string& gpu_name, const Software& base) {
  const testing::TempDir dir;
  const Gpu gpu = gpu_named(gpu_name);
  return calibrate(read_timings({dir.write("m.csv", table)}, {gpu}).by_gpu.at(gpu.name), gpu, base);
}

/// Each family's held-out error, and how far a refit lies from the shipped profile.
void check_shipped_fit(const std::string& set, const std::string& gpu, const std::string& profile) {
  const ProcessResult table =
      run_program({"sh", testing::source_path("analysis/calibrate/public-measurements"),
                   testing::public_data("kernels"), set});
  REQUIRE(table.status == 0);
  const Calibration result = fit_table(table.out, gpu, profile_named(profile));
  REQUIRE(result.families.size() >= 4);
  for (const FamilyFit& fit : result.families) {
    const std::string family = fit.family->name;
    INFO(set << " " << family);
    // These rows take about 2 us and are rounded to 1 us; docs/calibration.md lists the miss.
    CHECK(fit.held_out.median <= (gpu == "h20" && family == "batched_gemm" ? 0.12 : 0.08));
    // A refit of an exchange has terms that these profiles lack, and so may do better.
    if (family.starts_with("low_latency_")) {
      CHECK(fit.before.median <= 0.07);
    } else if (!family.starts_with("normal_")) {
      CHECK(fit.before.median == Approx(fit.fitted.median).margin(0.03));
    }
  }
}

}  // namespace

TEST_CASE("the H800 fits hold on rows left out") {
  check_shipped_fit("h800-february", "h800", "deepseek-2025-02");
}
TEST_CASE("the H20 fits hold on rows left out") {
  check_shipped_fit("h20", "h20", "deepseek-2025-02");
}
TEST_CASE("the H100 fits hold on rows left out") {
  check_shipped_fit("h100", "h100", "sglang-2025-05");
}

TEST_CASE("a fit recovers a known rate and ignores every fourth row") {
  std::string table = "Kernel;Time (us);Context;Heads;Key size\n";
  for (int row = 1; row <= 12; ++row) {
    const double context = 1024.0 * row;
    const double micros = 10 + context * (context + 1) / 2 * 2 * 32 * 256 / (0.4 * 989e6);
    table += "prefill_attention;" + std::to_string(row % 4 == 0 ? 2 * micros : micros) + ";" +
             std::to_string(1024 * row) + ";32;128\n";
  }
  const testing::TempDir dir;
  const Calibration result = fit_table(table, "h100", profile_named("ideal"));
  CHECK(result.families.at(0).held_out.median == Approx(0.5).margin(0.01));
  const Software written = load_software(dir.write("p.yaml", profile_text({result}, "ideal")));
  CHECK(written.kernels_on(gpu_named("h100"))[KernelFamily::prefill_attention].compute ==
        Approx(0.4).margin(0.005));
  CHECK((written.kernels_on(gpu_named("h800")) == profile_named("ideal").fits.kernels));

  const Json all =
      testing::epsim_json({"calibrate", dir.write("m.csv", table).string(), "--gpu", "h100",
                           "--all-rows", "--out", (dir / "all.yaml").string()});
  CHECK(all["kernels"]["prefill_attention"]["fitted"]["rows"] == 12);
  CHECK_THAT(read_file(dir / "all.yaml"), Catch::Contains("vllm-20"));
}

TEST_CASE("each kind of row is fitted to the rate that made its times") {
  // A B200 has 9,000 TFLOPS in FP4 and 2,250 in BF16, reads 7.7 TB/s and sends 900 GB/s.
  std::string table =
      "kernel,time_us,precision,m,n,k,batch,context,heads,kv_heads,key_size,window,model,tokens,"
      "hidden,width,rows,active,gpus,bytes,held\n";
  const auto add = [&](const std::string& row) {
    table += row + std::string(20 - std::count(row.begin(), row.end(), ','), ',') + "\n";
  };
  for (double x = 1; x <= 16; ++x) {
    add(fmt::format("gemm,{},nvfp4,{},18944,65536", 2 * 4096 * x * 18944 * 65536 / (0.5 * 9000e6),
                    4096 * x));
    add(fmt::format("gqa_decode,{},,,,,{},50000,8,8,128,4096",
                    64 * x * 4096 * 8 * 256 * 2 / (0.6 * 7.7e6), 64 * x));
    add(fmt::format("linear_decode,{},,,,,{},9,,,,,qwen3.5-397b",
                    64 * x * 2 * 64 * 128 * 128 * 4 / (0.7 * 7.7e6), 64 * x));
    add(fmt::format("residual_mix,{},,,,,,,,,,,deepseek-v4-pro,{}",
                    1024 * x * 28 * 7168 / (0.4 * 7.7e6), 1024 * x));
    add(fmt::format("trtllm_nvfp4,{0},,,,,,,,,,,,8,8192,4096,{1},{1},,,{1}",
                    16 * x * 3 * 8192 * 4096 * 9 / 16 / (0.3 * 7.7e6), 16 * x));
    add(fmt::format("all_reduce,{},,,,,,,,,,,,,,,,,8,{}", 2 * 7.0 / 8 * 1e8 * x / (0.45 * 900e3),
                    1e8 * x));
  }
  const testing::TempDir dir;
  const Calibration result = fit_table(table, "b200", profile_named("ideal"));
  REQUIRE(result.families.size() == 6);
  for (const FamilyFit& fit : result.families) CHECK(fit.held_out.median < 0.02);
  const KernelFits fits = load_software(dir.write("p.yaml", profile_text({result}, "ideal")))
                              .kernels_on(gpu_named("b200"));
  CHECK(fits[KernelFamily::gemm_fp4].compute == Approx(0.5).epsilon(0.05));
  // With one shape of heads, some of this time may be put down to arithmetic.
  CHECK(fits[KernelFamily::gqa_decode].memory == Approx(0.6).epsilon(0.2));
  CHECK(fits[KernelFamily::linear_decode].memory == Approx(0.7).epsilon(0.05));
  CHECK(fits[KernelFamily::residual_mix].memory == Approx(0.4).epsilon(0.05));
  const auto& experts = fits.moe_backends[0][static_cast<std::size_t>(Precision::nvfp4)];
  CHECK(experts.value_or(KernelFit{}).memory == Approx(0.3).epsilon(0.05));
  CHECK(fits.all_reduce.nvlink == Approx(0.45).epsilon(0.05));
}

TEST_CASE("rows of whole blocks tell the indexer from core attention") {
  // Only the indexer grows with the context, and only core attention with what it picks.
  std::string table = "kernel,time_us,model,layer,tokens,context\n";
  for (double context = 1e5; context < 1e6; context += 7e4) {
    const double index_flops = 4096 * (context - 2048) / 4 * 2 * 64 * 128;
    table += fmt::format("compressed_prefill,{},deepseek-v4-pro,ratio_4,4096,{}\n",
                         4000 + index_flops / (0.25 * 2250e6), context);
  }
  const Calibration result = fit_table(table, "b200", profile_named("ideal"));
  CHECK(result.families.at(0).held_out.median < 0.02);
  const testing::TempDir dir;
  const KernelFit index =
      load_software(dir.write("p.yaml", profile_text({result}, "ideal")))
          .kernels_on(gpu_named("b200"))[KernelFamily::compressed_prefill_index];
  CHECK(index.compute / (1 + index.score_flops / (2 * 64 * 128)) == Approx(0.25).epsilon(0.05));

  const auto why = [](const std::string& row) {
    return testing::refusal([&] { fit_table("kernel,time_us,model,context\n" + row, "b200", {}); });
  };
  CHECK_THAT(why("compressed_decode,9,deepseek-v4-pro,9\n"), Catch::Contains("`layer`"));
  CHECK_THAT(why("sparse_decode,9,deepseek-v3,9\n"), Catch::Contains("0 kinds of layer"));
  CHECK_THAT(why("sparse_decode,9,,9\n"), Catch::Contains("needs model"));
}

TEST_CASE("times in the wrong unit and cells with no effect get warnings") {
  const testing::TempDir dir;
  const ProcessResult result = testing::run_epsim(
      {"calibrate", dir.write("m.csv", "kernel,time_us,m,n,k,batch\ngemm,0.2,4096,4096,4096,32\n"),
       "--gpu", "h800", "--out", dir / "p.yaml"});
  CHECK_THAT(result.err, Catch::Contains("gemm cannot be fitted") &&
                             Catch::Contains("m.csv:2: batch has no effect"));
  CHECK_THAT(read_file(dir / "p.yaml"), !Catch::Contains("gemm"));
}

TEST_CASE("bad measurements are refused with their line") {
  const auto why = [&](const std::string& rows) {
    return testing::refusal(
        [&] { fit_table("kernel,time_us,m,n,k\n" + rows, "h800", profile_named("ideal")); });
  };
  CHECK_THAT(why(""), Catch::Contains("no measurements"));
  CHECK_THAT(why("gem,1,1,1,1\n"), Catch::Contains("m.csv:2") && Catch::Contains("gemm"));
  CHECK_THAT(why("gemm,0,1,1,1\n"), Catch::Contains("time_us"));
  CHECK_THAT(why("gemm,1,1,1,1\ngemm,1,1,-4,1\n"), Catch::Contains("m.csv:3"));
  CHECK_THAT(why("mla_decode,1,1,1,1\n"), Catch::Contains("needs context"));
}

TEST_CASE("an extra column gets a note and a misspelt one is refused") {
  const testing::TempDir dir;
  const auto fit_with = [&](const std::string& column) {
    return testing::run_epsim(
        {"calibrate",
         dir.write("m.csv", "kernel,time_us,m,n,k," + column + "\ngemm,150,4096,4096,4096,2\n"),
         "--gpu", "h800", "--out", dir / "p.yaml"});
  };
  const ProcessResult extra = fit_with("Run number");
  CHECK(extra.status == 0);
  CHECK_THAT(extra.err, Catch::Contains("m.csv:1: the column 'Run number' is not used"));
  const ProcessResult misspelt = fit_with("grops");
  CHECK(misspelt.status == 2);
  CHECK_THAT(misspelt.err, Catch::Contains("did you mean 'groups'"));
}

}  // namespace epsim
