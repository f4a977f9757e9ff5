#include "core/json.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/error.hpp"

namespace epsim {

Json read_json(const Path& path) {
  constexpr int max_depth = 64;
  const std::string text = read_file(path);
  const auto limit_depth = [&](int depth, Json::parse_event_t /*event*/, Json& /*parsed*/) {
    if (depth <= max_depth) return true;
    throw InputError({path}, "the JSON nests deeper than 64 levels",
                     "check that it is the file you meant");
  };
  try {
    return Json::parse(text, limit_depth, true, /*ignore_comments=*/true);
  } catch (const Json::parse_error& error) {
    const std::string_view before = std::string_view(text).substr(0, error.byte - 1);
    const std::string_view message = error.what();
    throw InputError({path, 1 + std::count(before.begin(), before.end(), '\n')},
                     "not valid JSON" + std::string(message.substr(message.find(':'), 200)),
                     "correct the file at that line");
  } catch (const Json::out_of_range&) {
    throw InputError({path}, "a number is too large to hold", "use numbers below 1e308");
  }
}

std::string json_text(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace epsim
