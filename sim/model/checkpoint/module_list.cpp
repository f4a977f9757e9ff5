#include "model/checkpoint/module_list.hpp"

#include <fnmatch.h>

#include <algorithm>

#include "core/text.hpp"

namespace epsim {
namespace {

/// Nothing if the pattern is malformed, or could take very long to match. A counted repeat such as
/// {9} copies what it repeats, and a lookahead starts a match of its own at every letter, so nested
/// ones multiply.
std::optional<std::regex> quick_expression(const std::string& pattern) {
  constexpr double most_copies = 256;
  constexpr double lookahead_copies = 6;
  double copies = 1;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    const std::string_view rest = std::string_view(pattern).substr(at);
    if (rest.starts_with("(?=") || rest.starts_with("(?!")) copies *= lookahead_copies;
    if (rest[0] != '{') continue;
    double count = 1;
    for (const std::string& bound : split(rest.substr(1, rest.find('}') - 1), ','))
      count = std::max(count, parse_number(bound).value_or(1));
    copies *= count;
  }
  if (copies > most_copies) return std::nullopt;
  try {
    // libstdc++ otherwise backtracks, and never finishes with a pattern such as (.*)*x.
    return std::regex(pattern, std::regex::ECMAScript | std::regex_constants::__polynomial);
  } catch (const std::regex_error&) {
    return std::nullopt;
  }
}

/// With a dot at each end, and without the names above the layers, in which tools differ.
std::string dotted(std::string_view name) {
  for (const std::string_view outer : {"model.", "language_model.", "model.", "backbone."}) {
    if (name.starts_with(outer)) name.remove_prefix(outer.size());
  }
  return "." + std::string(name) + ".";
}

}  // namespace

ModuleList::ModuleList(const ConfigJson& scheme, const std::string& key) {
  for (const Node& item : scheme.items(key)) add(item.text, scheme, key);
}

void ModuleList::add(const std::string& pattern, const ConfigJson& scheme, const std::string& key) {
  constexpr std::size_t longest = 200;
  if (pattern.size() > longest)
    scheme.refuse(key, "a very long name of a module", "shorten it to 200 characters");
  if (pattern.starts_with("re:")) {
    std::optional<std::regex> expression = quick_expression(pattern.substr(3));
    if (!expression)
      scheme.refuse(key, "the pattern " + in_quotes(pattern), "list the modules by name");
    expressions_.push_back(std::move(*expression));
  } else if (pattern.find('*') != std::string::npos) {
    globs_.push_back(dotted(pattern) + "*");
  } else {
    names_.insert(dotted(pattern));
  }
}

bool ModuleList::has(const std::string& module) const {
  const std::string name = dotted(module);
  for (std::size_t from = 0; from != std::string::npos; from = name.find('.', from + 1)) {
    for (std::size_t to = name.find('.', from + 1); to != std::string::npos;
         to = name.find('.', to + 1)) {
      if (names_.contains(name.substr(from, to + 1 - from))) return true;
    }
  }
  const auto fits_glob = [&](const std::string& glob) {
    return fnmatch(glob.c_str(), name.c_str(), 0) == 0;
  };
  const auto matches = [&](const std::regex& expression) {
    return std::regex_search(module, expression, std::regex_constants::match_continuous);
  };
  return std::ranges::any_of(globs_, fits_glob) || std::ranges::any_of(expressions_, matches);
}

}  // namespace epsim
