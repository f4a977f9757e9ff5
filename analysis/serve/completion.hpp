#pragma once

#include "analysis/serve/api_request.hpp"
#include "analysis/serve/live_fleet.hpp"

namespace epsim::serve {

/// The answer to a call of /v1/completions or /v1/chat/completions. It keeps no text, only counts
/// of the tokens that are made and sent. If it ends early, its requests are cancelled.
class Completion final : public HttpAnswer {
 public:
  /// `model` is its name in JSON. `too_long` is the message for a request that no pool can hold.
  Completion(LiveFleet& fleet, const ApiRequest& request, std::uint64_t number,
             const std::string& model, std::string too_long);
  Completion(const Completion&) = delete;
  Completion& operator=(const Completion&) = delete;
  ~Completion() override;

  void add(std::shared_ptr<Generation> choice) { choices_.push_back({std::move(choice)}); }

  std::optional<Head> head() override;
  bool pull(std::string& body) override;

 private:
  struct Choice {
    std::shared_ptr<Generation> made;
    std::uint32_t sent = 0;
  };

  std::optional<ApiError> failure() const;
  bool is_whole() const;
  std::string usage() const;
  void append_choice(std::string& body, std::size_t index);
  void append_event(std::string& body, std::size_t index);

  LiveFleet& fleet_;
  ApiRequest request_;  // without its prompts
  std::size_t prompt_tokens_ = 0;
  std::string opening_;  // of each object, up to its choices
  std::string too_long_;
  std::vector<Choice> choices_;
  bool is_streaming_ = false;
};

}  // namespace epsim::serve
