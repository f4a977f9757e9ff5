#pragma once

#include <map>
#include <string>
#include <vector>

#include "analysis/timeline/selection.hpp"
#include "analysis/timeline/stage_tracks.hpp"
#include "analysis/timeline/trace_writer.hpp"
#include "instance/instance.hpp"
#include "instance/observer.hpp"

namespace epsim {

inline constexpr std::size_t timeline_requests = 500;

/// Numbers each instance's steps from 0, over the whole run.
class StepNumbers {
 public:
  std::uint64_t next(const InstanceSite& site) {
    std::vector<std::uint64_t>& counts = counts_[site.pool];
    if (site.slot >= std::ssize(counts)) counts.resize(site.slot + 1);
    return counts[site.slot]++;
  }

 private:
  std::array<std::vector<std::uint64_t>, max_pools> counts_;
};

struct PoolLabel {
  std::string name;
  std::string model;
};

/// Writes the steps that overlap a window as they end, with counters, and at the end an even sample
/// of the requests that arrived in it.
class FleetTimeline final : public Observer {
 public:
  FleetTimeline(TraceWriter& writer, TimelineWindow window, std::vector<std::string> classes,
                std::vector<PoolLabel> pools, std::size_t max_events = max_timeline_events);

  void on_step(const Instance& instance, const StepLoad& load, Seconds start, Seconds end) override;
  void on_request(std::uint64_t number, const RequestRecord& request) override;
  void on_nodes(Seconds time, const std::vector<double>& nodes) override;
  bool wants_requests() const override { return true; }

  /// After the run. Returns warnings.
  std::vector<std::string> finish();

 private:
  struct InstanceTrack {
    int process = 0;
    StageTracks steps;
    Seconds busy_until;
  };
  struct NodeCount {
    Seconds time;
    std::vector<double> nodes;
  };
  struct Sample {
    std::uint64_t number = 0;
    RequestRecord request;
  };

  InstanceTrack& track_of(const InstanceSite& site, Seconds start);
  void write_nodes(const NodeCount& count);
  void write_request(int process, const Sample& sample);

  TraceWriter& writer_;
  TimelineWindow window_;
  std::vector<std::string> classes_;
  std::vector<PoolLabel> pools_;
  std::size_t max_events_;
  int fleet_;
  StepNumbers numbers_;
  std::map<std::pair<PoolId, int>, InstanceTrack> instances_;
  std::map<std::uint64_t, Sample> samples_;  // those whose numbers hash lowest
  std::vector<NodeCount> nodes_;             // the last before the window, and those in it
  Seconds last_step_end_;
  bool is_capped_ = false;
};

}  // namespace epsim
