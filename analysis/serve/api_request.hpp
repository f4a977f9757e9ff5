#pragma once

// The bodies of the OpenAI API, as far as they bear on time.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace epsim::serve {

/// Without a tokenizer, text has a token for every four bytes, which are its id.
using Tokens = std::vector<std::uint32_t>;
inline constexpr std::size_t bytes_per_token = 4;
inline constexpr std::size_t max_choices = 256;

/// Ends a request with the status and the body that vLLM would give.
struct ApiError {
  int status;
  std::string message;
};
std::string error_json(int status, const std::string& message);

struct ApiRequest {
  bool is_chat = false;
  std::string model;
  std::vector<Tokens> prompts;
  std::optional<std::uint32_t> max_tokens;
  std::size_t samples = 1;  // of each prompt
  std::string cache_salt;
  bool is_streamed = false;
  bool streams_usage = false;
  bool has_usage_in_every_chunk = false;
};

/// Throws an ApiError.
ApiRequest parse_api_request(const std::string& body, bool is_chat);

/// Every answer is the same common words, of one token each.
void append_words(std::string& text, std::uint32_t from, std::uint32_t to);
void append_tokens(Tokens& tokens, std::string_view text);

}  // namespace epsim::serve
