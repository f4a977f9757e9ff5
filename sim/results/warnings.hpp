#pragma once

#include "results/run.hpp"

namespace epsim {

/// One for each pool whose backlog kept growing.
std::vector<std::string> overload_texts(const RunResult& result);

/// What a reader should know before trusting a run's figures.
std::vector<std::string> find_warnings(const RunResult& result);

}  // namespace epsim
