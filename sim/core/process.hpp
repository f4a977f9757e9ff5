#pragma once

#include <sys/types.h>

#include <functional>
#include <string>
#include <vector>

#include "core/json.hpp"

namespace epsim {

struct ProcessResult {
  int status = 0;  // the exit status, or 128 + the signal that ended it
  std::string out;
  std::string err;
};

/// As `fork`, for a child that ends with this process. It throws if there can be none.
pid_t fork_child();

/// Runs `work` in a forked copy of this process and captures what it prints. SimGrid runs once in
/// a process, so every simulation after the first needs one. Exceptions become exit statuses as
/// in `exit_status_of`.
ProcessResult run_forked(const std::function<void()>& work);

/// The same for work that gives an answer and should be quiet. Its failure is thrown here.
Json answer_from_fork(const std::function<Json()>& work);

/// Runs a program from PATH, with no shell between.
ProcessResult run_program(const std::vector<std::string>& arguments);

/// Runs `work`, logs what it throws, and returns 0, 2 for bad input, or 1 for any other failure.
int exit_status_of(const std::function<void()>& work);

}  // namespace epsim
