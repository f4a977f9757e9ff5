// An imported fleet as the text of a scenario.

#include <fmt/format.h>

#include <algorithm>

#include "analysis/launch/import.hpp"
#include "analysis/launch/shell_text.hpp"
#include "config/movable.hpp"

namespace epsim::launch {

std::string ImportedFleet::not_modelled_text() const {
  return fmt::format("not modelled: {}", fmt::join(not_modelled, ", "));
}

std::string ImportedFleet::yaml(const Path& folder) const {
  // The pools read best after the keys that hold for all of them.
  Node ordered = keys;
  std::stable_partition(ordered.children.begin(), ordered.children.end(),
                        [](const Node& node) { return node.find("gpus") == nullptr; });
  std::string text = movable_yaml(ordered, folder);
  for (const auto& [title, list] :
       {std::pair{"Not modelled:", &not_modelled}, {"Assumed:", &assumptions}}) {
    if (!list->empty()) text += "\n" + comment_lines(title);
    for (const std::string& item : *list) text += comment_lines(item, " -");
  }
  if (!no_bearing.empty())
    text +=
        "\n" + comment_lines(fmt::format("No bearing on speed: {}", fmt::join(no_bearing, " ")));
  return text;
}

}  // namespace epsim::launch
