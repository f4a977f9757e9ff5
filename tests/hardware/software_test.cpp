#include "hardware/software.hpp"

#include <catch2/catch.hpp>
#include <fstream>

#include "support/support.hpp"

namespace epsim {
namespace {

/// Of a generation that no profile here has fits for.
Gpu sheet_named(const std::string& name) { return {.name = name}; }

}  // namespace

TEST_CASE("a profile gives only what differs from its base") {
  const testing::TempDir dir;
  const Software base = load_software(find_builtin_or_file(software_folder, "sglang-2025-05"));
  dir.write("first.yaml", "base: sglang-2025-05\ngpus: {B200: {gemm: {compute: 0.5}}}\n");
  const Software own =
      load_software(dir.write("own.yaml", "base: first.yaml\nkernels: {gemm: {memory: 0.25}}\n"));
  constexpr KernelFamily gemm = KernelFamily::gemm;
  CHECK(own.name == "own");
  CHECK((own.fits.normal == base.fits.normal));
  CHECK(own.kernels_on(sheet_named("b200"))[gemm].compute == 0.5);
  CHECK(own.kernels_on(sheet_named("b200"))[gemm].memory == 0.25);
  CHECK(own.kernels_on(sheet_named("other"))[gemm].compute == base.fits.kernels[gemm].compute);
  CHECK(own.kernels_on(sheet_named("h20"))[gemm].compute ==
        base.kernels_on(sheet_named("h20"))[gemm].compute);
  CHECK(own.kernels_on(sheet_named("h20"))[gemm].memory == 0.25);
}

TEST_CASE("a GPU takes the fits of the one that it is like") {
  const testing::TempDir dir;
  const Software own = load_software(dir.write("own.yaml", R"(
base: ideal
kernels: {like: first}
gpus:
  first: {like: '', gemm: {compute: 0.5, memory: 0.4}}
  second: {like: first, gemm: {memory: 0.3}}
  third: {like: second}
)"));
  const auto gemm = [&](const char* gpu) {
    return own.kernels_on(sheet_named(gpu))[KernelFamily::gemm];
  };
  CHECK(gemm("third").compute == 0.5);
  CHECK(gemm("third").memory == 0.3);
  CHECK(gemm("unknown").memory == 0.4);
  CHECK(own.kernels_on(sheet_named("third")).is_borrowed);
  CHECK(!own.kernels_on(sheet_named("second")).is_borrowed);
  CHECK_THAT(testing::refusal(
                 [&] { load_software(dir.write("p.yaml", "gpus: {a: {like: b}, b: {like: a}}")); }),
             Catch::Contains("leads to no GPU"));
}

TEST_CASE("an exchange's fit on a GPU starts from the general one") {
  const testing::TempDir dir;
  const Software own = load_software(dir.write("own.yaml", R"(
kernels: {normal_dispatch: {nic: 0.5, nvlink: 0.4}}
gpus: {h20: {normal_dispatch: {nic: 0.3}}}
)"));
  for (const ExchangeKind kind : {ExchangeKind::normal, ExchangeKind::nvlink}) {
    CHECK(own.kernels_on(sheet_named("h20")).exchange(kind, true).nic == 0.3);
    CHECK(own.kernels_on(sheet_named("h20")).exchange(kind, true).nvlink == 0.4);
    CHECK(own.kernels_on(sheet_named("h100")).exchange(kind, true).nic == 0.5);
  }
}

TEST_CASE("launch options are rules, also in the sections that they share with costs") {
  const testing::TempDir dir;
  const Software base = load_software(find_builtin_or_file(software_folder, "vllm"));
  const Software own = load_software(dir.write("own.yaml", R"(
base: vllm
graphs: {max_batch: 7}
first_moe_backends: [cutlass]
nvlink_all_to_all: true
host: {overlaps: false}
in_service: {fused_all_reduce: true}
front_end: {receive_interval: 2, stream_interval: 3}
)"));
  CHECK((own.fits == base.fits && own.costs == base.costs));
  CHECK((own.rules.fused_all_reduce && !own.rules.overlaps_scheduling));
  CHECK(own.rules.receive_interval == 2);
  CHECK(own.rules.stream_interval == 3);
}

TEST_CASE("a profile is read again when its file or its base has changed") {
  const testing::TempDir dir;
  const auto write = [&](const char* name, const std::string& text) {
    std::ofstream(dir / name) << text;
    return load_software(dir / "own.yaml").costs.masked_gemm_stretch;
  };
  CHECK(write("own.yaml", "masked_gemm_stretch: 2") == 2);
  CHECK(write("own.yaml", "masked_gemm_stretch: 3") == 3);
  CHECK(write("base.yaml", "masked_gemm_stretch: 4") == 3);
  CHECK(write("own.yaml", "base: base.yaml") == 4);
  CHECK(write("base.yaml", "masked_gemm_stretch: 5") == 5);
}

TEST_CASE("a bad profile is refused with its line") {
  const testing::TempDir dir;
  const auto why = [&](const char* text) {
    return testing::refusal([&] { load_software(dir.write("p.yaml", text)); });
  };
  CHECK_THAT(why("base: p.yaml\n"), Catch::Contains("circle"));
  CHECK_THAT(why("base: ideal\nlaunch_gapp: 1us\n"),
             Catch::Contains("p.yaml:2") && Catch::Contains("launch_gap'"));
  CHECK_THAT(why("base: ideal\nkernels: {gemm: {compute: 0}}\n"), Catch::Contains("p.yaml:2"));
}

}  // namespace epsim
