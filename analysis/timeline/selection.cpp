#include "analysis/timeline/selection.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numeric>
#include <set>

#include "config/values.hpp"
#include "core/text.hpp"
#include "hardware/platform_file.hpp"

namespace epsim {
namespace {

template <class T>
T read_part(const std::string& what, std::string_view text, const Value<T>& kind) {
  T value{};
  kind.read({.kind = Node::Kind::text, .text = std::string(trimmed(text))}, what, value);
  return value;
}

}  // namespace

std::vector<int> parse_gpu_list(const std::optional<std::string>& text, int gpus) {
  std::set<int> chosen;
  for (const std::string& range : split(text.value_or(fmt::format("0-{}", gpus - 1)), ',')) {
    const std::size_t dash = range.find('-');
    const int first =
        read_part("a GPU in --gpus", range.substr(0, dash), values::integer(0, gpus - 1));
    const int last = dash == std::string::npos
                         ? first
                         : read_part("the end of a range in --gpus", range.substr(dash + 1),
                                     values::integer(first, gpus - 1));
    for (int gpu = first; gpu <= last; ++gpu) chosen.insert(gpu);
  }
  if (chosen.empty()) throw InputError({}, "--gpus names no GPU", "write a list such as 0-7,12");
  return {chosen.begin(), chosen.end()};
}

TimelineWindow parse_window(const std::string& text, Seconds starts_at) {
  const char* const remedy = "write FROM..TO, such as 14:00..14:01 or +2h..+121min";
  const std::size_t dots = text.find("..");
  if (dots == std::string::npos)
    throw InputError({}, fmt::format("--window {} has no end", in_quotes(text)), remedy);
  const Moment from = read_part("the start of --window", text.substr(0, dots), values::moment());
  const Moment to = read_part("the end of --window", text.substr(dots + 2), values::moment());
  TimelineWindow window{from.offset(starts_at), to.offset(starts_at)};
  if (to.is_clock && window.to < window.from) {
    // On a later day of the run, unless the two ends were more likely swapped.
    const Seconds next = window.to + std::ceil((window.from - window.to) / day) * day;
    if (next - window.from <= day / 2 || window.to == Seconds{}) window.to = next;
  }
  if (window.to <= window.from) {
    throw InputError({}, fmt::format("--window {} does not end after it starts", in_quotes(text)),
                     remedy);
  }
  return window;
}

StepChoice parse_step_choice(const std::string& text, const std::vector<std::string>& pools) {
  const auto find = [&](std::string_view name) {
    return std::ranges::find(pools, lower_case(trimmed(name)), lower_case) - pools.begin();
  };
  // A pool's own name may have dashes.
  if (find(text) < std::ssize(pools)) return {static_cast<PoolId>(find(text))};
  const std::size_t dash = text.rfind('-', text.find(':'));
  const std::string name = text.substr(0, dash);
  if (find(name) == std::ssize(pools)) {
    throw InputError(
        {},
        fmt::format("--replay names a pool {}, which the scenario does not have", in_quotes(name)),
        fmt::format("try --replay {}", fmt::join(pools, ", or ")));
  }
  StepChoice choice{static_cast<PoolId>(find(name))};
  const std::size_t colon = text.find(':');
  choice.instance = read_part("the instance in --replay", text.substr(0, colon).substr(dash + 1),
                              values::integer(0, max_platform_gpus));
  if (colon != std::string::npos) {
    choice.step = read_part("the step in --replay", text.substr(colon + 1),
                            values::big_integer(0, 1LL << 50));
  }
  return choice;
}

}  // namespace epsim
