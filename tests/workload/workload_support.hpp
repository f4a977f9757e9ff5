#pragma once

#include <deque>
#include <string>
#include <vector>

#include "config/yaml.hpp"
#include "support/support.hpp"
#include "workload/workload.hpp"

namespace epsim::testing {

/// The workload of a scenario's `workload:` map, whose paths start from `folder`.
inline Workload workload_of(const std::string& yaml, const Path& folder = {},
                            std::optional<Seconds> duration = {}, std::uint64_t seed = 1) {
  return open_workload(read_settings<WorkloadSettings>(parse_yaml(yaml, folder / "s.yaml")), seed,
                       duration);
}

/// A number for each whole block of the prompt, which only equal prefixes share.
inline std::vector<std::uint64_t> block_names(const Request& request) {
  const Prefix prompt = request.prompt();
  std::vector<std::uint64_t> names;
  for (std::uint32_t end = 0; end < prompt.tokens;)
    names.push_back(prompt.first(end += request.block_tokens).name());
  return names;
}

/// A whole workload, with its branches kept.
struct Drained {
  explicit Drained(Workload opened) : workload(std::move(opened)) {
    for (auto batch = workload.source->next_batch(); !batch.empty();
         batch = workload.source->next_batch()) {
      for (Request request : batch) {
        if (!request.branches.empty()) {
          request.branches = paths.emplace_back(request.branches.begin(), request.branches.end());
          ids.push_back(block_names(request));
        }
        requests.push_back(request);
        times.push_back(request.arrival.value);
        input += request.input_tokens;
        output += request.output_tokens;
        stated_hits += request.stated_hit_tokens;
      }
    }
  }

  /// "time:input:output" for each request.
  std::string rows() const {
    std::string text;
    for (const Request& request : requests) {
      text += (text.empty() ? "" : " ") + exact_text(request.arrival) + ":" +
              std::to_string(request.input_tokens) + ":" + std::to_string(request.output_tokens);
    }
    return text;
  }

  Workload workload;
  std::deque<std::vector<Branch>> paths;
  std::deque<std::vector<std::uint64_t>> ids;
  std::vector<Request> requests;
  std::vector<double> times;
  double input = 0;
  double output = 0;
  double stated_hits = 0;
};

/// Replays a trace with this text; `keys` go beside `trace`.
inline Drained replayed(const std::string& text, const std::string& keys = "",
                        std::optional<Seconds> duration = {}) {
  const TempDir dir;
  dir.write("t", text);
  return Drained(workload_of("{trace: t, " + keys + "}", dir.path(), duration));
}

inline std::string trace_refusal(const std::string& text, const std::string& keys = "") {
  return refusal([&] { replayed(text, keys); });
}

}  // namespace epsim::testing
