#include "config/bases.hpp"

#include "config/values.hpp"
#include "config/yaml.hpp"

namespace epsim {

Node load_with_bases(StoredFile kind, const Path& file, const std::string& folder,
                     const std::function<void(Node& own, Node& base)>& prepare) {
  constexpr std::size_t max_bases = 8;
  std::vector<Node> chain = {load_yaml(file)};
  while (const Node* named = chain.back().find("base")) {
    if (chain.size() > max_bases) {
      throw InputError(named->where, "the bases go round in a circle, or more than 8 deep",
                       "make one of them stand alone");
    }
    Path base;
    values::builtin_or_file(folder).read(*named, "base", base);
    erase_key(chain.back(), "base");
    chain.push_back(load_yaml(base));
  }
  Node merged;
  for (; !chain.empty(); chain.pop_back()) {
    upgrade(kind, chain.back(), merged);
    if (prepare) prepare(chain.back(), merged);
    erase_key(merged, "name");
    overlay(merged, chain.back());
  }
  return merged;
}

}  // namespace epsim
