#include "analysis/timeline/fleet_timeline.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/quantities.hpp"
#include "core/random.hpp"
#include "core/text.hpp"

namespace epsim {
namespace {

std::string offset_text(Seconds time) { return fmt::format("+{:.3f}s", time / second); }

}  // namespace

FleetTimeline::FleetTimeline(TraceWriter& writer, TimelineWindow window,
                             std::vector<std::string> classes, std::vector<PoolLabel> pools,
                             std::size_t max_events)
    : writer_(writer),
      window_(window),
      classes_(std::move(classes)),
      pools_(std::move(pools)),
      max_events_(max_events),
      fleet_(writer.add_process("fleet", 0)) {}

FleetTimeline::InstanceTrack& FleetTimeline::track_of(const InstanceSite& site, Seconds start) {
  const std::pair key(site.pool, site.slot);
  if (const auto known = instances_.find(key); known != instances_.end()) return known->second;
  const int process =
      writer_.add_process(site.name(), 2 + site.slot + site.pool * max_platform_gpus);
  return instances_.emplace(key, InstanceTrack{process, {writer_, process, *site.design}, start})
      .first->second;
}

void FleetTimeline::on_step(const Instance& instance, const StepLoad& load, Seconds start,
                            Seconds end) {
  const std::uint64_t number = numbers_.next(instance.site);
  last_step_end_ = std::max(last_step_end_, end);
  if (is_capped_ || !window_.overlaps(start, end)) return;
  if (writer_.events() >= max_events_) {
    is_capped_ = true;
    window_.to = end;
    return;
  }
  InstanceTrack& track = track_of(instance.site, start);
  const int process = track.process;
  if (TraceWriter::has_length(track.busy_until, start))
    writer_.counter(process, "batch", track.busy_until, 0);
  const Passage alone{{{start, end}, {end, end}}};
  if (instance.passage == nullptr) start = std::max(start, track.busy_until);
  track.busy_until = end;

  const double ranks = instance.site.design->layout.ranks();
  TraceArguments arguments;
  arguments.add("step", static_cast<double>(number))
      .add("requests", load.mean.requests() * ranks)
      .add("tokens", load.mean.tokens() * ranks)
      .add("kv_tokens", std::round(load.mean.kv_tokens() * ranks))
      .add("most_tokens_on_a_rank", load.peak.tokens())
      .add("most_kv_tokens_on_a_rank", std::round(load.peak.kv_tokens()));
  const bool is_mixed = load.has_prompts() && load.mean.decode.requests > 0;
  if (is_mixed) arguments.add("prompt_tokens", load.mean.prefill.tokens * ranks);
  const char* const name = load.has_prompts() ? "prefill" : "decode";
  track.steps.draw(is_mixed ? "mixed" : name,
                   instance.passage != nullptr ? *instance.passage : alone, arguments);
  writer_.counter(process, "batch", start, load.mean.tokens() * ranks);
  writer_.counter(process, "queue", end, static_cast<double>(instance.queued()));
  writer_.counter(process, "KV use (%)", end, 100 * instance.kv_use());
}

void FleetTimeline::on_request(std::uint64_t number, const RequestRecord& request) {
  if (request.arrival < window_.from || request.arrival >= window_.to) return;
  samples_.emplace(mix_bits(number + 1), Sample{number, request});
  if (samples_.size() > timeline_requests) samples_.erase(std::prev(samples_.end()));
}

void FleetTimeline::on_nodes(Seconds time, const std::vector<double>& nodes) {
  if (time <= window_.from) nodes_.clear();
  if (time < window_.to) nodes_.push_back({time, nodes});
}

void FleetTimeline::write_nodes(const NodeCount& count) {
  for (std::size_t pool = 0; pool < pools_.size(); ++pool) {
    writer_.counter(fleet_, fmt::format("{} nodes", pools_[pool].name),
                    std::max(count.time, window_.from), count.nodes[pool]);
  }
}

void FleetTimeline::write_request(int process, const Sample& sample) {
  const RequestRecord& request = sample.request;
  const bool completed = request.outcome == Outcome::completed;
  const char* const outcome = outcome_names[static_cast<int>(request.outcome)];
  TraceArguments arguments;
  arguments.add("number", static_cast<double>(sample.number))
      .add("class", classes_[request.traffic_class])
      .add("model", pools_[request.pool].model)
      .add("pool", pools_[request.pool].name)
      .add("outcome", outcome)
      .add("input_tokens", static_cast<double>(request.tokens.input))
      .add("cache_hit_tokens", static_cast<double>(request.tokens.cache_hit))
      .add("output_tokens", static_cast<double>(request.tokens.output));
  if (request.decode_pool != request.pool)
    arguments.add("decode_pool", pools_[request.decode_pool].name);
  if (completed) arguments.add("ttft_ms", request.ttft / millisecond);
  const std::string name = completed ? "request" : fmt::format("request ({})", outcome);
  writer_.begin_span(process, sample.number, name, request.arrival, arguments);
  Seconds time = request.arrival;
  for (std::size_t stage = 0; completed && stage < request.stages.size(); ++stage) {
    const Seconds end = time + request.stages[stage];
    if (!TraceWriter::has_length(time, end)) continue;
    writer_.begin_span(process, sample.number, request_stage_names[stage], time);
    writer_.end_span(process, sample.number, request_stage_names[stage], end);
    time = end;
  }
  writer_.end_span(process, sample.number, name, time);
}

std::vector<std::string> FleetTimeline::finish() {
  for (auto& [instance, track] : instances_) {
    track.steps.drain();
    if (track.busy_until < window_.to && !is_capped_)
      writer_.counter(track.process, "batch", track.busy_until, 0);
  }
  for (const NodeCount& nodes : nodes_) write_nodes(nodes);
  const int process = writer_.add_process("sampled requests", 1);
  std::map<std::uint64_t, const Sample*> by_arrival;
  for (const auto& [hash, sample] : samples_) by_arrival[sample.number] = &sample;
  for (const auto& [number, sample] : by_arrival) write_request(process, *sample);

  if (is_capped_) {
    return {
        fmt::format("the timeline is capped at {} events, so it stops at {}; narrow it with "
                    "--window, such as --window {}..{}",
                    with_commas(static_cast<double>(max_events_)), offset_text(window_.to),
                    offset_text(window_.from), offset_text((window_.from + window_.to) / 2))};
  }
  if (instances_.empty()) {
    return {
        fmt::format("no step ran in the timeline's window, which starts at {}; the run's last "
                    "step ended at {}",
                    offset_text(window_.from), offset_text(last_step_end_))};
  }
  return {};
}

}  // namespace epsim
