#include "analysis/audit/auditor.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <set>

#include "analysis/timeline/step_timeline.hpp"
#include "core/log.hpp"
#include "core/quantities.hpp"
#include "engine/messages/trace_totals.hpp"
#include "results/audit_report.hpp"
#include "results/messages_step.hpp"

namespace epsim {
namespace {

// A job's first letter says what is wanted of the step that follows it.
constexpr char figures_job = 'f';
constexpr char trace_job = 't';

constexpr int most_scheduled_steps = 20'000;
constexpr const char* audit_remedy = "give a longer time between them, or none";

std::string trace_name(const PoolDesign& pool) { return "audit-" + pool.name + ".json.gz"; }

void check_affordable(const Deployment& deployment, Seconds interval) {
  const double rounds = std::ceil(deployment.workload.duration.value_or(Seconds{}) / interval);
  const double steps = rounds * static_cast<double>(deployment.designs.size());
  Seconds estimate;
  for (const PoolDesign& pool : deployment.designs) estimate += rounds * replay_host_time(pool);
  if (steps <= most_scheduled_steps && estimate <= max_host_time) return;
  throw SettingError(
      "audit",
      fmt::format("its {:.0f} steps would take about {} to replay; the limits are "
                  "{} and {}",
                  steps, rounded_text(estimate), most_scheduled_steps, exact_text(max_host_time)),
      audit_remedy);
}

/// Of the pipeline's slowest stage, with the instance's own numbers.
Json replay_figures(const PipelineTrace& whole) {
  const StepTrace& trace = whole.slowest();
  const LinkUse link = busiest_links(trace).front();
  const GpuUse gpu = slowest_gpus(trace).front();
  return {{"time", whole.time().value},
          {"link", link.bytes > Bytes{} ? link.name : ""},
          {"link_use", link.busy / trace.step},
          {"gpu", trace.first_gpu() + gpu.gpu},
          {"gpu_use", gpu.computing / trace.step}};
}

/// Calls `visit` with each slow GPU that is the instance's own, and its number there.
template <class Visit>
void for_each_slow_gpu(const SampledStep& step, const Visit& visit) {
  for (int index = 0; index < step.head.gpus.count; ++index) {
    for (const SampledStep::SlowGpu& slow : step.slow_gpus) {
      if (slow.gpu == step.head.gpus[index]) visit(index, slow);
    }
  }
}

std::string slow_parts_text(const SampledStep& step) {
  std::vector<std::string> parts;
  for_each_slow_gpu(step, [&](int index, const SampledStep::SlowGpu& slow) {
    if (slow.speed != 1) parts.push_back(fmt::format("GPU {} at {:g}%", index, 100 * slow.speed));
    if (slow.nic_speed != 1)
      parts.push_back(fmt::format("the NIC of GPU {} at {:g}%", index, 100 * slow.nic_speed));
  });
  return fmt::to_string(fmt::join(parts, " and "));
}

AuditedStep audited(const SampledStep& step, const Json& figures) {
  const SampledStep::Head& head = step.head;
  return {.at = head.at,
          .pool = head.pool,
          .slot = head.slot,
          .reason = head.reason,
          .kind = head.execution.replays_graph ? "decode"
                  : head.has_decodes           ? "mixed"
                                               : "prefill",
          .fast = head.fast,
          .messages = {figures["time"].get<double>()},
          .busiest_link = figures["link"],
          .link_use = figures["link_use"],
          .gpu_use = figures["gpu_use"],
          .busiest_gpu = figures["gpu"],
          .kv_transfers = static_cast<int>(step.transfers.size()),
          .slow_parts = slow_parts_text(step)};
}

/// All of a wide instance would be a million events. The slow parts say most, and then each stage's
/// busiest GPUs, beside its least busy.
std::vector<int> gpus_worth_showing(const SampledStep& step, const PipelineTrace& trace) {
  constexpr std::size_t enough = 8;
  std::set<int> shown;
  for_each_slow_gpu(step, [&](int index, const auto& /*slow*/) { shown.insert(index); });
  const std::size_t each = std::max<std::size_t>(2, enough / trace.stages.size());
  for (const StepTrace& stage : trace.stages) {
    const std::vector<GpuUse> uses = slowest_gpus(stage);
    shown.insert(stage.first_gpu() + uses.back().gpu);
    for (const GpuUse& use : std::span(uses).first(std::min(each - 1, uses.size())))
      shown.insert(stage.first_gpu() + use.gpu);
  }
  return {shown.begin(), shown.end()};
}

}  // namespace

Auditor::Auditor(const Scenario& scenario, Seconds interval, const Deployment& deployment,
                 RunOptions& options)
    : designs_(deployment.designs),
      seed_(scenario.seed),
      interval_(interval),
      sampler_(scenario, interval, deployment.workload,
               [this](const SampledStep& step) { take(step); }) {
  locating(scenario.source, [&] { check_affordable(deployment, interval); });
  options.observers.push_back(&sampler_);
  // The platform is loaded by then and no actor has run, which is how each replay must find it.
  options.backend = [this, make_backend = options.backend](Platform& platform) {
    cores_.emplace([&](const std::string& job) { do_job(job, platform); });
    return sampler_.tap(make_backend(platform), platform);
  };
}

std::vector<std::string> Auditor::trace_names() const {
  std::vector<std::string> names;
  std::ranges::transform(designs_, std::back_inserter(names), trace_name);
  return names;
}

void Auditor::take(const SampledStep& step) {
  // A trace's length is not known beforehand.
  if (step.head.reason == AuditReason::schedule && ++scheduled_ > most_scheduled_steps) {
    throw SettingError("audit",
                       fmt::format("it has passed the limit of {} steps", most_scheduled_steps),
                       audit_remedy);
  }
  cores_.value().add(figures_job + packed(step));
  taken_.push_back(step);
}

void Auditor::do_job(std::string_view job, Platform& platform) const {
  const SampledStep step = unpacked_step(job.substr(1));
  const PoolDesign& design = designs_[step.head.pool];
  const PipelineTrace trace = replay_sampled(step, design, platform, seed_);
  if (job.front() == figures_job) return fmt::print("{}", json_text(replay_figures(trace)));
  TraceWriter writer("/dev/stdout");
  write_step_timeline(writer, trace,
                      {gpus_worth_showing(step, trace),
                       InstanceSite::name_of(design.name, step.head.slot), step.head.at});
  writer.commit();
}

void Auditor::save_slowest(Audit& audit, const Path& folder) {
  std::map<PoolId, std::size_t> slowest;
  for (std::size_t index = 0; index < audit.steps.size(); ++index) {
    std::size_t& own = slowest.try_emplace(audit.steps[index].pool, index).first->second;
    if (audit.steps[index].messages > audit.steps[own].messages) own = index;
  }
  for (const auto& [pool, index] : slowest) cores_.value().add(trace_job + packed(taken_[index]));
  FileSet files;
  std::vector<ProcessResult> traces = cores_.value().finish();
  for (const auto& [pool, index] : slowest) {
    audit.steps[index].trace = trace_name(designs_[pool]);
    files.emplace_back(audit.steps[index].trace, output_of(std::move(traces[files.size()])));
  }
  write_files(folder, files);
}

void Auditor::finish(RunResult& result, const std::optional<Path>& folder) {
  sampler_.finish(result);
  Audit& audit = result.audit.emplace(Audit{interval_});
  for (ProcessResult& replay : cores_.value().finish()) {
    audit.steps.push_back(
        audited(taken_[audit.steps.size()], Json::parse(output_of(std::move(replay)))));
  }
  if (folder) save_slowest(audit, *folder);
  std::stable_sort(audit.steps.begin(), audit.steps.end(),
                   [](const AuditedStep& a, const AuditedStep& b) { return a.at < b.at; });
  for (std::string& warning : audit_warnings(result, audit))
    result.warnings.push_back(std::move(warning));
}

}  // namespace epsim
