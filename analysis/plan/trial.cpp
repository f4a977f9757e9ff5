#include "analysis/plan/trial.hpp"

#include <nlohmann/json.hpp>

#include "analysis/sweep/figures.hpp"
#include "core/process.hpp"

namespace epsim {
namespace {

/// Passes on a source's requests until the SLO is out of reach.
class GivingUp final : public RequestSource, public Observer {
 public:
  GivingUp(std::unique_ptr<RequestSource> source, const Slo& slo, std::uint64_t requests)
      : source_(std::move(source)),
        limits_(slo),
        misses_left_((1 - slo.attainment) * static_cast<double>(requests) + 1) {}

  std::span<const Request> next_batch() override {
    return misses_left_ < 0 ? std::span<const Request>() : source_->next_batch();
  }
  std::vector<std::string> notes() const override { return source_->notes(); }
  std::uint64_t skipped() const override { return source_->skipped(); }

  bool wants_requests() const override { return true; }
  void on_request(std::uint64_t /*number*/, const RequestRecord& request) override {
    if (!limits_.are_met_by(request)) --misses_left_;
  }

 private:
  std::unique_ptr<RequestSource> source_;
  SloLimits limits_;
  double misses_left_;
};

Json simulate_trial(const Scenario& scenario, std::uint64_t requests) {
  Deployment deployment(scenario);
  RunOptions options;
  std::unique_ptr<RequestSource>& source = deployment.workload.source;
  if (requests > many_requests) {
    auto giving_up = std::make_unique<GivingUp>(std::move(source), scenario.slo, requests);
    options.observers.push_back(giving_up.get());
    source = std::move(giving_up);
  }
  const RunResult result = run_scenario(scenario, std::move(deployment), options);
  Json record = run_record(result);
  const bool stopped_early = requests > many_requests && result.totals().arrived < requests;
  record["stopped_early"] = stopped_early;
  if (stopped_early) record[cost_field] = nullptr;  // the bill is for all of the traffic
  return record;
}

}  // namespace

Trial run_trial(const Scenario& scenario, std::uint64_t requests) {
  const Json record = answer_from_fork([&]() -> Json {
    try {
      return simulate_trial(scenario, requests);
    } catch (const InputError& error) {
      return {{"limit.cause", "impossible"}, {"limit.explanation", error.what()}};
    }
  });
  const auto count = [&](const char* field) { return std::fmax(0, figure_of(record, field)); };
  return {.meets_slo = record.value("slo.met", false) && !record.value("stopped_early", false),
          .attainment = count("slo.attainment"),
          .cause = record["limit.cause"],
          .explanation = record["limit.explanation"],
          .work = trial_overhead + count("requests.arrived") + count("prefill.steps") +
                  count("decode.steps"),
          .figures = record.dump()};
}

}  // namespace epsim
