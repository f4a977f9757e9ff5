#include "workload/sessions/session_replay.hpp"

#include <fmt/format.h>

#include "core/text.hpp"
#include "workload/sessions/agent_files.hpp"
#include "workload/synthetic/demand_curve.hpp"

namespace epsim {
namespace {

class SessionReplay final : public RequestSource {
 public:
  SessionReplay(SessionTrace trace, const SourceSettings& settings, const Opening& opening)
      : name_(trace_name(*settings.trace)),
        trace_(std::move(trace)),
        is_mixed_(opening.is_mixed),
        speed_(settings.scale),
        total_(settings.repeat.fill ? std::numeric_limits<double>::infinity()
                                    : settings.repeat.times * size()),
        duration_(opening.duration ? opening.duration : settings.repeat.fill),
        concurrency_(opening.concurrency),
        salts_(0, opening.key) {
    if (settings.arrivals)
      arrivals_.emplace(*settings.arrivals, DemandShape{}, Seconds{},
                        Random(opening.seed, "arrivals"));
    const Seconds span = trace_.sessions.back().start;
    period_ = span + span / std::max(size() - 1, 1.0);
    if (!concurrency_)
      end_ = std::min(opening.duration.value_or(end_), settings.repeat.fill.value_or(end_));
    check_load(settings, opening);
  }

  Workload description() const {
    return {.description = fmt::format("{} session{} of {}", with_commas(size()),
                                       size() == 1 ? "" : "s", trace_.description),
            .duration = duration_,
            .starts_at = trace_.starts_at,
            .classes = trace_.classes,
            .concurrency = concurrency_,
            .has_blocks = trace_.has_blocks,
            .is_endless = concurrency_ && std::isinf(total_),
            .has_sessions = true,
            .lacks_max_tokens = trace_.lacks_max_tokens,
            .models = trace_.models,
            .first_asked = trace_.first_asked};
  }

  std::span<const Request> next_batch() override {
    if (static_cast<double>(given_) >= total_) return {};
    const std::size_t index = given_ % trace_.sessions.size();
    const SessionTrace::Entry& entry = trace_.sessions[index];
    const std::uint64_t pass = given_ / trace_.sessions.size();
    start_.arrival =
        (arrivals_ ? arrivals_->next() : static_cast<double>(pass) * period_ + entry.start) /
        speed_;
    if (start_.arrival >= end_) return {};
    ++given_;
    if (index == 0 || !trace_.shares_ids) session_.salt = salts_();
    session_.script = entry.script;
    session_.has_classes = !is_mixed_;
    start_.session = &session_;
    return {&start_, 1};
  }

  std::vector<std::string> notes() const override {
    std::vector<std::string> notes = trace_.notes;
    if (static_cast<double>(given_) < size()) {
      notes.push_back(fmt::format("{}: {} of its {} sessions are left out by the duration", name_,
                                  with_commas(size() - static_cast<double>(given_)),
                                  with_commas(size())));
    }
    if (concurrency_ && !is_mixed_ && total_ < *concurrency_) {
      notes.push_back(fmt::format("{}: {} {} too few for a concurrency of {}; add `repeat`", name_,
                                  with_commas(total_), total_ == 1 ? "session is" : "sessions are",
                                  with_commas(*concurrency_)));
    }
    return notes;
  }

  std::uint64_t skipped() const override { return trace_.skipped; }
  double progress() const override { return static_cast<double>(given_) / total_; }

 private:
  double size() const { return static_cast<double>(trace_.sessions.size()); }

  void check_load(const SourceSettings& settings, const Opening& opening) const {
    const bool is_paced = arrivals_ || period_ > Seconds{};
    if (!is_paced && (concurrency_ ? is_mixed_ : total_ > size() || speed_ != 1)) {
      throw SettingError(opening.key + ".trace", name_ + " does not say when its sessions begin",
                         is_mixed_ ? "add `arrivals: {rate: 0.1}`, in sessions a second"
                                   : "add `arrivals: {rate: 0.1}`, in sessions a second, or "
                                     "`concurrency: 64`");
    }
    if (concurrency_ || !is_paced) return;
    const Seconds gap = (arrivals_ ? second / settings.arrivals->rate : period_ / size()) / speed_;
    const Seconds lasts = std::min(end_, total_ * gap);
    if (lasts > max_run_time ||
        lasts / gap * static_cast<double>(trace_.turns) / size() > max_workload_requests) {
      throw SettingError(opening.key,
                         fmt::format("the sessions are past the limit of {:g} requests or {}",
                                     max_workload_requests, exact_text(max_run_time)),
                         "check their rate, scale and repeat, or give a duration");
    }
  }

  std::string name_;
  SessionTrace trace_;
  bool is_mixed_;
  double speed_;
  double total_;
  std::optional<Seconds> duration_;
  std::optional<int> concurrency_;
  Random salts_;
  std::optional<ArrivalTimes> arrivals_;
  Seconds period_;
  Seconds end_ = Seconds::infinite();
  std::uint64_t given_ = 0;
  Session session_;
  Request start_;
};

}  // namespace

std::shared_ptr<const TraceFile> requests_unless_sessions(const SourceSettings& settings) {
  if (settings.sessions ? *settings.sessions
                        : settings.reading.columns.session ||
                              holds_agent_sessions(*settings.trace, settings.reading))
    return nullptr;
  auto file = std::make_shared<TraceFile>(*settings.trace, settings.reading);
  const TraceSummary& summary = file->summary();
  return !settings.sessions && summary.has_session && summary.has_think_time ? nullptr : file;
}

Workload open_session_replay(const SourceSettings& settings, const Opening& opening) {
  const SessionTrace trace = read_sessions(*settings.trace, settings.reading);
  auto replay = std::make_unique<SessionReplay>(trace, settings, opening);
  Workload workload = replay->description();
  workload.source = std::move(replay);
  const auto played_for = [=](Seconds length) {
    SourceSettings longer = settings;
    longer.repeat = {.fill = length};
    Opening unlimited = opening;
    unlimited.duration.reset();
    return std::make_unique<SessionReplay>(trace, longer, unlimited);
  };
  if (settings.repeat.fill && (workload.concurrency || settings.repeat.fill >= workload.duration)) {
    workload.surroundings = {
        .duration = *workload.duration,
        .is_one_stream = true,
        .sample = [=] { return played_for(*settings.repeat.fill); },
        .open = [=](Seconds /*from*/, Seconds length) { return Workload{played_for(length)}; }};
  }
  return workload;
}

}  // namespace epsim
