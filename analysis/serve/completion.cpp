#include "analysis/serve/completion.hpp"

#include <fmt/core.h>

#include <ctime>

namespace epsim::serve {

Completion::Completion(LiveFleet& fleet, const ApiRequest& request, std::uint64_t number,
                       const std::string& model, std::string too_long)
    : fleet_(fleet),
      request_{.is_chat = request.is_chat,
               .samples = request.samples,
               .is_streamed = request.is_streamed,
               .streams_usage = request.streams_usage,
               .has_usage_in_every_chunk = request.has_usage_in_every_chunk},
      opening_(fmt::format(R"({{"id":"{}-{}","object":"{}","created":{},"model":{},"choices":[)",
                           request.is_chat ? "chatcmpl" : "cmpl", number,
                           !request.is_chat      ? "text_completion"
                           : request.is_streamed ? "chat.completion.chunk"
                                                 : "chat.completion",
                           std::time(nullptr), model)),
      too_long_(std::move(too_long)) {
  for (const Tokens& prompt : request.prompts) prompt_tokens_ += prompt.size();
}

Completion::~Completion() {
  for (const Choice& choice : choices_) fleet_.cancel(*choice.made);
}

std::optional<ApiError> Completion::failure() const {
  for (const Choice& choice : choices_) {
    switch (choice.made->outcome.value_or(Outcome::completed)) {
      case Outcome::completed:
        continue;
      case Outcome::too_long:
        return ApiError{400, too_long_};
      case Outcome::turned_away:
        return ApiError{503, "The fleet is overloaded, and has turned the request away."};
      case Outcome::timed_out:
        return ApiError{503, "The request waited too long for its first token."};
      default:
        return ApiError{500, "The instance that had the request has failed."};
    }
  }
  return {};
}

bool Completion::is_whole() const {
  return std::ranges::all_of(choices_,
                             [](const Choice& each) { return each.made->outcome.has_value(); });
}

std::optional<HttpAnswer::Head> Completion::head() {
  if (const std::optional<ApiError> error = failure()) return Head{error->status};
  is_streaming_ = request_.is_streamed;
  if (is_streaming_) return Head{200, "text/event-stream; charset=utf-8", true};
  return is_whole() ? std::optional(Head{}) : std::nullopt;
}

std::string Completion::usage() const {
  std::size_t output = 0;
  std::size_t cached = 0;
  for (std::size_t index = 0; index < choices_.size(); ++index) {
    output += choices_[index].sent;
    if (index % request_.samples == 0) cached += choices_[index].made->cached;
  }
  return fmt::format(R"(,"usage":{{"prompt_tokens":{},"completion_tokens":{},"total_tokens":{},)"
                     R"("prompt_tokens_details":{{"cached_tokens":{}}}}})",
                     prompt_tokens_, output, prompt_tokens_ + output, cached);
}

void Completion::append_choice(std::string& body, std::size_t index) {
  auto& [made, sent] = choices_[index];
  body += R"({"index":)" + std::to_string(index);
  if (!request_.is_chat) {
    body += R"(,"text":")";
  } else {
    body += is_streaming_ ? R"(,"delta":{)" : R"(,"message":{)";
    body += sent == 0 ? R"("role":"assistant","content":")" : R"("content":")";
  }
  append_words(body, std::exchange(sent, made->tokens), made->tokens);
  body += request_.is_chat ? "\"}" : "\"";
  body += R"(,"logprobs":null,"finish_reason":)";
  body += !made->outcome ? "null}" : made->ends_at_limit ? "\"length\"}" : "\"stop\"}";
}

void Completion::append_event(std::string& body, std::size_t index) {
  body.append("data: ").append(opening_);
  append_choice(body, index);
  body += "]";
  if (request_.has_usage_in_every_chunk) body += usage();
  body += "}\n\n";
}

bool Completion::pull(std::string& body) {
  constexpr const char* end_of_stream = "data: [DONE]\n\n";
  if (const std::optional<ApiError> error = failure()) {
    const std::string json = error_json(error->status, error->message);
    body += is_streaming_ ? "data: " + json + "\n\n" + end_of_stream : json;
    return true;
  }
  if (!is_streaming_) {
    body += opening_;
    for (std::size_t index = 0; index < choices_.size(); ++index)
      append_choice(body += index > 0 ? "," : "", index);
    body += "]" + usage() + "}";
    return true;
  }
  for (std::size_t index = 0; index < choices_.size(); ++index) {
    if (choices_[index].made->tokens > choices_[index].sent) append_event(body, index);
  }
  if (!is_whole()) return false;
  // SGLang's client fails on a chunk without choices, so it comes only when it was asked for.
  if (request_.streams_usage) body += "data: " + opening_ + "]" + usage() + "}\n\n";
  body += end_of_stream;
  return true;
}

}  // namespace epsim::serve
