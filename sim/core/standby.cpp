#include "core/standby.hpp"

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <nlohmann/json.hpp>

#include "core/process.hpp"
#include "core/system_failure.hpp"

namespace epsim {
namespace {

void send_last(int socket, const std::string& text) {
  if (send(socket, text.data(), text.size(), MSG_NOSIGNAL) < 0)
    fail_with_errno("write to a process");
  shutdown(socket, SHUT_WR);
}

std::string receive_all(int socket) {
  std::string text;
  std::array<char, 4096> piece{};
  for (ssize_t size = 0; (size = read(socket, piece.data(), piece.size())) > 0;)
    text.append(piece.data(), size);
  return text;
}

}  // namespace

Standby::Standby(const std::function<Json(const Json&)>& answer) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    fail_with_errno("connect to a process");
  copy_ = fork_child();
  socket_ = ends[copy_ == 0 ? 1 : 0];
  close(ends[copy_ == 0 ? 0 : 1]);
  if (copy_ > 0) return;
  _exit(exit_status_of([&] {
    const std::string question = receive_all(socket_);
    if (!question.empty()) send_last(socket_, json_text(answer(Json::parse(question))));
  }));
}

Standby::~Standby() {
  shutdown(socket_, SHUT_RDWR);
  close(socket_);
  waitpid(copy_, nullptr, 0);
}

Json Standby::ask(const Json& question) const {
  send_last(socket_, json_text(question));
  const std::string answer = receive_all(socket_);
  return answer.empty() ? Json() : Json::parse(answer);
}

}  // namespace epsim
