#include "analysis/timeline/stage_tracks.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace epsim {

StageTracks::StageTracks(TraceWriter& writer, int process, const InstanceDesign& design)
    : writer_(writer) {
  const int stages = design.layout.pp;
  for (int stage = 0; stage < stages; ++stage) {
    const StageLayers layers = stage_layers(design.model, design.layout, stage);
    // Viewers sort tracks by name.
    const std::string name =
        fmt::format("stage {:0{}} (layers {} to {})", stage, std::to_string(stages - 1).size(),
                    layers.first, layers.first + layers.count - 1);
    tracks_.push_back({writer.add_thread(process, stages > 1 ? name : "steps")});
  }
}

void StageTracks::wait_until(Track& track, Seconds time) {
  if (time <= track.drawn_until) return;
  if (tracks_.size() > 1) writer_.slice(track.thread, "bubble", "wait", track.drawn_until, time);
  track.drawn_until = time;
}

void StageTracks::drain() {
  for (Track& track : tracks_) wait_until(track, empty_at_);
}

void StageTracks::draw(const char* name, const Passage& passage, const TraceArguments& arguments) {
  if (passage.start() > empty_at_) {
    drain();
    for (Track& track : tracks_) track.drawn_until = passage.start();
  }
  empty_at_ = std::max(empty_at_, passage.end());
  std::optional<Seconds> sent_from;  // a time within the last stage's slice
  for (int stage = 0; stage < std::ssize(tracks_); ++stage) {
    Track& track = tracks_[stage];
    const Passage::Leg& step = passage.legs[step_leg(stage)];
    wait_until(track, step.start);
    const Seconds start = std::exchange(track.drawn_until, std::max(track.drawn_until, step.end));
    if (step.end - start < microsecond && tracks_.size() > 1) {
      sent_from.reset();
      continue;
    }
    writer_.slice(track.thread, name, "step", start, step.end, arguments);
    if (sent_from)
      writer_.arrow("activations", tracks_[stage - 1].thread, *sent_from, track.thread,
                    start + microsecond / 4);
    sent_from = step.end - microsecond / 2;
  }
}

}  // namespace epsim
