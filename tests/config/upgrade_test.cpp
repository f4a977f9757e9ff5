#include "config/upgrade.hpp"

#include <catch2/catch.hpp>
#include <nlohmann/json.hpp>

#include "config/yaml.hpp"
#include "support/support.hpp"

namespace epsim::testing {
namespace {

/// `own`, upgraded and laid over `base`.
Json upgraded(StoredFile kind, const std::string& own, const std::string& base = "{}") {
  Node top = parse_yaml(own, "own.yaml");
  Node merged = parse_yaml(base, "base.yaml");
  upgrade(kind, top, merged);
  overlay(merged, top);
  return to_json(merged);
}

Json as_written(const std::string& yaml) { return to_json(parse_yaml(yaml, "expected.yaml")); }

}  // namespace

TEST_CASE("a key's old name gives way to its new one") {
  CHECK(upgraded(StoredFile::profile_changes, "all_reduce_latency: 5us") ==
        as_written("kernels: {all_reduce: {latency: 5us}}"));
  CHECK_THAT(refusal([] {
               upgraded(StoredFile::profile,
                        "{all_reduce_latency: 5us, kernels: {all_reduce: {latency: 6us}}}");
             }),
             Catch::Contains("also given as kernels.all_reduce.latency"));
}

TEST_CASE("collectives take the rate of the combine only where no profile gives theirs") {
  const Json kernels = upgraded(StoredFile::profile, "normal: {combine: {nic: 0.5}}",
                                "kernels: {all_gather: {nic: 0.9}}")["kernels"];
  CHECK(kernels["all_reduce"] == as_written("nic: 0.5"));
  CHECK(kernels["all_gather"] == as_written("nic: 0.9"));
}

TEST_CASE("the fits of DeepEP's exchanges move to the kernels") {
  CHECK(upgraded(StoredFile::profile_changes,
                 "{normal: {dispatch: {nic: 0.5}, sms: 20}, low_latency: {combine: {nic: 0.6}}}",
                 "kernels: {normal_dispatch: {nic: 0.9, nvlink: 0.7}}") ==
        as_written("{kernels: {normal_dispatch: {nic: 0.5, nvlink: 0.7}, low_latency_combine: "
                   "{nic: 0.6}}, normal: {sms: 20}, low_latency: {}}"));
}

TEST_CASE("a shape of zero is one that the attention lacks, whatever its base has") {
  CHECK(upgraded(StoredFile::model, "attention: {kv_rank: 0}",
                 "attention: {heads: 8, kv_rank: 512}") == as_written("attention: {heads: 8}"));
  CHECK(upgraded(StoredFile::model, "attention: [{kv_heads: 2, q_rank: 0}]") ==
        as_written("attention: [{kv_heads: 2}]"));
}

}  // namespace epsim::testing
