#pragma once

#include <chrono>
#include <csignal>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/forked_process.hpp"
#include "core/units.hpp"

namespace epsim {

/// Runs a plan's estimates and simulations, each in a process of its own and each once.
///
/// A search never waits here. It asks for what it needs, and is asked to go on whenever some job
/// has ended. It sees only the results that it asked for, in its own order, so the number of cores
/// changes how long it takes and nothing else. While this lives, Ctrl-C ends only the search.
class Jobs {
 public:
  using Work = std::function<std::string()>;
  enum class Stop { time_limit, interrupt };

  Jobs(int cores, std::optional<Seconds> time_limit);
  Jobs(const Jobs&) = delete;
  Jobs& operator=(const Jobs&) = delete;
  ~Jobs();

  int cores() const { return cores_; }
  Seconds elapsed() const;
  std::optional<Stop> stop() const { return stop_; }

  /// A new beginning for keys, which keeps one asker's apart from another's.
  std::string new_name() { return std::to_string(++names_); }

  /// The result of the job that `key` names, or null if it is still to come. Those that are asked
  /// for first start first.
  const std::string* need(const std::string& key, Work work);
  /// A job that may be needed later, for a core that would otherwise be idle.
  void expect(const std::string& key, Work work);

  /// Calls `advance` until it returns true, and `tick` a few times a second meanwhile. It returns
  /// false if the plan was stopped.
  bool run(const std::function<bool()>& advance, const std::function<void()>& tick);

 private:
  struct Wish {
    std::string key;
    Work work;
  };

  void start_wishes();
  bool collect_results();
  void wait_briefly();

  int cores_;
  int names_ = 0;
  std::optional<Seconds> time_limit_;
  std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
  std::optional<Stop> stop_;
  sigset_t awaited_{};
  sigset_t mask_before_{};
  std::vector<Wish> needed_;
  std::vector<Wish> expected_;
  std::map<std::string, ForkedProcess> running_;
  std::map<std::string, std::string> results_;
};

}  // namespace epsim
