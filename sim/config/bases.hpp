#pragma once

#include <functional>

#include "config/upgrade.hpp"

namespace epsim {

/// A YAML file laid over the one that its key `base` names, which is a built-in of `folder` or a
/// file, and may have a base itself. The base's `name` is not inherited. Each is upgraded, and
/// `prepare` sees it and its merged bases (empty if it has none) just before the two are merged.
Node load_with_bases(StoredFile kind, const Path& file, const std::string& folder,
                     const std::function<void(Node& own, Node& base)>& prepare = {});

}  // namespace epsim
