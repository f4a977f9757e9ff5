#include <arpa/inet.h>
#include <benchmark/benchmark.h>
#include <fmt/core.h>
#include <sched.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <nlohmann/json.hpp>
#include <thread>

#include "analysis/serve/serve.hpp"
#include "config/yaml.hpp"
#include "core/process.hpp"

namespace epsim {
namespace {

constexpr int serve_port = 18'471;

/// On the first of the cores that it may use, or on the last.
void keep_to_one_core(bool is_first) {
  cpu_set_t cores;
  sched_getaffinity(0, sizeof cores, &cores);
  int chosen = -1;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &cores) && (chosen < 0 || !is_first)) chosen = core;
  }
  CPU_ZERO(&cores);
  CPU_SET(chosen, &cores);
  sched_setaffinity(0, sizeof cores, &cores);
}

int open_stream(int number) {
  const std::string body =
      fmt::format(R"({{"prompt":"Story {}","max_tokens":1500,"stream":true}})", number);
  const std::string request = fmt::format(
      "POST /v1/completions HTTP/1.1\r\nContent-Length: {}\r\n\r\n{}", body.size(), body);
  const sockaddr_in address{AF_INET, htons(serve_port), {htonl(INADDR_LOOPBACK)}};
  const int client = socket(AF_INET, SOCK_STREAM, 0);
  while (connect(client, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  benchmark::DoNotOptimize(send(client, request.data(), request.size(), MSG_NOSIGNAL));
  return client;
}

/// Opens a stream each millisecond, and reads them until it is killed. Of every `bad_one_in`, one
/// is never read, and another client comes and goes.
[[noreturn]] void read_streams(int streams, int bad_one_in) {
  keep_to_one_core(false);
  const rlimit files{16'384, 16'384};
  setrlimit(RLIMIT_NOFILE, &files);
  const int poller = epoll_create1(0);
  std::array<epoll_event, 1024> events{};
  std::array<char, 65'536> buffer{};
  for (int opened = 0;; std::this_thread::sleep_for(std::chrono::milliseconds(1))) {
    if (opened < streams) {
      epoll_event event{EPOLLIN, {.fd = open_stream(opened++)}};
      const bool is_bad = bad_one_in > 0 && opened % bad_one_in == 0;
      is_bad ? close(open_stream(-opened))
             : epoll_ctl(poller, EPOLL_CTL_ADD, event.data.fd, &event);
    }
    const int ready = epoll_wait(poller, events.data(), events.size(), 0);
    for (int at = 0; at < ready; ++at)
      benchmark::DoNotOptimize(recv(events[at].data.fd, buffer.data(), buffer.size(), 0));
  }
}

/// Streams of about 50 tokens a second from 16 instances, with the server on one core.
void serve_streams(benchmark::State& state) {
  const Scenario scenario = read_scenario(parse_yaml(
      "{model: llama-3.1-8b, platform: h100, slowdown: 1.6, colocated: {gpus: 1, units: 16}}",
      "serve"));
  while (state.KeepRunning()) {
    const pid_t client = fork_child();
    if (client == 0)
      read_streams(static_cast<int>(state.range(0)), static_cast<int>(state.range(1)));
    const Json figures = answer_from_fork([&]() -> Json {
      keep_to_one_core(true);
      const auto [result, late] =
          serve::serve(scenario, {.port = serve_port, .duration = 25 * second});
      rusage used{};
      getrusage(RUSAGE_SELF, &used);
      const auto seconds = [](timeval time) {
        return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
      };
      return {{"tokens_per_s_each", second / result.totals().tpot.mean()},
              {"late_p50_ms", late.quantile(0.5) / millisecond},
              {"late_p99_ms", late.quantile(0.99) / millisecond},
              {"sent_M", static_cast<double>(late.count()) / 1e6},
              {"cpu_s", seconds(used.ru_utime) + seconds(used.ru_stime)},
              {"MB", static_cast<double>(used.ru_maxrss) * 1024 / 1e6}};
    });
    kill(client, SIGKILL);
    waitpid(client, nullptr, 0);
    for (const auto& figure : figures.items())
      state.counters[figure.key()] = figure.value().get<double>();
  }
}

BENCHMARK(serve_streams)
    ->Args({1400, 0})
    ->Args({1400, 10})
    ->Args({2000, 0})
    ->Iterations(1)
    ->UseRealTime()
    ->Unit(benchmark::kSecond);

}  // namespace
}  // namespace epsim
