#include "analysis/timeline/replay.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "engine/messages/messages_backend.hpp"
#include "results/wording.hpp"

namespace epsim {

Json replay_json(const ReplayedStep& step) {
  Json json{{"unit", step.instance},
            {"step", step.number},
            {"start_s", step.start / second},
            {"run_step_ms", step.time_in_run / millisecond},
            {"step_ms", step.replay.trace.time() / millisecond},
            {"limit", break_down(step.replay.trace).limit}};
  json.update(messages_json(step.replay));
  return json;
}

std::string replay_text(const ReplayedStep& step) {
  return fmt::format(
      "Step {} of {}, at +{:.3f}s: {:.1f} ms in the run, {:.1f} ms replayed on messages\n"
      "  limited by {}\n\n{}",
      step.number, step.instance, step.start / second, step.time_in_run / millisecond,
      step.replay.trace.time() / millisecond, part_text(break_down(step.replay.trace).limit),
      messages_text(step.replay));
}

StepRecorder::StepRecorder(StepChoice choice, TimelineWindow window, RunOptions& options)
    : choice_(choice), window_(window) {
  options.observers.push_back(this);
  options.backend = [this, make_backend = options.backend](Platform& platform) {
    platform_ = &platform;
    return make_backend(platform);
  };
}

void StepRecorder::on_step(const Instance& instance, const StepLoad& load, Seconds start,
                           Seconds end) {
  const InstanceSite& site = instance.site;
  const std::uint64_t number = numbers_.next(site);
  if (!window_.overlaps(start, end) || site.pool != choice_.pool ||
      site.slot != choice_.instance.value_or(site.slot) ||
      number != choice_.step.value_or(number) || (longest_ && end - start <= longest_->duration)) {
    return;
  }
  longest_ = Recorded{site.slot,
                      number,
                      start,
                      end - start,
                      InstancePorts(*platform_, site.gpus),
                      step_input_of(instance, load)};
}

std::optional<ReplayedStep> StepRecorder::replay(const PoolDesign& design, MessageDetail detail,
                                                 std::uint64_t seed) const {
  if (!longest_) return {};
  return ReplayedStep{
      InstanceSite::name_of(design.name, longest_->slot),
      longest_->number,
      longest_->start,
      longest_->duration,
      {run_step_alone(design, longest_->ports, longest_->input, detail, seed), detail.flows}};
}

}  // namespace epsim
