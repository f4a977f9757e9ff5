#pragma once

#include <array>
#include <deque>

#include "core/forked_process.hpp"

namespace epsim {

/// Does jobs on the other cores while this process goes on. Each is done by a fresh copy of this
/// process as it was when this was made, so neither their order nor the cores can change an answer.
class SpareCores {
 public:
  /// `work` prints a job's answer.
  explicit SpareCores(const std::function<void(const std::string& job)>& work);

  /// It waits only if hundreds of jobs do.
  void add(std::string_view job);
  /// Lends this process's own core as well, until all jobs are done. Gives the results of those
  /// that were added since the last call, in their order.
  std::vector<ProcessResult> finish();

 private:
  /// Carries values so small that each is written and read whole, whoever else uses it.
  class Pipe {
   public:
    Pipe();
    Pipe(const Pipe&) = delete;
    Pipe& operator=(const Pipe&) = delete;
    ~Pipe();

    template <class T>
    void put(const T& value) const;
    template <class T>
    T get() const;

   private:
    std::array<int, 2> ends_{};
  };

  struct Worker {
    MemoryFile answers;
    std::optional<ForkedProcess> process;
  };

  void serve(std::size_t worker, const std::function<void(const std::string&)>& work) const;
  void collect_one();

  MemoryFile jobs_;
  Pipe to_do_;
  Pipe done_;
  Pipe lent_;  // wakes the last worker
  std::deque<Worker> workers_;
  std::vector<ProcessResult> results_;
  std::size_t collected_ = 0;
  bool is_lent_ = false;
};

}  // namespace epsim
