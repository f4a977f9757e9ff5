#include "analysis/serve/api_request.hpp"

#include <fmt/core.h>
#include <simdjson.h>

#include <cstring>
#include <map>
#include <nlohmann/json.hpp>

#include "core/json.hpp"
#include "core/log.hpp"
#include "workload/request.hpp"

namespace epsim::serve {
namespace {

using Element = simdjson::dom::element;

[[noreturn]] void reject(const std::string& message) { throw ApiError{400, message}; }

/// Nothing if it is absent or null.
std::optional<Element> member(Element object, const char* key) {
  Element found;
  if (object[key].get(found) != simdjson::SUCCESS || found.is_null()) return {};
  return found;
}

template <class T>
std::optional<T> typed(Element object, const char* key, const char* kind) {
  const std::optional<Element> given = member(object, key);
  T value{};
  if (given && given->get(value) != simdjson::SUCCESS)
    reject(fmt::format("{}: Input should be a valid {}.", key, kind));
  return given ? std::optional(value) : std::nullopt;
}

bool flag(Element object, const char* key) {
  return typed<bool>(object, key, "boolean").value_or(false);
}

std::optional<std::uint32_t> count(Element object, const char* key, std::size_t most) {
  const std::optional<double> value = typed<double>(object, key, "integer");
  if (!value) return {};
  if (*value < 1) reject(fmt::format("{} must be at least 1, got {}.", key, *value));
  if (*value > static_cast<double>(most))
    reject(fmt::format("{} must be at most {}, got {}.", key, most, *value));
  if (*value != static_cast<std::uint32_t>(*value))
    reject(fmt::format("{}: Input should be a valid integer.", key));
  return static_cast<std::uint32_t>(*value);
}

Tokens prompt_tokens(Element prompt) {
  Tokens tokens;
  if (prompt.is_string()) {
    append_tokens(tokens, std::string_view(prompt));
  } else if (prompt.is_array()) {
    for (const Element id : simdjson::dom::array(prompt)) {
      if (!id.is_uint64()) reject("prompt: Token ids should be integers from 0.");
      tokens.push_back(static_cast<std::uint32_t>(std::uint64_t(id)));
    }
  } else {
    reject("prompt: Input should be a string, token ids, or a list of either.");
  }
  if (tokens.empty()) reject("The prompt cannot be empty.");
  return tokens;
}

std::vector<Tokens> completion_prompts(Element body) {
  const std::optional<Element> prompt = member(body, "prompt");
  if (!prompt) reject("Either prompt or prompt_embeds must be provided and non-empty.");
  Element first;
  if (prompt->at(0).get(first) != simdjson::SUCCESS || first.is_number())
    return {prompt_tokens(*prompt)};
  std::vector<Tokens> prompts;
  for (const Element each : simdjson::dom::array(*prompt)) {
    if (prompts.size() == max_choices) reject(fmt::format("At most {} prompts.", max_choices));
    prompts.push_back(prompt_tokens(each));
  }
  return prompts;
}

/// Assumed: a template gives a message three tokens before it and one after. A later turn then
/// begins with this prompt and its answer, as in a real one.
void open_message(Tokens& tokens, std::string_view role) {
  append_tokens(tokens, fmt::format("<|{:>9.9}\n", role));
}

void append_content(Tokens& tokens, Element content) {
  if (content.is_string()) return append_tokens(tokens, std::string_view(content));
  if (!content.is_array()) reject("content: Input should be a string or a list of parts.");
  for (const Element part : simdjson::dom::array(content)) {
    const auto text = typed<std::string_view>(part, "text", "string");
    if (!text) reject("The simulated model is not a multimodal model.");
    append_tokens(tokens, *text);
  }
}

Tokens chat_prompt(Element body) {
  const auto messages = typed<simdjson::dom::array>(body, "messages", "list");
  if (!messages || messages->begin() == messages->end()) reject("messages: Field required.");
  Tokens tokens;
  if (const std::optional<Element> tools = member(body, "tools"))
    append_tokens(tokens, simdjson::minify(*tools));
  for (const Element message : *messages) {
    const auto role = typed<std::string_view>(message, "role", "string");
    if (!role) reject("messages: Each needs a role.");
    open_message(tokens, *role);
    if (const std::optional<Element> content = member(message, "content"))
      append_content(tokens, *content);
    if (const std::optional<Element> calls = member(message, "tool_calls"))
      append_tokens(tokens, simdjson::minify(*calls));
    append_tokens(tokens, "|>\n");
  }
  open_message(tokens, "assistant");
  return tokens;
}

void check_sampling(Element body) {
  if (const double value = typed<double>(body, "temperature", "number").value_or(1); value < 0)
    reject(fmt::format("temperature must be non-negative, got {}.", value));
  if (const double value = typed<double>(body, "top_p", "number").value_or(1);
      value <= 0 || value > 1)
    reject(fmt::format("top_p must be in (0, 1], got {}.", value));
  for (const char* key : {"echo", "logprobs", "response_format", "tools", "truncate_prompt_tokens",
                          "use_beam_search", "kv_transfer_params", "priority"}) {
    const std::optional<Element> given = member(body, key);
    if (given && !(given->is_bool() && !bool(*given)))
      log_warning(fmt::format("a request has `{}`, which changes nothing in its answer", key));
  }
}

}  // namespace

std::string error_json(int status, const std::string& message) {
  static const std::map<int, const char*> types = {
      {404, "NotFoundError"}, {500, "InternalServerError"}, {503, "ServiceUnavailableError"}};
  const Json error = {{"message", message},
                      {"type", types.contains(status) ? types.at(status) : "BadRequestError"},
                      {"param", nullptr},
                      {"code", status}};
  return Json{{"error", error}}.dump(-1, ' ', false, Json::error_handler_t::replace);
}

ApiRequest parse_api_request(const std::string& body, bool is_chat) {
  simdjson::dom::parser parser;
  Element root;
  if (parser.parse(body).get(root) != simdjson::SUCCESS) reject("JSON decode error.");
  if (!root.is_object()) reject("Input should be a valid dictionary.");
  const auto text = [&](const char* key) {
    return std::string(typed<std::string_view>(root, key, "string").value_or(""));
  };
  check_sampling(root);
  ApiRequest request{is_chat,
                     text("model"),
                     is_chat ? std::vector<Tokens>{chat_prompt(root)} : completion_prompts(root),
                     count(root, "max_tokens", max_request_tokens),
                     count(root, "n", max_choices).value_or(1),
                     text("cache_salt"),
                     flag(root, "stream")};
  if (const auto most = count(root, "max_completion_tokens", max_request_tokens))
    request.max_tokens = most;
  constexpr std::uint32_t usual_completion = 16;  // published
  if (!is_chat && root["max_tokens"].error() != simdjson::SUCCESS && !request.max_tokens)
    request.max_tokens = usual_completion;
  if (request.samples * request.prompts.size() > max_choices)
    reject(fmt::format("A request may have at most {} choices.", max_choices));
  if (const std::optional<Element> options = member(root, "stream_options")) {
    if (!request.is_streamed) reject("Stream options can only be defined when `stream=True`.");
    request.streams_usage = flag(*options, "include_usage");
    request.has_usage_in_every_chunk =
        request.streams_usage && flag(*options, "continuous_usage_stats");
  }
  return request;
}

void append_words(std::string& text, std::uint32_t from, std::uint32_t to) {
  constexpr std::string_view words = " the one and the two are not all you can see for now but";
  for (std::size_t token = from; token < to; ++token)
    text += words.substr(token * bytes_per_token % words.size(), bytes_per_token);
}

void append_tokens(Tokens& tokens, std::string_view text) {
  const std::size_t start = tokens.size();
  tokens.resize(start + (text.size() + bytes_per_token - 1) / bytes_per_token);
  if (!text.empty()) std::memcpy(&tokens[start], text.data(), text.size());
}

}  // namespace epsim::serve
