#include "workload/max_tokens.hpp"

#include "core/text.hpp"

namespace epsim {

Value<MaxTokens> max_tokens_value() {
  using enum MaxTokens::Kind;
  const Value<int> tokens = values::integer(1, max_request_tokens);
  const auto word =
      values::choice<MaxTokens::Kind>({{"auto", automatic}, {"none", none}, {"exact", exact}});
  return {[=](const Node& node, const std::string& key, MaxTokens& limit) {
            limit = {};
            if (!parse_number(trimmed(node.text))) return word.read(node, key, limit.kind);
            int stated = 0;
            tokens.read(node, key, stated);
            limit = {count, static_cast<std::uint32_t>(stated)};
          },
          [=](const MaxTokens& limit) {
            return limit.kind == count ? tokens.show(static_cast<int>(limit.count))
                                       : word.show(limit.kind);
          },
          [=](const MaxTokens& /*limit*/) {
            SettingInfo info = tokens.describe(1);
            info.accepts += ", or auto, none or exact";
            info.words = {"auto", "none", "exact"};
            return info;
          }};
}

}  // namespace epsim
