#include "core/spare_cores.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "core/system_failure.hpp"
#include "core/workers.hpp"

namespace epsim {
namespace {

constexpr int most_workers = 8;
// So many tickets and receipts fit in a pipe, and so a worker never waits to be heard.
constexpr std::size_t most_waiting_jobs = 256;

struct JobTicket {
  std::size_t job;
  std::size_t offset;
  std::size_t length;
};

struct JobReceipt {
  JobTicket answer;  // what the job printed, or if it failed its complaint
  std::size_t worker;
  int status;
};

}  // namespace

SpareCores::Pipe::Pipe() {
  if (pipe2(ends_.data(), O_CLOEXEC) != 0) fail_with_errno("connect to a process");
}

SpareCores::Pipe::~Pipe() {
  for (const int end : ends_) close(end);
}

template <class T>
void SpareCores::Pipe::put(const T& value) const {
  if (TEMP_FAILURE_RETRY(write(ends_[1], &value, sizeof value)) < 0)
    fail_with_errno("write to a process");
}

template <class T>
T SpareCores::Pipe::get() const {
  T value{};
  if (TEMP_FAILURE_RETRY(read(ends_[0], &value, sizeof value)) < 0)
    fail_with_errno("read from a process");
  return value;
}

SpareCores::SpareCores(const std::function<void(const std::string&)>& work)
    : workers_(std::clamp(usable_cores(), 2, most_workers)) {
  for (std::size_t worker = 0; worker < workers_.size(); ++worker)
    workers_[worker].process.emplace([&] { serve(worker, work); });
}

void SpareCores::serve(std::size_t worker,
                       const std::function<void(const std::string&)>& work) const {
  if (worker + 1 == workers_.size()) lent_.get<bool>();
  const MemoryFile& answers = workers_[worker].answers;
  while (true) {
    const auto ticket = to_do_.get<JobTicket>();
    JobReceipt receipt{{ticket.job, answers.size(), 0}, worker, 1};
    try {
      const ProcessResult result =
          run_forked([&] { work(jobs_.take(ticket.offset, ticket.length)); });
      answers.append(result.status == 0 ? result.out : result.err);
      receipt.status = result.status;
      receipt.answer.length = answers.size() - receipt.answer.offset;
    } catch (const std::exception&) {
      receipt.status = 1;  // there was no room for it; the receipt must come all the same
    }
    done_.put(receipt);
  }
}

void SpareCores::add(std::string_view job) {
  if (results_.size() - collected_ == most_waiting_jobs) collect_one();
  const JobTicket ticket{results_.size(), jobs_.size(), job.size()};
  jobs_.append(job);
  results_.emplace_back();
  to_do_.put(ticket);
}

void SpareCores::collect_one() {
  const auto [answer, worker, status] = done_.get<JobReceipt>();
  ProcessResult& result = results_[answer.job] = {status};
  (status == 0 ? result.out : result.err) =
      workers_[worker].answers.take(answer.offset, answer.length);
  ++collected_;
}

std::vector<ProcessResult> SpareCores::finish() {
  if (!std::exchange(is_lent_, true)) lent_.put(true);
  while (collected_ < results_.size()) collect_one();
  collected_ = 0;
  return std::exchange(results_, {});
}

}  // namespace epsim
