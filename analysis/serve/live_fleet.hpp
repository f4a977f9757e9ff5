#pragma once

#include <unordered_map>

#include "analysis/serve/http_server.hpp"
#include "analysis/serve/vllm_metrics.hpp"
#include "metrics/histogram.hpp"
#include "router/simulation.hpp"

namespace epsim::serve {

/// One answer, as far as the fleet has made it.
struct Generation {
  Listener* listener = nullptr;               // null once its client has gone
  std::array<EngineCounters*, 2> counters{};  // its model's, and its instance's or null
  bool ends_at_limit = true;

  std::uint32_t tokens = 0;
  std::uint32_t cached = 0;
  std::optional<Outcome> outcome;

  RequestId id = 0;
  Seconds last_token;
  std::optional<Seconds> news_due;  // when the first token that is not yet sent was made
};

/// Keeps a simulation in step with the wall clock, and serves the network in between.
class LiveFleet final : public Driver, public Observer {
 public:
  /// `on_start` is called once requests can be taken.
  LiveFleet(HttpServer& server, double speed, Seconds duration, std::function<void()> on_start)
      : server_(server), speed_(speed), duration_(duration), on_start_(std::move(on_start)) {}

  /// Brings the fleet up to the present, as far as it can keep up.
  const Simulation& present();
  void submit(const Request& request, const Instance* to,
              const std::shared_ptr<Generation>& answer);
  void cancel(Generation& answer);
  /// Ends every connection, and leaves the simulation alone from then on.
  void end() {
    has_ended_ = true;
    server_.close();
  }

  /// In wall time: how late the last tokens were sent, and how late all were.
  Seconds lag() const { return lag_; }
  const Histogram& lateness() const { return lateness_; }
  /// Beyond this, clients notice.
  static constexpr Seconds noticeable_lag = 50 * millisecond;

  Seconds advance(Simulation& simulation, Seconds until) override;
  bool brings_requests() const override { return true; }
  bool has_ended() const override { return has_ended_; }
  bool wants_steps() const override { return false; }
  bool wants_requests() const override { return true; }
  void on_request(std::uint64_t number, const RequestRecord& record) override;

 private:
  Seconds simulated_now() const;
  void read_instance(const Instance& instance);
  void note_tokens(const std::shared_ptr<Generation>& answer, std::uint32_t tokens,
                   const RequestRecord& so_far, Seconds now);
  void add_news(const std::shared_ptr<Generation>& answer, Seconds due);
  void send_news();

  HttpServer& server_;
  double speed_;
  Seconds duration_;
  std::function<void()> on_start_;
  Simulation* simulation_ = nullptr;
  WallClock::time_point started_;
  Seconds until_;
  bool has_ended_ = false;

  std::uint64_t submitted_ = 0;
  std::unordered_map<std::uint64_t, std::shared_ptr<Generation>> by_number_;
  std::vector<std::shared_ptr<Generation>> by_id_;
  std::vector<double> produced_;  // by each instance, when it was last read
  std::vector<std::shared_ptr<Generation>> news_;
  Seconds first_event_;  // of those that are being caught up with
  Seconds lag_;
  Histogram lateness_;
  WallClock::time_point last_complaint_;
};

}  // namespace epsim::serve
