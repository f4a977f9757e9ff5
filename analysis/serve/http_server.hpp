#pragma once

// HTTP/1.1 on one thread. An answer is asked for more only when its client has taken all before, so
// nothing piles up for a slow one.

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>

namespace epsim::serve {

using WallClock = std::chrono::steady_clock;

inline constexpr std::size_t max_body_bytes = 32 << 20;
inline constexpr std::size_t max_bytes_in_bodies = 512 << 20;  // of those that are being read
inline constexpr std::size_t max_connections = 16'384;
/// For a whole request to come, and for a client to take what was sent.
inline constexpr std::chrono::seconds client_timeout{60};

struct HttpRequest {
  std::size_t listener = 0;  // counted in the order of `listen`
  std::string method;
  std::string path;           // without its query
  std::string traffic_class;  // the header X-Epsim-Class
  std::string body;
};

/// Is told when something has more to give.
class Listener {
 public:
  virtual ~Listener() = default;
  virtual void wake() = 0;
};

/// It is destroyed when it has been sent, or when its client has gone.
class HttpAnswer {
 public:
  struct Head {
    int status = 200;
    const char* content_type = "application/json";
    bool is_streamed = false;
  };

  virtual ~HttpAnswer() = default;
  /// Nothing while it is not known. Unless it is streamed, the body is then whole.
  virtual std::optional<Head> head() = 0;
  /// Appends what is new, and returns whether that was the end.
  virtual bool pull(std::string& body) = 0;
};

std::unique_ptr<HttpAnswer> whole_answer(HttpAnswer::Head head, std::string body);

class HttpServer {
 public:
  struct Handlers {
    /// The answer wakes `connection` whenever it has more.
    std::function<std::unique_ptr<HttpAnswer>(const HttpRequest&, Listener& connection)> answer;
    /// The body with which the server itself refuses a request.
    std::function<std::string(int status, const std::string& reason)> refusal;
  };

  explicit HttpServer(Handlers handlers);
  ~HttpServer();

  /// Returns its URL. With the port 0 the system chooses one.
  std::string listen(const std::string& host, int port);
  /// From now on, SIGINT and SIGTERM only set `is_stopping`.
  void catch_signals();
  bool is_stopping() const;
  /// Waits for network events until `time` at the latest, and handles some.
  void run_until(WallClock::time_point time);
  /// Ends every connection, and accepts no more.
  void close();

  struct State;

 private:
  std::unique_ptr<State> state_;
};

}  // namespace epsim::serve
