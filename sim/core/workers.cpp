#include "core/workers.hpp"

#include <fmt/core.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <memory>
#include <thread>
#include <vector>

#include "core/failure_text.hpp"
#include "core/process.hpp"
#include "core/shared_array.hpp"

namespace epsim {
namespace {

/// Shared by all the processes.
struct WorkBoard {
  std::atomic<std::size_t> next = 0;
  std::atomic<std::size_t> done = 0;
  std::atomic<bool> failed = false;
  std::array<char, 1024> failure{};
};

[[noreturn]] void work_until_done(WorkBoard& board, std::size_t count,
                                  const std::function<std::size_t(std::size_t)>& work) {
  try {
    for (std::size_t index = board.next++; index < count && !board.failed; index = board.next++) {
      board.done += work(index);
    }
  } catch (const std::exception& error) {
    if (!board.failed.exchange(true))
      failure_text(error).copy(board.failure.data(), board.failure.size() - 1);
  }
  _exit(0);
}

}  // namespace

int usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

void share_among_workers(std::size_t count, int workers,
                         const std::function<std::size_t(std::size_t)>& work,
                         const std::function<void(std::size_t)>& progress) {
  const SharedArray<WorkBoard> shared(1);
  WorkBoard* const board = shared.data();
  std::vector<pid_t> running;
  while (running.size() < std::min<std::size_t>(workers, count)) {
    const pid_t worker = fork_child();
    if (worker == 0) work_until_done(*board, count, work);
    running.push_back(worker);
  }
  while (!running.empty()) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    std::erase_if(running, [](pid_t worker) { return waitpid(worker, nullptr, WNOHANG) != 0; });
    progress(board->done);
  }
  if (board->failed) throw std::runtime_error(board->failure.data());
}

}  // namespace epsim
