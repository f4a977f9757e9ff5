#pragma once

#include "sweep/sweep_support.hpp"

namespace epsim::testing {

inline Path built_plugin(const std::string& name) {
  return program_path().parent_path() / "plugins" / (name + ".so");
}

/// `epsim run` of two one-GPU instances, with the policies of sources/probes.cpp.
inline ProcessResult run_with_probes(const Arguments& overrides, const Arguments& flags = {}) {
  const TempDir dir;
  const Path scenario = dir.write("s.yaml", R"(
model: gpt-oss-120b
platform: h200
warm_up: 0s
colocated: {gpus: 1, units: 2}
workload: {synthetic: {rate: 20, duration: 2s, input: {mean: 1000}, output: {mean: 20}}}
)");
  Arguments words{"run", scenario, "--no-advice", "--json", "--plugin", built_plugin("probes")};
  for (const std::string& assignment : overrides) words.push_back("--set=" + assignment);
  return run_epsim(words + flags);
}

inline Json summary_with_probes(const Arguments& overrides) {
  const ProcessResult result = run_with_probes(overrides);
  INFO(result.err);
  REQUIRE(result.status == 0);
  return Json::parse(result.out);
}

inline Arguments replaying(const Path& trace) {
  return {"workload.synthetic=none", "workload.trace=" + trace.string()};
}

inline Arguments in_two_pools() {
  return {"colocated=none", "prefill={gpus: 1, units: 2}", "decode={gpus: 1, units: 3}"};
}

}  // namespace epsim::testing
