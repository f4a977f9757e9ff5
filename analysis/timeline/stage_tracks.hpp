#pragma once

#include <vector>

#include "analysis/timeline/trace_writer.hpp"
#include "step/instance_design.hpp"
#include "step/passage.hpp"

namespace epsim {

/// An instance's steps in a fleet's timeline, on a track for each pipeline stage. The time in which
/// a stage waits while another has work is drawn as a bubble.
class StageTracks {
 public:
  StageTracks(TraceWriter& writer, int process, const InstanceDesign& design);

  /// Steps must come in the order in which they began.
  void draw(const char* name, const Passage& passage, const TraceArguments& arguments);
  /// Draws the bubbles with which the pipeline runs empty.
  void drain();

 private:
  struct Track {
    TraceWriter::Thread thread;
    Seconds drawn_until;
  };

  void wait_until(Track& track, Seconds time);

  TraceWriter& writer_;
  std::vector<Track> tracks_;
  Seconds empty_at_;
};

}  // namespace epsim
