// Asks a Prometheus server, through curl, which knows the site's proxies and certificates.

#include <fmt/core.h>

#include <chrono>
#include <cmath>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "analysis/monitoring/sources.hpp"
#include "core/memory_file.hpp"
#include "core/process.hpp"
#include "core/text.hpp"

namespace epsim::monitoring {
namespace {

constexpr int answer_timeout_s = 120;  // Prometheus's own
constexpr int connect_timeout_s = 10;

/// The endpoint, and then its parameters. Up to an hour, the samples come as they were scraped.
/// Beyond that the step is in whole minutes, which the usual scrape intervals divide.
std::vector<std::string> query_of(Seconds last, const Labels& where) {
  constexpr double most_steps = 720;
  std::string selector = fmt::format("{{__name__=~\"{}\"", metric_pattern());
  for (const auto& [label, value] : where) {
    // Prometheus reads JSON's escapes. A model is picked out later, since not all series name it.
    if (label != "model_name")
      selector += fmt::format(",{}={}", label,
                              Json(value).dump(-1, ' ', false, Json::error_handler_t::replace));
  }
  if (last <= hour)
    return {"/api/v1/query", fmt::format("query={}}}[{:.0f}s]", selector, std::ceil(last.value))};
  const auto now =
      static_cast<double>(std::chrono::system_clock::to_time_t(std::chrono::system_clock::now()));
  return {"/api/v1/query_range", "query=" + selector + "}",
          fmt::format("start={:.0f}", now - last.value), fmt::format("end={:.0f}", now),
          fmt::format("step={:.0f}", 60 * std::ceil(last / minute / most_steps))};
}

}  // namespace

bool is_url(const std::string& source) {
  const std::string start = lower_case(source.substr(0, 8));
  return start.starts_with("http://") || start.starts_with("https://");
}

std::string shown_source(const std::string& source) {
  if (!is_url(source)) return source;
  const std::size_t host = source.find("//") + 2;
  const std::size_t at = source.rfind('@');
  const std::string rest = source.substr(at == std::string::npos ? host : at + 1);
  return source.substr(0, host) + rest.substr(0, rest.find_first_of("?#"));
}

std::string ask_prometheus(const std::string& url, Seconds last, const Labels& where) {
  const Location place{shown_source(url)};
  std::string base = url.substr(0, url.find("/api/v1/"));
  while (base.ends_with('/')) base.pop_back();
  if (base.ends_with("/metrics") || base.find_first_of("?#") != std::string::npos) {
    throw InputError(place, "this is not the address of a Prometheus server",
                     "give that without a path to a page, or save this one and give the file");
  }
  // In a file, since other users can read a command's arguments.
  const MemoryFile headers;
  if (const char* token = std::getenv(token_variable); token != nullptr && *token != 0) {
    if (trimmed(token).find_first_of("\r\n") != std::string::npos)
      throw InputError({token_variable}, "it has several lines", "give the token alone");
    headers.append(fmt::format("Authorization: Bearer {}\n", trimmed(token)));
  }
  const std::vector<std::string> query = query_of(last, where);
  std::vector<std::string> command = split(
      fmt::format("curl --disable --silent --show-error --globoff --get --proto =http,https "
                  "--connect-timeout {} --max-time {} --max-filesize {} --write-out %{{http_code}}",
                  connect_timeout_s, answer_timeout_s, max_metrics_bytes),
      ' ');
  command.insert(command.end(), {"--header", "@" + headers.path(), "--url", base + query.front()});
  for (const std::string& parameter : std::span(query).subspan(1))
    command.insert(command.end(), {"--data-urlencode", parameter});
  ProcessResult answer = run_program(command);
  if (answer.status != 0 || answer.out.size() < 3) {
    throw InputError(place, fmt::format("it could not be asked ({})", trimmed(answer.err)),
                     "check the address, and that curl is installed");
  }
  const std::string status = answer.out.substr(answer.out.size() - 3);
  answer.out.resize(answer.out.size() - 3);
  if (status == "200" || answer.out.starts_with("{\"status\":\"error\"")) return answer.out;
  throw InputError(
      place, "it answered with the status " + status,
      status == "401" || status == "403"
          ? fmt::format("put a bearer token in {}", token_variable)
          : "give the address under which /api/v1/query is, since no redirect is followed");
}

}  // namespace epsim::monitoring
