#include "analysis/timeline/step_timeline.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "core/text.hpp"

namespace epsim {
namespace {

const char* microbatch_name(const Stage& stage) {
  if (stage.microbatch == whole_batch) return "whole batch";
  return stage.microbatch == 0 ? "microbatch a" : "microbatch b";
}

/// Viewers colour slices by name, so the name tells the microbatches apart.
std::string slice_name(const Stage& stage) {
  std::string name = stage_name(stage.kind);
  if (stage.draft > 0) return name + " (MTP)";
  if (stage.microbatch == whole_batch) return name;
  return name + (stage.microbatch == 0 ? " (a)" : " (b)");
}

TraceArguments kernel_arguments(const Operator& kernel) {
  TraceArguments arguments;
  const GemmShape& shape = kernel.gemm;
  if (shape.k > 0) {
    arguments.add("m", shape.rows).add("n", shape.n).add("k", shape.k);
    if (shape.groups != 1) arguments.add("groups", shape.groups);
  }
  if (kernel.flops > Flops{}) {
    arguments.add("gflop", kernel.flops / Flops{1e9})
        .add("bound", kernel.compute_bound ? "arithmetic" : "memory");
  }
  if (kernel.bytes > Bytes{}) arguments.add("bytes", std::round(kernel.bytes.value));
  return arguments;
}

class StepPainter {
 public:
  /// Of one pipeline stage, in a step that begins at `start`.
  StepPainter(TraceWriter& writer, const PipelineTrace& whole, int stage, Seconds start)
      : writer_(writer),
        trace_(whole.stages[stage]),
        costs_(trace_.design, trace_.execution),
        start_(start + whole.passage.legs[step_leg(stage)].start) {
    if (stage + 1 == std::ssize(whole.stages)) return;
    const Passage::Leg& send = whole.passage.legs[send_leg(stage)];
    send_ = {start + send.start, start + send.end};
  }

  /// No GPU has more.
  std::size_t events_per_gpu() const {
    constexpr std::size_t names = 5;         // and a send
    constexpr std::size_t per_exchange = 5;  // its two parts, the wait and the arrow's two ends
    std::size_t events = names;
    for (int index = 0; index < std::ssize(trace_.stages()); ++index) {
      events += 1 + (trace_.stages()[index].is_exchange()
                         ? per_exchange
                         : trace_.operators(costs_, trace_.gpus[0], index).size());
    }
    return events;
  }

  void draw_gpu(int gpu, const std::string& instance) {
    const GpuTrace& self = trace_.gpus[gpu];
    const int number = trace_.first_gpu() + gpu;
    std::string name = fmt::format("{}{}GPU {}", instance, instance.empty() ? "" : " ", number);
    if (trace_.design.layout.pp > 1)
      name += fmt::format(", stage {}", trace_.execution.pipeline_stage);
    if (!self.stands_for.empty()) name += fmt::format(" ({})", self.stands_for);
    if (self.speed != 1) name += fmt::format(" at {:g}% speed", 100 * self.speed);
    const int process = writer_.add_process(name, number - max_instance_gpus);
    const Streams streams{writer_.add_thread(process, "compute"),
                          writer_.add_thread(process, "network")};
    drawn_[gpu] = streams;
    for (int index = 0; index < std::ssize(trace_.stages()); ++index) {
      if (trace_.stages()[index].is_exchange()) {
        draw_exchange(streams.network, trace_.stages()[index], self.stages[index]);
      } else {
        draw_kernels(streams.compute, gpu, index);
      }
    }
    if (!send_) return;
    const Bytes bytes = sent_between_stages(trace_.design.layout).of(self.batch) *
                        activation_between_stages(trace_.design.model);
    writer_.slice(streams.network, "send to the next stage", "network", send_->start, send_->end,
                  TraceArguments().add("bytes_sent", std::round(bytes.value)));
  }

  void draw_arrows() {
    for (int index = 0; index < std::ssize(trace_.stages()); ++index) {
      if (const std::optional<int> exchange = trace_.stages()[index].awaited())
        draw_arrows(index, *exchange);
    }
  }

 private:
  /// Each GPU's stage that needs an exchange gets one arrow: from the sender that it waited for
  /// longest, or if that one is not drawn, from the last to begin of those that are.
  void draw_arrows(int index, int exchange) {
    const auto sending = [&](int gpu) { return trace_.gpus[gpu].stages[exchange]; };
    std::vector<int> latest;
    for (const auto& gpu : drawn_) latest.push_back(gpu.first);
    std::stable_sort(latest.begin(), latest.end(),
                     [&](int a, int b) { return sending(a).start > sending(b).start; });
    for (const auto& [gpu, streams] : drawn_) {
      int sender = sending(gpu).last_sender;
      if (!drawn_.contains(sender)) sender = latest.front();
      if (sender == gpu) sender = latest[latest.front() == gpu && latest.size() > 1 ? 1 : 0];
      const StageRun sent = sending(sender);
      const StageRun& user = trace_.gpus[gpu].stages[index];
      if (!has_length(sent) || !has_length(user)) continue;
      writer_.arrow(slice_name(trace_.stages()[exchange]), drawn_[sender].network,
                    start_ + sent.flowing, streams.compute, start_ + user.start);
    }
  }

  struct Streams {
    TraceWriter::Thread compute;
    TraceWriter::Thread network;
  };

  bool has_length(const StageRun& run) const {
    return TraceWriter::has_length(start_ + std::max(run.start, run.flowing), start_ + run.end);
  }

  void draw_exchange(TraceWriter::Thread stream, const Stage& stage, const StageRun& run) {
    TraceArguments arguments;
    arguments.add("layer", stage.layer)
        .add("bytes_sent", std::round(run.sent.value))
        .add("bytes_received", std::round(run.received.value));
    if (run.last_sender >= 0) arguments.add("last_sender", trace_.first_gpu() + run.last_sender);
    writer_.slice(stream, slice_name(stage), microbatch_name(stage), start_ + run.start,
                  start_ + run.end, arguments);
    if (run.flowing <= run.start) return;
    writer_.slice(stream, "barrier and notify", "wait", start_ + run.start, start_ + run.flowing);
    writer_.slice(stream, "transfer", "network", start_ + run.flowing, start_ + run.end);
  }

  void draw_kernels(TraceWriter::Thread stream, int gpu, int index) {
    const Stage& stage = trace_.stages()[index];
    const GpuTrace& self = trace_.gpus[gpu];
    const StageRun& run = self.stages[index];
    if (const std::optional<int> exchange = stage.awaited()) {
      writer_.slice(stream, "wait for " + slice_name(trace_.stages()[*exchange]), "wait",
                    start_ + self.stages[stage.after.front()].end, start_ + run.start);
    }
    TraceArguments arguments;
    arguments.add("layer", stage.layer);
    if (serves_experts(stage.kind)) {
      arguments.add("token_copies", run.experts.rows);
    } else if (stage.is_collective()) {
      arguments.add("bytes_sent", std::round(run.sent.value));
    } else if (stage.kind == StageKind::attention_core) {
      arguments.add("tokens", self.batch.tokens() * batch_share(stage))
          .add("kv_tokens", self.batch.kv_tokens() * batch_share(stage));
    }
    writer_.slice(stream, slice_name(stage), microbatch_name(stage), start_ + run.start,
                  start_ + run.end, arguments);
    if (stage.is_collective()) return;
    const std::vector<Operator> kernels = trace_.operators(costs_, self, index);
    Seconds begin = run.start;
    for (const Operator& kernel : kernels) {
      const Seconds end =
          &kernel == &kernels.back() ? run.end : std::min(run.end, begin + kernel.time);
      writer_.slice(stream, kernel.name, "kernel", start_ + begin, start_ + end,
                    kernel_arguments(kernel));
      begin = end;
    }
  }

  TraceWriter& writer_;
  const StepTrace& trace_;
  StageCosts costs_;
  Seconds start_;
  std::optional<Passage::Leg> send_;
  std::map<int, Streams> drawn_;
};

}  // namespace

std::optional<std::string> write_step_timeline(TraceWriter& writer, const PipelineTrace& trace,
                                               StepView view) {
  std::vector<StepPainter> painters;
  std::size_t events_per_gpu = 1;
  for (int stage = 0; stage < std::ssize(trace.stages); ++stage) {
    events_per_gpu = std::max(
        events_per_gpu, painters.emplace_back(writer, trace, stage, view.start).events_per_gpu());
  }
  const std::size_t room = std::max<std::size_t>(1, view.max_events / events_per_gpu);
  std::optional<std::string> warning;
  if (view.gpus.size() > room) {
    warning = fmt::format(
        "the timeline is capped at {} events, so it shows only the first {} of {} GPUs; choose "
        "some with --gpus, or fewer layers with --layers",
        with_commas(static_cast<double>(view.max_events)), room, view.gpus.size());
    view.gpus.resize(room);
  }
  const int each = static_cast<int>(trace.stages.front().gpus.size());
  for (const int gpu : view.gpus) painters[gpu / each].draw_gpu(gpu % each, view.instance);
  for (StepPainter& painter : painters) painter.draw_arrows();
  return warning;
}

}  // namespace epsim
