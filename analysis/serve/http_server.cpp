#include "analysis/serve/http_server.hpp"

#include <fmt/core.h>
#include <sys/resource.h>

#include <list>
#include <sstream>
#include <unordered_set>
#include <utility>  // which Boost 1.74's Asio needs and does not include

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>

#include "core/error.hpp"
#include "core/log.hpp"
#include "core/text.hpp"

namespace epsim::serve {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using ErrorCode = boost::system::error_code;

class Connection;

struct HttpServer::State {
  Handlers handlers;
  asio::io_context io{1};
  asio::steady_timer alarm{io};
  bool is_alarm_set = false;
  std::optional<asio::signal_set> signals;
  bool is_stopping = false;
  std::list<tcp::acceptor> acceptors;
  std::unordered_set<std::shared_ptr<Connection>> connections;
  std::size_t most_connections = max_connections;
  std::size_t bytes_in_bodies = 0;

  void accept(tcp::acceptor& acceptor, std::size_t listener);
};

class Connection final : public Listener, public std::enable_shared_from_this<Connection> {
 public:
  Connection(HttpServer::State& server, tcp::socket socket, std::size_t listener)
      : server_(server), socket_(std::move(socket)), deadline_(server.io), listener_(listener) {
    constexpr int send_buffer_bytes = 64
                                      << 10;  // or the kernel would hold megabytes for a slow one
    ErrorCode ignored;
    socket_.non_blocking(true, ignored);
    socket_.set_option(tcp::no_delay(true), ignored);
    socket_.set_option(tcp::socket::send_buffer_size(send_buffer_bytes), ignored);
  }

  void read() {
    parser_.emplace();
    parser_->header_limit(64 << 10);
    parser_->body_limit(max_body_bytes);
    close_after(client_timeout);
    http::async_read_header(socket_, input_, *parser_, then(&Connection::read_body));
  }

  /// Answers, and then ends the connection.
  void refuse(int status, const std::string& reason) {
    keeps_alive_ = false;
    send(whole_answer({status}, server_.handlers.refusal(status, reason)));
  }

  void close() {
    const auto self = shared_from_this();
    ErrorCode ignored;
    socket_.close(ignored);
    deadline_.cancel();
    answer_.reset();
    drop_request();
    server_.connections.erase(self);
  }

  void wake() override {
    const auto self = shared_from_this();
    if (answer_ == nullptr || is_writing_) return;
    const std::optional<HttpAnswer::Head> head = has_sent_head_ ? std::nullopt : answer_->head();
    if (!has_sent_head_ && !head) return;
    piece_.clear();
    const bool is_whole = answer_->pull(piece_);
    if (head) write_head(*head);
    if (!is_chunked_) {
      output_ += piece_;
    } else {
      if (!piece_.empty())
        fmt::format_to(std::back_inserter(output_), "{:x}\r\n{}\r\n", piece_.size(), piece_);
      if (is_whole) output_ += "0\r\n\r\n";
    }
    if (is_whole) answer_.reset();
    if (is_whole || !output_.empty()) flush();
  }

 private:
  using Step = void (Connection::*)(ErrorCode);

  /// A handler that keeps this alive, and does nothing once it is closed.
  struct Then {
    std::shared_ptr<Connection> self;
    Step step;
    void operator()(ErrorCode error, std::size_t /*bytes*/ = 0) const {
      if (self->socket_.is_open()) ((*self).*step)(error);
    }
  };
  Then then(Step step) { return {shared_from_this(), step}; }

  void close_after(WallClock::duration time) {
    deadline_.expires_after(time);
    deadline_.async_wait(then(&Connection::time_out));
  }
  void never_time_out() { deadline_.expires_at(WallClock::time_point::max()); }
  void time_out(ErrorCode error) {
    if (!error && deadline_.expiry() <= WallClock::now()) close();
  }

  void drop_request() {
    server_.bytes_in_bodies -= std::exchange(body_bytes_, 0);
    parser_.reset();
  }

  void fail_to_read(ErrorCode error) {
    if (error == http::error::body_limit)
      return refuse(413, fmt::format("The body is over {} MiB.", max_body_bytes >> 20));
    if (error == http::error::header_limit) return refuse(431, "The headers are over 64 KiB.");
    const bool is_malformed =
        error.category() == make_error_code(http::error::bad_method).category() &&
        error != http::error::end_of_stream && error != http::error::partial_message;
    is_malformed ? refuse(400, "Invalid HTTP request received.") : close();
  }

  void read_body(ErrorCode error) {
    if (error) return fail_to_read(error);
    body_bytes_ = parser_->chunked() ? max_body_bytes : parser_->content_length().value_or(0);
    server_.bytes_in_bodies += body_bytes_;
    if (server_.bytes_in_bodies > max_bytes_in_bodies)
      return refuse(503, "Too many large requests are being read.");
    if (boost::beast::iequals(parser_->get()[http::field::expect], "100-continue"))
      socket_.write_some(asio::buffer(std::string_view("HTTP/1.1 100 Continue\r\n\r\n")), error);
    http::async_read(socket_, input_, *parser_, then(&Connection::answer));
  }

  void answer(ErrorCode error) {
    if (error) return fail_to_read(error);
    http::request<http::string_body> message = parser_->release();
    keeps_alive_ =
        message.keep_alive() && message.version() >= 11 && message.method() != http::verb::head;
    may_chunk_ = message.version() >= 11;
    const std::string target(message.target());
    send(server_.handlers.answer(
        {listener_, std::string(message.method_string()), target.substr(0, target.find('?')),
         std::string(message["X-Epsim-Class"]), std::move(message.body())},
        *this));
    if (answer_ != nullptr) watch();
  }

  void send(std::unique_ptr<HttpAnswer> answer) {
    drop_request();
    never_time_out();
    answer_ = std::move(answer);
    has_sent_head_ = false;
    wake();
  }

  /// Notices at once if the client goes, also while nothing is being sent to it.
  void watch() {
    if (!std::exchange(is_watching_, true))
      socket_.async_wait(tcp::socket::wait_read, then(&Connection::look_for_end));
  }
  void look_for_end(ErrorCode error) {
    is_watching_ = false;
    if (answer_ == nullptr) return;
    char next = 0;
    if (!error) socket_.receive(asio::buffer(&next, 1), tcp::socket::message_peek, error);
    if (error == asio::error::would_block) return watch();
    if (error) close();
  }

  void write_head(const HttpAnswer::Head& head) {
    has_sent_head_ = true;
    is_chunked_ = head.is_streamed && may_chunk_;
    http::response<http::empty_body> message(static_cast<http::status>(head.status), 11);
    message.set(http::field::content_type, head.content_type);
    message.keep_alive(keeps_alive_);
    if (is_chunked_) message.chunked(true);
    if (!head.is_streamed) message.content_length(piece_.size());
    output_ += (std::ostringstream() << message.base()).str();
  }

  // Nearly every write succeeds at once, which costs far less than an asynchronous one.
  void flush() {
    ErrorCode error;
    output_.erase(0, socket_.write_some(asio::buffer(output_), error));
    if (error && error != asio::error::would_block) return close();
    if (output_.empty()) return go_on();
    is_writing_ = true;
    close_after(client_timeout);
    asio::async_write(socket_, asio::buffer(output_), then(&Connection::drained));
  }

  void drained(ErrorCode error) {
    if (error) return close();
    is_writing_ = false;
    never_time_out();
    output_.clear();
    answer_ != nullptr ? wake() : go_on();
  }

  void go_on() {
    if (answer_ != nullptr) return;
    std::string().swap(piece_);
    std::string().swap(output_);
    if (keeps_alive_) return read();
    // Closing with input unread would reset the connection, and lose the answer.
    ErrorCode error;
    socket_.shutdown(tcp::socket::shutdown_send, error);
    close_after(std::chrono::seconds(2));
    discard(error);
  }

  void discard(ErrorCode error) {
    if (error) return close();
    input_.clear();
    socket_.async_read_some(input_.prepare(16 << 10), then(&Connection::discard));
  }

  HttpServer::State& server_;
  tcp::socket socket_;
  asio::steady_timer deadline_;
  std::size_t listener_;
  boost::beast::flat_buffer input_{1 << 20};
  std::optional<http::request_parser<http::string_body>> parser_;
  std::size_t body_bytes_ = 0;
  std::unique_ptr<HttpAnswer> answer_;
  std::string piece_;
  std::string output_;
  bool keeps_alive_ = false;
  bool may_chunk_ = false;
  bool is_chunked_ = false;
  bool has_sent_head_ = false;
  bool is_writing_ = false;
  bool is_watching_ = false;
};

namespace {

class WholeAnswer final : public HttpAnswer {
 public:
  WholeAnswer(Head head, std::string body) : head_(head), body_(std::move(body)) {}

  std::optional<Head> head() override { return head_; }
  bool pull(std::string& body) override {
    body += body_;
    return true;
  }

 private:
  Head head_;
  std::string body_;
};

}  // namespace

std::unique_ptr<HttpAnswer> whole_answer(HttpAnswer::Head head, std::string body) {
  return std::make_unique<WholeAnswer>(head, std::move(body));
}

void HttpServer::State::accept(tcp::acceptor& acceptor, std::size_t listener) {
  acceptor.async_accept([this, &acceptor, listener](ErrorCode error, tcp::socket socket) {
    if (!acceptor.is_open()) return;
    if (error) {  // such as a lack of descriptors, which would come again at once
      const auto pause = std::make_shared<asio::steady_timer>(io, std::chrono::milliseconds(50));
      return pause->async_wait(
          [=, this, &acceptor, kept = pause](ErrorCode) { accept(acceptor, listener); });
    }
    const auto connection = std::make_shared<Connection>(*this, std::move(socket), listener);
    connections.insert(connection);
    if (connections.size() <= most_connections) {
      connection->read();
    } else {
      log_warning(fmt::format("connections beyond {} are refused",
                              with_commas(static_cast<double>(most_connections))));
      connection->refuse(503, "Too many connections.");
    }
    accept(acceptor, listener);
  });
}

HttpServer::HttpServer(Handlers handlers) : state_(std::make_unique<State>()) {
  state_->handlers = std::move(handlers);
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = std::min<rlim_t>(files.rlim_max, 4 * max_connections);
  setrlimit(RLIMIT_NOFILE, &files);
  state_->most_connections = std::min<std::size_t>(max_connections, files.rlim_cur * 3 / 4);
}

HttpServer::~HttpServer() { close(); }

std::string HttpServer::listen(const std::string& host, int port) {
  ErrorCode error;
  const asio::ip::address address =
      asio::ip::make_address(host == "localhost" ? "127.0.0.1" : host, error);
  if (error) {
    throw InputError({"--host"}, in_quotes(host) + " is not an IP address",
                     "give one of this machine's, or 0.0.0.0 for all");
  }
  if (!address.is_loopback())
    log_warning("other machines can reach the server, and it asks for no key");
  try {
    tcp::acceptor& acceptor = state_->acceptors.emplace_back(
        state_->io, tcp::endpoint(address, static_cast<std::uint16_t>(port)));
    state_->accept(acceptor, state_->acceptors.size() - 1);
    return (std::ostringstream() << "http://" << acceptor.local_endpoint()).str();
  } catch (const boost::system::system_error& failure) {
    throw InputError({"--port"},
                     fmt::format("cannot listen on port {} of {}: {}", port, address.to_string(),
                                 failure.code().message()),
                     "choose another, or 0 for any that is free");
  }
}

void HttpServer::catch_signals() {
  state_->signals.emplace(state_->io, SIGINT, SIGTERM).async_wait([this](ErrorCode error, int) {
    if (!error) state_->is_stopping = true;
  });
}

bool HttpServer::is_stopping() const { return state_->is_stopping; }

void HttpServer::run_until(WallClock::time_point time) {
  State& state = *state_;
  if (time > WallClock::now()) {
    // A timer is exact to microseconds, where a timeout of `run` has whole milliseconds.
    if (!state.is_alarm_set || time < state.alarm.expiry()) {
      state.is_alarm_set = true;
      state.alarm.expires_at(time);
      state.alarm.async_wait([&state](ErrorCode error) {
        if (!error) state.is_alarm_set = false;
      });
    }
    state.io.run_one();
  }
  // A flood of requests must not hold up the tokens that are due, nor the other way round.
  constexpr int least_events = 4;
  for (int events = 0; (events < least_events || WallClock::now() < time) && events < 256;
       ++events) {
    if (state.io.poll_one() == 0) break;
  }
}

void HttpServer::close() {
  ErrorCode ignored;
  for (tcp::acceptor& acceptor : state_->acceptors) acceptor.close(ignored);
  while (!state_->connections.empty()) (*state_->connections.begin())->close();
}

}  // namespace epsim::serve
