#include "workload/trace/replay.hpp"

#include <fmt/format.h>

#include <cmath>

#include "core/text.hpp"
#include "workload/batch.hpp"
#include "workload/synthetic/demand_curve.hpp"
#include "workload/trace/trace_copies.hpp"

namespace epsim {
namespace {

/// The rows that come before the window, at negative times, which warm the prefix cache. Each is
/// given once for every copy that `scale_by: copies` makes, with that copy's branches.
class EarlierRows final : public RequestSource {
 public:
  EarlierRows(std::shared_ptr<const TraceFile> file, Seconds window_start, double copies,
              std::uint64_t salt)
      : file_(std::move(file)),
        window_start_(window_start),
        rows_(file_->rows()),
        copies_(static_cast<std::uint64_t>(std::ceil(copies))),
        copy_(copies_),
        salt_(salt) {}

  std::span<const Request> next_batch() override {
    batch_.clear();
    while (!batch_.is_full() && !ended_) {
      if (copy_ == copies_) {
        ended_ = !rows_->next(row_) || row_.arrival >= window_start_;
        row_.arrival -= window_start_;
        copy_ = row_.branches.empty() ? copies_ : 0;
        continue;
      }
      batch_.add(row_, mix_bits(salt_ + copy_++));
    }
    return batch_.requests();
  }

 private:
  std::shared_ptr<const TraceFile> file_;
  Seconds window_start_;
  std::unique_ptr<RowCursor> rows_;
  std::uint64_t copies_;
  std::uint64_t copy_;
  std::uint64_t salt_;
  Request row_;
  bool ended_ = false;
  Batch batch_;
};

class Replay final : public RequestSource {
 public:
  /// With `begins`, it is the part of a run's surroundings that begins at that time of the run, and
  /// may have no requests.
  Replay(std::shared_ptr<const TraceFile> file, const SourceSettings& settings,
         const Opening& opening, std::optional<Seconds> begins = {})
      : key_(opening.key),
        file_(std::move(file)),
        curve_(settings.curve.value_or(DemandShape{})),
        begins_(begins.value_or(Seconds{})),
        steady_start_(curve_.steady_time(begins_)),
        speed_(settings.scale_by == ScaleBy::time ? settings.scale : 1),
        copies_(settings.scale / speed_),
        passes_(settings.repeat.fill ? std::numeric_limits<double>::infinity()
                                     : settings.repeat.times) {
    if (settings.arrivals && settings.scale_by == ScaleBy::copies) {
      throw SettingError(key_ + ".scale_by",
                         "`copies` keeps the trace's own times, so it cannot go with `arrivals`",
                         "leave it out, and use repeat for more requests");
    }
    if (settings.arrivals) {
      arrivals_.emplace(*settings.arrivals, DemandShape{}, Seconds{},
                        Random(opening.seed, "arrivals"));
    }
    const auto& recorded = file_->summary().recorded;
    concurrency_ =
        opening.concurrency || arrivals_ || !recorded ? opening.concurrency : recorded->concurrency;
    ignores_sessions_ = !settings.sessions && file_->summary().has_session;
    plan_passes(settings, opening);
    if (!begins) check_passes();
    describe(settings, opening);
    check_size(settings);
    if (!begins) describe_surroundings(settings, opening);
    rows_.emplace(*file_, plan_, pass_length_, copies_, Random(opening.seed, "copies' shifts"));
    start_pass();
    if (file_->summary().has_blocks && (plan_.from > Seconds{} || file_->summary().recorded))
      workload_.earlier = std::make_unique<EarlierRows>(file_, plan_.from, copies_, pass_salt_);
  }

  static Workload workload_of(std::unique_ptr<Replay> replay) {
    Workload workload = std::move(replay->workload_);
    workload.source = std::move(replay);
    return workload;
  }

  std::span<const Request> next_batch() override {
    batch_.clear();
    while (!ended_ && !batch_.is_full()) {
      ended_ = !next_row();
      if (ended_) break;
      row_.arrival = last_ =
          std::max(last_, curve_.real_time(steady_start_ + row_.arrival / speed_) - begins_);
      ended_ = row_.arrival >= end_;
      if (ended_) break;
      if (passes_done_ == 0 && copy_ == 0) ++used_;
      batch_.add(row_, mix_bits(pass_salt_ + copy_));  // copies and repeats share no cache
    }
    return batch_.requests();
  }

  std::vector<std::string> notes() const override {
    std::vector<std::string> notes = file_->notes();
    const TraceSummary& summary = file_->summary();
    if (used_ < summary.requests) {
      notes.push_back(
          fmt::format("{}: {} of its {} requests are left out by the {}", name_,
                      with_commas(static_cast<double>(summary.requests - used_)),
                      with_commas(static_cast<double>(summary.requests)),
                      copies_ < 1 ? "scale, window or duration" : "window or duration"));
    }
    if (ignores_sessions_) {
      notes.push_back(name_ +
                      ": its session column is not used, so a turn does not wait for the last "
                      "answer; set `sessions` to true or false");
    }
    if (summary.has_blocks && plan_.from > Seconds{} && passes_ > 1) {
      notes.push_back(name_ +
                      ": only the window's first pass finds what earlier traffic left in the "
                      "cache, so later ones hit less");
    }
    if (summary.has_blocks && copies_ != std::floor(copies_)) {
      notes.push_back(name_ +
                      ": scale is not a whole number, so the last copy lacks some turns of each "
                      "conversation and has fewer cache hits");
    }
    return notes;
  }

  std::uint64_t skipped() const override { return file_->summary().skipped; }

  double progress() const override {
    const double by_rows =
        static_cast<double>(rows_->rows_read()) / static_cast<double>(file_->summary().requests);
    const double by_time = pass_length_ > Seconds{} ? time_in_pass_ / pass_length_ : 0;
    return ended_ ? 1 : std::min(1.0, (passes_done_ + std::max(by_rows, by_time)) / passes_);
  }

 private:
  void plan_passes(const SourceSettings& settings, const Opening& opening) {
    const TraceSummary& summary = file_->summary();
    name_ = settings.trace->filename().string();
    if (!summary.has_times && (settings.window || settings.spread_ties)) {
      throw SettingError(key_ + (settings.window ? ".window" : ".spread_ties"),
                         name_ + " has no times", "remove the key");
    }
    if (!summary.has_times && !arrivals_ && (!concurrency_ || opening.is_mixed)) {
      throw SettingError(key_ + ".trace", name_ + " has lengths but no arrival times",
                         "add `arrivals: {rate: 10}` or `concurrency: 64`, or name its time column "
                         "under columns.time");
    }
    auto [from, to] = window_offsets(settings, summary.starts_at, opening);
    // A trace that starts at 00:00:01 lies in 00:00..01:00 on its first day, not its second.
    if (settings.window && settings.window->from.is_clock && settings.window->to.is_clock &&
        to > day) {
      from = {};
      to -= day;
    }
    plan_ = {from, to, trace_period(*file_, settings.spread_ties), settings.spread_ties};
    pass_length_ = std::min(to, plan_.period) - from;
  }

  void check_passes() const {
    const TraceSummary& summary = file_->summary();
    if (Request first; !TracePass(*file_, plan_).next(first)) {
      throw SettingError(key_ + ".window", "no request of " + name_ + " falls in it",
                         fmt::format("the trace starts at {} and spans {}",
                                     clock_text(summary.starts_at), rounded_text(summary.span)));
    }
    if (passes_ > 1 && pass_length_ <= Seconds{} && !arrivals_ && !concurrency_) {
      throw SettingError(key_ + ".repeat", name_ + " spans no time",
                         "add `arrivals: {rate: 10}` to give its requests new times");
    }
  }

  void describe(const SourceSettings& settings, const Opening& opening) {
    const TraceSummary& summary = file_->summary();
    workload_ = {.description = file_->description(),
                 .starts_at = time_of_day(summary.starts_at + plan_.from),
                 .classes = summary.classes,
                 .concurrency = concurrency_,
                 .has_blocks = summary.has_blocks,
                 .lacks_max_tokens = summary.lacks_max_tokens,
                 .models = summary.models,
                 .first_asked = summary.first_asked};
    if (settings.curve && settings.curve->starts_at)
      workload_.starts_at = *settings.curve->starts_at;
    const bool is_closed = concurrency_.has_value();
    const bool has_own_end = summary.recorded && summary.recorded->duration;
    std::optional<Seconds> own = settings.repeat.fill;
    if (!own && has_own_end && is_closed) own = summary.recorded->duration;
    if (!own && !arrivals_ && !is_closed && (passes_ > 1 || has_own_end)) {
      own = curve_.real_time(passes_ * pass_length_ / speed_);
    }
    workload_.duration = opening.duration ? opening.duration : own;
    workload_.is_endless = is_closed && settings.repeat.fill;
    if (!is_closed)
      end_ = std::min(opening.duration.value_or(end_), settings.repeat.fill.value_or(end_));
  }

  /// A trace goes on around a window of it, and around a run in which it is repeated. A generated
  /// one with a duration was cut from traffic that goes on, and stands for that by more passes.
  void describe_surroundings(const SourceSettings& settings, const Opening& opening) {
    const bool keeps_times = !arrivals_ && !concurrency_;
    const auto& recorded = file_->summary().recorded;
    const bool repeats = passes_ > 1 || (recorded && recorded->duration && !settings.window);
    if (!settings.repeat.fill && !(keeps_times && (repeats || settings.window))) return;
    const Seconds own = settings.repeat.fill ? *settings.repeat.fill
                                             : curve_.real_time(passes_ * pass_length_ / speed_);
    const Seconds duration = opening.duration.value_or(own);
    if (duration <= Seconds{} || (duration > own && !concurrency_)) return;
    const bool has_earlier_rows = keeps_times && (plan_.from > Seconds{} || !repeats);
    const auto rows = static_cast<double>(file_->summary().requests);
    workload_.surroundings = {
        .duration = duration,
        .rate = settings.scale * rows / std::max(plan_.period, second).value,
        .before_window = has_earlier_rows ? plan_.from / speed_ : Seconds{},
        .has_start = has_earlier_rows,
        .sample =
            [file = file_, settings, opening] {
              const SourceSettings plain{
                  .trace = settings.trace, .arrivals = ArrivalProcess{1e6}, .sessions = false};
              return std::make_unique<Replay>(file, plain, Opening{opening.key}, Seconds{});
            },
        .open =
            [=, file = file_, curve = curve_, start = plan_.from, speed = speed_](Seconds from,
                                                                                  Seconds length) {
              SourceSettings part = settings;
              Opening own_opening = opening;
              own_opening.duration = length;
              if (from < Seconds{} ? has_earlier_rows : !repeats) {
                const auto in_trace = [&](Seconds time) {
                  return Moment{start + curve.steady_time(time) * speed};
                };
                part.window = {in_trace(from), in_trace(from + length)};
                part.repeat = {};
              } else {  // more passes, with hash ids of their own
                part.repeat = {.fill = length};
                own_opening.key += from < Seconds{} ? " (warm-up)" : " (cool-down)";
                own_opening.seed = Random(opening.seed, own_opening.key)();
              }
              return workload_of(std::make_unique<Replay>(file, part, own_opening, from));
            }};
  }

  void check_size(const SourceSettings& settings) const {
    if (concurrency_) return;
    const auto rows = static_cast<double>(file_->summary().requests);
    const Seconds pass_time =
        (arrivals_ ? rows / settings.arrivals->rate * second : pass_length_) / speed_;
    const Seconds lasts = std::min(end_, passes_ * pass_time);
    // Every pass reads the rows before its window too.
    const double passes = passes_ > 1 ? lasts / pass_time : 1;
    if (lasts > max_run_time || passes * rows * std::max(copies_, 1.0) > max_workload_requests) {
      throw SettingError(key_,
                         fmt::format("the shaped trace is past the limit of {:g} requests or {}",
                                     max_workload_requests, exact_text(max_run_time)),
                         "check its time unit, scale and repeat, or give a duration");
    }
  }

  void start_pass() {
    rows_->start_pass();
    pass_salt_ = Random(0, key_, static_cast<std::uint64_t>(passes_done_))();
  }

  bool next_row() {
    while (!rows_->next(row_, copy_)) {
      if (++passes_done_ >= passes_) return false;
      start_pass();
    }
    time_in_pass_ = row_.arrival;
    row_.arrival = arrivals_ ? arrivals_->next() : passes_done_ * pass_length_ + row_.arrival;
    return true;
  }

  std::string key_;
  std::string name_;
  std::shared_ptr<const TraceFile> file_;
  DemandCurve curve_;
  Seconds begins_;
  Seconds steady_start_;
  double speed_;
  double copies_;
  double passes_;
  bool ignores_sessions_ = false;
  std::optional<ArrivalTimes> arrivals_;
  std::optional<int> concurrency_;
  TracePass::Plan plan_;
  Seconds pass_length_;
  Seconds end_ = Seconds::infinite();
  Workload workload_;

  std::optional<TraceCopies> rows_;
  std::uint64_t pass_salt_ = 0;
  double passes_done_ = 0;
  Seconds time_in_pass_;
  Request row_;
  std::uint32_t copy_ = 0;
  std::uint64_t used_ = 0;
  Seconds last_;
  bool ended_ = false;
  Batch batch_;
};

}  // namespace

Workload open_replay(std::shared_ptr<const TraceFile> file, const SourceSettings& settings,
                     const Opening& opening) {
  return Replay::workload_of(std::make_unique<Replay>(std::move(file), settings, opening));
}

}  // namespace epsim
