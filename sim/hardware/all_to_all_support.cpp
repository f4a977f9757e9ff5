#include "hardware/all_to_all_support.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "config/values.hpp"

namespace epsim {
namespace {

template <class T>
bool is_among(const T& value, const std::optional<std::vector<T>>& supported) {
  return !supported || std::find(supported->begin(), supported->end(), value) != supported->end();
}

}  // namespace

bool AllToAllSupport::takes_size(const Layout& layout, bool takes_prompts) const {
  return !layout.all_to_all || !takes_prompts || is_among(layout.ep, normal_ep);
}

void declare(Settings& settings, AllToAllSupport& support) {
  const auto formats = values::or_word("any", values::list_of(precision_value()));
  settings.add("normal_ep", support.normal_ep,
               values::or_word("any", values::list_of(values::integer(2, max_instance_gpus))),
               "The EP sizes that the normal mode has kernels for.");
  settings.add("dispatch", support.dispatch, formats, "The number formats that it dispatches in.");
  settings.add("combine", support.combine, formats, "The number formats that it combines in.");
}

std::vector<std::string> unsupported_settings(const AllToAllSupport& support,
                                              const std::string& profile, const Layout& layout,
                                              const std::string& pool, bool takes_prompts) {
  std::vector<std::string> sentences;
  const auto add = [&](const char* key, const auto& given, const auto& supported) {
    sentences.push_back(
        fmt::format("{}.{} is {}, but the all-to-all of {} supports only {}; it is timed as if it "
                    "could run",
                    pool, key, given, profile, fmt::join(supported, ", ")));
  };
  if (support.normal_ep && !support.takes_size(layout, takes_prompts))
    add("ep", layout.ep, *support.normal_ep);
  const auto check_format = [&](const char* key, Precision format, const auto& supported) {
    if (!layout.all_to_all || is_among(format, supported)) return;
    std::vector<std::string> names;
    for (const Precision each : *supported) names.emplace_back(format_of(each).name);
    add(key, format_of(format).name, names);
  };
  check_format("dispatch", layout.dispatch, support.dispatch);
  check_format("combine", layout.combine, support.combine);
  return sentences;
}

}  // namespace epsim
