#include "core/process.hpp"

#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <nlohmann/json.hpp>

#include "core/error.hpp"
#include "core/failure_text.hpp"
#include "core/forked_process.hpp"
#include "core/log.hpp"
#include "core/pipes.hpp"
#include "core/system_failure.hpp"
#include "core/text.hpp"

namespace epsim {

pid_t fork_child() {
  copy_expected_pipes();
  std::fflush(nullptr);  // or both would write what is buffered
  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child < 0) fail_with_errno("start a process");
  if (child > 0) return child;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(1);  // it ended before that
  return 0;
}

ForkedProcess::ForkedProcess(const std::function<void()>& work) : child_(fork_child()) {
  if (child_ > 0) return;
  out_.take_over(STDOUT_FILENO);
  err_.take_over(STDERR_FILENO);
  _exit(exit_status_of(work));
}

ForkedProcess::~ForkedProcess() {
  if (child_ == 0) return;
  kill(child_, SIGKILL);
  waitpid(child_, nullptr, 0);
}

std::optional<ProcessResult> ForkedProcess::result(bool wait) {
  int status = 0;
  pid_t ended = 0;
  while ((ended = waitpid(child_, &status, wait ? 0 : WNOHANG)) < 0) {
    if (errno != EINTR) fail_with_errno("wait for a process");
  }
  if (ended == 0) return {};
  child_ = 0;
  return ProcessResult{WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
                       out_.text(), err_.text()};
}

std::string output_of(ProcessResult process) {
  if (process.status == 0) return std::move(process.out);
  throw std::runtime_error(
      fmt::format("a simulation ended with status {}: {}", process.status, trimmed(process.err)));
}

ProcessResult run_forked(const std::function<void()>& work) {
  return *ForkedProcess(work).result(true);
}

Json answer_from_fork(const std::function<Json()>& work) {
  return Json::parse(output_of(run_forked([&] {
    log_errors_only();
    fmt::print("{}", json_text(work()));
  })));
}

ProcessResult run_program(const std::vector<std::string>& arguments) {
  return run_forked([&] {
    std::vector<char*> pointers;
    pointers.reserve(arguments.size() + 1);
    for (const std::string& argument : arguments)
      pointers.push_back(const_cast<char*>(argument.c_str()));
    pointers.push_back(nullptr);
    execvp(pointers[0], pointers.data());
    fail_with_errno("run " + arguments[0]);
  });
}

int exit_status_of(const std::function<void()>& work) {
  try {
    work();
    // A long text is written at once, so its failure leaves nothing to flush.
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)
      fail_with_errno("write to standard output");
    return 0;
  } catch (const InputError& error) {
    log_error(error.what());
    return 2;
  } catch (const std::exception& error) {
    log_error(failure_text(error));
    return 1;
  }
}

}  // namespace epsim
