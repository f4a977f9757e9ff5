// A libFuzzer target for the parser that $EPSIM_FUZZ names. Any input must give a result, or an
// InputError that says where the fault is and what to do; whatever else happens is a fault.

#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <map>

#include "analysis/calibrate/measurements.hpp"
#include "analysis/launch/import.hpp"
#include "analysis/monitoring/inferred.hpp"
#include "analysis/runs/measured_run.hpp"
#include "analysis/serve/api_request.hpp"
#include "config/yaml.hpp"
#include "core/log.hpp"
#include "core/quantities.hpp"
#include "experts/popularity.hpp"
#include "mutator.hpp"
#include "sandbox.hpp"
#include "scenario/deployment.hpp"
#include "workload/sessions/session_player.hpp"
#include "workload/sessions/session_trace.hpp"
#include "workload/trace/trace_file.hpp"

namespace epsim::fuzz {
namespace {

void expect(bool holds) {
  if (!holds) std::abort();
}

[[noreturn]] void fail(const char* fault, const InputError& error) {
  std::fprintf(stderr, "%s: %s\n", fault, error.what());
  std::abort();
}

template <class Q>
void round_trip(const std::string& text) {
  if (const std::optional<Q> value = parse_quantity<Q>(text)) {
    expect(parse_quantity<Q>(exact_text(*value)) == value);
    rounded_text(*value);
  }
}

void fuzz_units(const std::string& text) {
  round_trip<Seconds>(text);
  round_trip<Bytes>(text);
  round_trip<Bandwidth>(text);
  round_trip<FlopRate>(text);
  if (const std::optional<Moment> moment = parse_moment(text))
    expect(parse_moment(moment_text(*moment))->time == moment->time);
}

/// Relative paths lead to the built-in samples.
Scenario scenario_in(const std::string& text) {
  return read_scenario(parse_yaml(text, builtin_path("scenarios/fuzz.yaml")));
}

void fuzz_scenario(const std::string& text) { scenario_in(text); }

/// All that `epsim check` does, which takes many times as long as reading.
void fuzz_deployment(const std::string& text) {
  const Scenario scenario = scenario_in(text);
  Deployment(scenario).workload.source->next_batch();
  scenario_yaml(scenario);
}

void fuzz_platform(const std::string& text) { parse_platform(text, "fuzz.xml"); }

/// A config.json if it begins as one, and else a model in YAML.
void fuzz_model(const std::string& text) {
  const Path file = file_with(text.starts_with('{') ? "config.json" : "model.yaml", text);
  const double parameters = size_of(load_model(file)).parameters;
  expect(parameters > 0 && std::isfinite(parameters));
}

void fuzz_software(const std::string& text) {
  const Software software = load_software(file_with("profile.yaml", text));
  static const Gpu gpu = load_gpu(find_builtin_or_file(gpu_folder, "l4"));
  software.fused_experts_on(gpu, Precision::fp8, true);
  software.collectives_on(gpu).exchange(ExchangeKind::nvlink, true);
}

void fuzz_trace(const std::string& text) { read_whole_trace(file_with("trace", text), 1024); }

/// Once every turn is answered, each has been sent exactly once and each session has ended.
void fuzz_sessions(const std::string& text) {
  const SessionTrace trace = read_sessions(file_with("trace", text), {});
  SessionPlayer player;
  for (const SessionTrace::Entry& entry : trace.sessions) {
    const Session session{entry.script};
    player.begin({.session = &session}, entry.start);
  }
  std::uint64_t sent = 0;
  std::size_t ended = 0;
  for (Seconds last; player.next_time() < Seconds::infinite(); ++sent) {
    const Request request = player.next();
    expect(request.arrival >= std::exchange(last, request.arrival));
    expect(Prefix::of(request.branches).tokens < request.input_tokens + request.output_tokens);
    const TurnId id = player.next_id();
    player.advance();
    ended += player.answered(id, request.arrival + second, false) ? 1 : 0;
  }
  expect(sent == trace.turns && ended == trace.sessions.size());
}

/// The scenario that comes of any commands must be one that can be read.
void fuzz_launch(const std::string& text) {
  const std::string yaml = launch::import_commands(text, "fuzz.sh").yaml({});
  try {
    read_scenario(parse_yaml(yaml, "fuzz.yaml"));
  } catch (const InputError& error) {
    fail("the imported scenario is refused", error);
  }
}

void fuzz_metrics(const std::string& text) {
  monitoring::SeriesSet set({});
  monitoring::add_metrics(set, text, "fuzz.prom");
  if (!set.all.empty())
    monitoring::traffic_of(monitoring::monitor(std::move(set), {{"fuzz.prom"}}));
}

void fuzz_api(const std::string& text) {
  for (const bool is_chat : {false, true}) {
    try {
      serve::parse_api_request(text, is_chat);
    } catch (const serve::ApiError& error) {
      serve::error_json(error.status, error.message);
    }
  }
}

void fuzz_runs(const std::string& text) {
  read_scenario(read_runs(file_with("runs.csv", text), {}).front().scenario);
}

void fuzz_results(const std::string& text) {
  static const Node deployment = parse_yaml(
      "{model: llama-3.3-70b, platform: h200, software: vllm, colocated: {gpus: 2}}", "fuzz.yaml");
  read_bench_results(file_with("results.json", text), deployment, {});
}

/// A fit needs a time for every row that was accepted.
void fuzz_kernels(const std::string& text) {
  static const Gpu gpu = load_gpu(find_builtin_or_file(gpu_folder, "b200"));
  static const Software software = load_software(find_builtin_or_file(software_folder, "sglang"));
  for (const Measurement& row :
       measurements_of(read_timings({file_with("kernels.csv", text)}, {gpu}).by_gpu.at(gpu.name),
                       gpu, software.fits.kernels)) {
    const Seconds time = row.predict(software);
    expect(time >= Seconds{} && time < Seconds::infinite());
  }
}

void fuzz_experts(const std::string& text) {
  const Skew skew = measure_skew(read_logical_count(file_with("load", text)), 1);
  expect(std::isfinite(skew.experts) && std::isfinite(skew.groups));
}

using Target = void (*)(const std::string&);

Target chosen_target() {
  const std::map<std::string, Target> targets{
      {"units", fuzz_units},     {"scenario", fuzz_scenario}, {"deployment", fuzz_deployment},
      {"model", fuzz_model},     {"platform", fuzz_platform}, {"software", fuzz_software},
      {"launch", fuzz_launch},   {"trace", fuzz_trace},       {"sessions", fuzz_sessions},
      {"runs", fuzz_runs},       {"results", fuzz_results},   {"kernels", fuzz_kernels},
      {"experts", fuzz_experts}, {"metrics", fuzz_metrics},   {"api", fuzz_api}};
  log_errors_only();
  return targets.at(std::getenv("EPSIM_FUZZ"));
}

void check_refusal(const InputError& error) {
  const bool names_file = dynamic_cast<const SettingError*>(&error) == nullptr &&
                          !std::string_view(error.what()).starts_with(error.problem);
  if (!names_file || error.remedy.empty()) fail("the refusal lacks a file or a remedy", error);
}

}  // namespace
}  // namespace epsim::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace epsim::fuzz;
  static const Target target = chosen_target();
  static const bool keeps_only_accepted = std::getenv("EPSIM_FUZZ_ONLY_ACCEPTED") != nullptr;
  const Sandbox sandbox;
  bool is_refused = false;
  try {
    target({data, data + size});
  } catch (const epsim::InputError& error) {
    check_refusal(error);
    is_refused = true;
  }
  if (is_refused && keeps_only_accepted) forget_coverage();
  return 0;
}
