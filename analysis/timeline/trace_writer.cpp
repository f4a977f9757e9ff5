#include "analysis/timeline/trace_writer.hpp"

#include <fmt/format.h>

#include <cmath>
#include <iterator>
#include <nlohmann/json.hpp>

#include "core/json.hpp"

namespace epsim {
namespace {

double trace_time(Seconds time) { return std::round(8 * (time / microsecond)) / 8; }

std::string json_string(std::string_view text) {
  return Json(text).dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace

TraceArguments& TraceArguments::add(std::string_view name, double number) {
  fmt::format_to(std::back_inserter(json_), R"({}"{}":{})", json_.empty() ? "" : ",", name,
                 std::round(number * 1000) / 1000);
  return *this;
}

TraceArguments& TraceArguments::add(std::string_view name, std::string_view text) {
  fmt::format_to(std::back_inserter(json_), R"({}"{}":{})", json_.empty() ? "" : ",", name,
                 json_string(text));
  return *this;
}

TraceWriter::TraceWriter(const Path& path) : file_(path) { file_.write(R"({"traceEvents":[)"); }

void TraceWriter::event(char phase, Thread thread, std::string_view name, std::string_view fields,
                        const TraceArguments& arguments) {
  line_ = events_++ == 0 ? "\n" : ",\n";
  const auto line = std::back_inserter(line_);
  fmt::format_to(line, R"({{"ph":"{}","pid":{},"tid":{},"name":{}{})", phase, thread.process,
                 thread.thread, json_string(name), fields);
  if (!arguments.json().empty()) fmt::format_to(line, R"(,"args":{{{}}})", arguments.json());
  file_.write(line_ += '}');
}

int TraceWriter::add_process(std::string_view name, int position) {
  const int id = ++last_id_;
  event('M', {id, id}, "process_name", "", TraceArguments().add("name", name));
  event('M', {id, id}, "process_sort_index", "", TraceArguments().add("sort_index", position));
  return id;
}

TraceWriter::Thread TraceWriter::add_thread(int process, std::string_view name) {
  const Thread thread{process, ++last_id_};
  event('M', thread, "thread_name", "", TraceArguments().add("name", name));
  return thread;
}

bool TraceWriter::has_length(Seconds start, Seconds end) {
  return trace_time(end) > trace_time(start);
}

void TraceWriter::slice(Thread thread, std::string_view name, std::string_view category,
                        Seconds start, Seconds end, const TraceArguments& arguments) {
  if (!has_length(start, end)) return;
  event('X', thread, name,
        fmt::format(R"(,"cat":"{}","ts":{},"dur":{})", category, trace_time(start),
                    trace_time(end) - trace_time(start)),
        arguments);
}

void TraceWriter::arrow(std::string_view name, Thread from, Seconds leaves, Thread to,
                        Seconds arrives) {
  ++arrows_;
  event('s', from, name,
        fmt::format(R"(,"cat":"copies","id":{},"ts":{})", arrows_, trace_time(leaves)));
  event('f', to, name,
        fmt::format(R"(,"cat":"copies","id":{},"ts":{},"bp":"e")", arrows_, trace_time(arrives)));
}

void TraceWriter::begin_span(int process, std::uint64_t id, std::string_view name, Seconds time,
                             const TraceArguments& arguments) {
  event('b', {process, process}, name,
        fmt::format(R"(,"cat":"request","id":"{:#x}","ts":{})", id, trace_time(time)), arguments);
}

void TraceWriter::end_span(int process, std::uint64_t id, std::string_view name, Seconds time) {
  event('e', {process, process}, name,
        fmt::format(R"(,"cat":"request","id":"{:#x}","ts":{})", id, trace_time(time)));
}

void TraceWriter::counter(int process, std::string_view name, Seconds time, double value) {
  event('C', {process, process}, name, fmt::format(R"(,"ts":{})", trace_time(time)),
        TraceArguments().add("value", value));
}

void TraceWriter::commit() {
  file_.write("\n]}\n");
  file_.commit();
}

}  // namespace epsim
