#include "results/length_limits.hpp"

#include <fmt/format.h>

#include "core/text.hpp"
#include "instance/rank_limits.hpp"

namespace epsim {
namespace {

struct LengthLimit {
  double tokens = 0;
  std::string name;
  std::string advice;
  std::vector<std::string> set;
};

/// The limit on a prompt that must fit one step.
LengthLimit budget_limit(const PoolSettings& pool, const PoolDesign& design) {
  return {1.0 * design.limits.token_budget,
          fmt::format("the token budget of {} without chunked prefill", design.software.rules.name),
          "turn on chunked prefill, or raise " + pool.key("token_budget"),
          {chunked_prefill_setting(pool)}};
}

/// The tightest limit on the tokens that the pool holds for a request.
LengthLimit context_limit_of(const PoolSettings& pool, const PoolDesign& design) {
  const int stated = pool.max_model_len.value_or(design.model.context_limit);
  const double room = design.memory.longest_context();
  if (room < stated) {
    return {room, fmt::format("the KV memory of a {} rank", design.name),
            "use more GPUs for a rank, or a smaller KV format"};
  }
  if (stated == design.model.context_limit)
    return {1.0 * stated, "the model's context", "use a model with a longer one"};
  const std::string key = pool.key("max_model_len");
  return {1.0 * stated, key, "raise it", {key + "=auto"}};
}

/// A prefill pool's limit is left out where the decode pool's is as tight.
std::vector<LengthLimit> length_limits(const RunResult& result) {
  const PoolDesign& first = result.designs.front();
  const PoolSettings& prefilling = result.settings_of(first);
  const LengthLimit whole =
      context_limit_of(result.settings_of(result.designs.back()), result.designs.back());
  LengthLimit prompt = context_limit_of(prefilling, first);
  if (first.limits.longest_prompt < prompt.tokens) prompt = budget_limit(prefilling, first);
  return prompt.tokens < whole.tokens ? std::vector{prompt, whole} : std::vector{whole};
}

}  // namespace

std::string length_limits_text(const RunResult& result) {
  std::vector<std::string> parts;
  for (const LengthLimit& limit : length_limits(result)) {
    parts.push_back(
        fmt::format("{} ({} tokens: {})", limit.name, with_commas(limit.tokens), limit.advice));
  }
  return fmt::to_string(fmt::join(parts, ", or than "));
}

std::vector<Remedy> length_remedies(const RunResult& result) {
  std::vector<Remedy> remedies;
  for (const LengthLimit& limit : length_limits(result)) {
    if (!limit.set.empty()) remedies.push_back({"accept longer requests", limit.set});
  }
  return remedies;
}

}  // namespace epsim
