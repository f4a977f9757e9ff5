#include "analysis/serve/openai_api.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "analysis/launch/checkpoints.hpp"
#include "analysis/serve/completion.hpp"
#include "core/text.hpp"
#include "instance/decode_capacity.hpp"
#include "scenario/pool_list.hpp"
#include "scenario/routing.hpp"

namespace epsim::serve {
namespace {

std::string compact(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace

OpenAiApi::OpenAiApi(const Scenario& scenario, const Deployment& deployment, LiveFleet& fleet,
                     const std::vector<InstancePort>& ports, const Lengths& lengths)
    : scenario_(scenario),
      designs_(deployment.designs),
      routes_(deployment.routes),
      classes_(deployment.workload.classes),
      fleet_(fleet),
      lengths_(lengths, Random(scenario.seed, "answers without a limit")),
      started_(std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch())
                   .count()) {
  for (const std::string& name : routes_.models()) {
    const PoolSet pools = routes_.pools_of(models_.size()) & routes_.decoding();
    const PoolDesign& design = designs_[pools.front()];
    const launch::CheckpointName checkpoint =
        launch::checkpoint_for(model_file(scenario, scenario.pools[design.id]),
                               design.model.formats.weights, scenario.checkpoint.value_or(""));
    ServedModel& model =
        models_.emplace_back(ServedModel{name, checkpoint.is_real ? checkpoint.name : name});
    for (const PoolId pool : pools)
      model.context =
          std::max(model.context, static_cast<std::uint32_t>(longest_request(designs_[pool])));
  }
  for (const InstancePort& port : ports) ports_.push_back({port});
}

const Instance* OpenAiApi::instance_at(const Port& port) {
  const auto& instances = fleet_.present().router().pool(port.pool).instances;
  const Instance* instance = port.slot < instances.size() ? instances[port.slot].get() : nullptr;
  return instance != nullptr && instance->takes_requests && !instance->is_dead ? instance : nullptr;
}

bool OpenAiApi::is_up(std::size_t model) {
  const Router& router = fleet_.present().router();
  return engine_gauges(router, routes_.pools_of(model) & routes_.prefilling()).instances > 0;
}

bool OpenAiApi::serves(const Port* port, std::size_t model) const {
  return port == nullptr || routes_.model_of(port->pool) == model;
}

std::size_t OpenAiApi::model_for(const std::string& name, const Port* port) const {
  if (name.empty() && port != nullptr) return routes_.model_of(port->pool);
  for (std::size_t model = 0; model < models_.size(); ++model) {
    if (serves(port, model) && (name == models_[model].name || name == models_[model].checkpoint))
      return model;
  }
  const std::optional<std::size_t> model =
      name.size() < 1000 ? find_served_model(scenario_, designs_, name) : std::nullopt;
  if (!model || !serves(port, *model))
    throw ApiError{404, fmt::format("The model `{}` does not exist.", name.substr(0, 200))};
  return *model;
}

std::uint16_t OpenAiApi::class_for(const std::string& name) const {
  const auto found = name.empty() ? classes_.begin() : std::ranges::find(classes_, name);
  if (found == classes_.end())
    throw ApiError{400, fmt::format("X-Epsim-Class must be one of {}.", fmt::join(classes_, ", "))};
  return static_cast<std::uint16_t>(found - classes_.begin());
}

std::string OpenAiApi::models_json(const Port* port) const {
  Json data = Json::array();
  for (std::size_t index = 0; index < models_.size(); ++index) {
    if (!serves(port, index)) continue;
    const ServedModel& model = models_[index];
    data.push_back({{"id", model.name},
                    {"object", "model"},
                    {"created", std::llround(started_)},
                    {"owned_by", "vllm"},
                    {"root", model.checkpoint},
                    {"parent", nullptr},
                    {"max_model_len", model.context}});
  }
  return compact({{"object", "list"}, {"data", data}});
}

std::string OpenAiApi::metrics(const Port* port) {
  const Router& router = fleet_.present().router();
  std::vector<PublishedModel> published;
  for (std::size_t index = 0; index < models_.size(); ++index) {
    if (!serves(port, index)) continue;
    PublishedModel& model = published.emplace_back(PublishedModel{models_[index].name});
    model.counters = port != nullptr ? &port->counters : &models_[index].counters;
    if (port != nullptr) {
      if (const Instance* instance = instance_at(*port)) model.instances = {instance};
      continue;
    }
    model.waiting_between = static_cast<double>(router.waiting_handoffs(routes_.pools_of(index)));
    model.preemptions = 0;
    for (const PoolId pool : routes_.pools_of(index)) {
      *model.preemptions += static_cast<double>(router.pool(pool).done.incidents.preemptions);
      for (const auto& instance : router.pool(pool).instances) {
        if (instance->takes_requests && !instance->is_dead)
          model.instances.push_back(instance.get());
      }
    }
  }
  // Each port stands for a process of its own, and readers tell those apart by their start.
  const double offset =
      port != nullptr ? 1e-3 * (1.0 + port->pool + max_pools * static_cast<double>(port->slot)) : 0;
  return metrics_text(published, started_ - offset, fleet_.lag());
}

void OpenAiApi::check_route(const Request& request) const {
  try {
    for (const PoolId pool :
         routes_.prompt_pools(request.model, request.traffic_class, request.input_tokens))
      routes_.decode_pools(pool, request.traffic_class, request.input_tokens);
  } catch (const SettingError& error) {
    throw ApiError{400, error.problem};
  }
}

std::unique_ptr<HttpAnswer> OpenAiApi::complete(const HttpRequest& http, bool is_chat, Port* port,
                                                Listener& connection) {
  ApiRequest call = parse_api_request(http.body, is_chat);
  const std::size_t index = model_for(call.model, port);
  ServedModel& model = models_[index];
  Request request{.traffic_class = class_for(http.traffic_class),
                  .block_tokens = PromptNames::block_tokens,
                  .max_tokens = call.max_tokens.value_or(0),
                  .model = static_cast<std::uint8_t>(index)};
  std::size_t longest = 0;
  for (const Tokens& prompt : call.prompts) {
    request.input_tokens = static_cast<std::uint32_t>(prompt.size());
    longest = std::max(longest, prompt.size());
    check_route(request);
  }
  fleet_.present();
  const Instance* instance = port != nullptr ? instance_at(*port) : nullptr;
  if (port != nullptr && instance == nullptr) throw ApiError{503, "This instance is not serving."};
  auto answer = std::make_unique<Completion>(
      fleet_, call, ++calls_, compact(model.name),
      fmt::format("This model's maximum context length is {} tokens, or less for a prompt if its "
                  "server says so. However, your request has {} input tokens and {} output tokens.",
                  model.context, longest, call.max_tokens.value_or(1)));
  const std::uint64_t salt = mix_bits(std::hash<std::string>{}(call.cache_salt)) + index;
  for (Tokens& tokens : call.prompts) {
    const std::uint32_t input = request.input_tokens = static_cast<std::uint32_t>(tokens.size());
    const std::uint32_t room = std::max(model.context, input + 1) - input;
    for (std::size_t sample = 0; sample < call.samples; ++sample) {
      request.output_tokens = call.max_tokens ? *call.max_tokens : std::min(lengths_.next(), room);
      request.is_later_sample = sample > 0;
      tokens.resize(input);
      // A later prompt may go on from the first answer.
      if (sample == 0 && request.output_tokens <= room) {
        std::string text;
        append_words(text, 0, request.output_tokens - 1);
        append_tokens(tokens, text);
      }
      const std::vector<Branch> branches =
          input < model.context ? names_.name(tokens, salt) : std::vector<Branch>{};
      request.branches = branches;
      const auto made = std::make_shared<Generation>(
          Generation{&connection,
                     {&model.counters, port != nullptr ? &port->counters : nullptr},
                     call.max_tokens || request.output_tokens == room});
      answer->add(made);
      fleet_.submit(request, instance, made);
    }
  }
  return answer;
}

std::unique_ptr<HttpAnswer> OpenAiApi::answer(const HttpRequest& request, Listener& connection) {
  Port* const port = request.listener > 0 ? &ports_[request.listener - 1] : nullptr;
  const std::string& path = request.path;
  const bool is_chat = path == "/v1/chat/completions";
  const bool completes = is_chat || path == "/v1/completions";
  if (!completes && path != "/v1/models" && path != "/metrics" && path != "/health")
    return whole_answer({404}, R"({"detail":"Not Found"})");
  if (request.method != (completes ? "POST" : "GET"))
    return whole_answer({405}, R"({"detail":"Method Not Allowed"})");
  if (path == "/v1/models") return whole_answer({}, models_json(port));
  if (path == "/metrics")
    return whole_answer({200, "text/plain; version=0.0.4; charset=utf-8"}, metrics(port));
  if (path == "/health") {
    bool is_healthy = port != nullptr && instance_at(*port) != nullptr;
    for (std::size_t model = 0; port == nullptr && model < models_.size(); ++model)
      is_healthy |= is_up(model);
    return whole_answer({is_healthy ? 200 : 503, "text/plain"}, "");
  }
  try {
    return complete(request, is_chat, port, connection);
  } catch (const ApiError& error) {
    return whole_answer({error.status}, error_json(error.status, error.message));
  }
}

}  // namespace epsim::serve
