#include <fmt/format.h>
#include <rapidcheck.h>
#include <unistd.h>

#include <array>
#include <catch2/catch.hpp>
#include <fstream>
#include <set>
#include <sstream>

#include "workload/trace/trace_file.hpp"
#include "workload_support.hpp"

namespace epsim::testing {
namespace {

struct PlainRow {
  int millis = 0;
  std::uint32_t input = 0;
  std::uint32_t output = 0;

  bool operator==(const PlainRow&) const = default;
};

std::vector<PlainRow> pick_rows() {
  std::vector<PlainRow> rows(*rc::gen::inRange(1, 60));
  for (PlainRow& row : rows) {
    row = {125 * *rc::gen::resize(100, rc::gen::inRange(0, 40)), *rc::gen::inRange(1U, 5000U),
           *rc::gen::inRange(1U, 5000U)};
  }
  return rows;
}

std::string pick_spelling(const std::vector<PlainRow>& rows) {
  const char separator = *rc::gen::element(',', ';', '\t', '|');
  const std::string end = *rc::gen::element<std::string>("\n", "\r\n", "\r", "\r\r\n", "\n\n");
  const std::string quote = *rc::gen::element<std::string>("", "\"", " ");
  const char mark = separator != ',' || quote == "\"" ? *rc::gen::element('.', ',') : '.';
  const int style = *rc::gen::element(0, 1, 2);
  const auto line = [&](const auto& time, const auto& input, const auto& output) {
    return fmt::format("{0}{2}{0}{1}{0}{3}{0}{1}{0}{4}{0}{5}", quote, separator, output, time,
                       input, end);
  };
  std::string text = *rc::gen::element<std::string>("", "\xEF\xBB\xBF", "Export, May" + end);
  text += line("Arrived At", "NUM_PREFILL_TOKENS", "num_decode_tokens");
  for (const PlainRow& row : rows) {
    const char* lead = style == 0 ? "" : style == 1 ? "174000000" : "2025-02-27 12:00:0";
    text += line(fmt::format("{}{}{}{:03}0", lead, row.millis / 1000, mark, row.millis % 1000),
                 row.input, row.output);
  }
  return text;
}

std::vector<PlainRow> rows_read(const TraceFile& file) {
  std::vector<PlainRow> rows;
  const std::unique_ptr<RowCursor> cursor = file.rows();
  for (Request row; cursor->next(row);) {
    rows.push_back(
        {static_cast<int>(row.arrival.value * 1000), row.input_tokens, row.output_tokens});
  }
  return rows;
}

std::vector<PlainRow> in_time_order(std::vector<PlainRow> rows) {
  std::stable_sort(rows.begin(), rows.end(),
                   [](const PlainRow& a, const PlainRow& b) { return a.millis < b.millis; });
  const int first = rows[0].millis;
  for (PlainRow& row : rows) row.millis -= first;
  return rows;
}

/// A pipe that holds a small file's bytes.
class FilledPipe {
 public:
  explicit FilledPipe(const Path& file) {
    std::ostringstream bytes;
    bytes << std::ifstream(file).rdbuf();
    RC_ASSERT(pipe(ends_.data()) == 0);
    RC_ASSERT(write(ends_[1], bytes.str().data(), bytes.str().size()) == std::ssize(bytes.str()));
    close(ends_[1]);
  }
  FilledPipe(const FilledPipe&) = delete;
  FilledPipe& operator=(const FilledPipe&) = delete;
  ~FilledPipe() { close(ends_[0]); }

  Path path() const { return fmt::format("/dev/fd/{}", ends_[0]); }

 private:
  std::array<int, 2> ends_{};
};

std::string commented_json_lines(const std::vector<PlainRow>& rows) {
  std::string text = "# exported today\n";
  for (const PlainRow& row : rows) {
    text += fmt::format(R"({{"time_ms":{},"isl":{},"osl":{}}})", row.millis, row.input, row.output);
    text += '\n';
  }
  return text;
}

}  // namespace

TEST_CASE("a pipe gives what a file gives however often and in whichever process it is read") {
  const TempDir dir;
  CHECK(rc::check([&] {
    std::vector<PlainRow> rows = pick_rows();
    if (*rc::gen::arbitrary<bool>()) rows = in_time_order(rows);
    const bool is_json = *rc::gen::arbitrary<bool>();
    const Path file = dir.write(
        std::string(is_json ? "t.jsonl" : "t.csv") + *rc::gen::element<std::string>("", ".gz"),
        is_json ? commented_json_lines(rows) : pick_spelling(rows));
    const FilledPipe piped(file);
    const auto memory = *rc::gen::element<std::size_t>(1, 300, sort_memory_bytes);
    const auto is_read_whole = [&](const Path& path) {
      return rows_read(TraceFile(path, {}, memory)) == in_time_order(rows);
    };
    if (*rc::gen::arbitrary<bool>()) {
      read_settings<WorkloadSettings>(parse_yaml("trace: " + piped.path().string(), "s.yaml"));
      RC_ASSERT(run_forked([&] { RC_ASSERT(is_read_whole(piped.path())); }).status == 0);
    }
    RC_ASSERT(is_read_whole(file));
    RC_ASSERT(is_read_whole(piped.path()));
    RC_ASSERT(is_read_whole(piped.path()));
  }));
}

TEST_CASE("any spelling and order of a table gives its rows in time order in any memory") {
  const TempDir dir;
  CHECK(rc::check([&] {
    std::vector<PlainRow> rows = pick_rows();
    if (*rc::gen::arbitrary<bool>()) rows = in_time_order(rows);
    const auto memory = *rc::gen::element<std::size_t>(1, 300, sort_memory_bytes);
    std::size_t watched = 0;
    const TraceFile file(dir.write("t", pick_spelling(rows)), {}, memory,
                         [&](const Request& /*row*/) { ++watched; });
    RC_ASSERT((watched == rows.size()) == (file.summary().out_of_order == 0));
    RC_ASSERT(rows_read(file) == in_time_order(rows));
    RC_ASSERT(rows_read(file).size() == file.summary().requests);
  }));
}

TEST_CASE("hash ids survive sorting through a file") {
  const TempDir dir;
  std::string text;
  for (int row = 0; row < 20; ++row) {
    const int time = row * 7 % 20;
    const std::vector<int> ids(500 * time + 1, time);
    text += fmt::format(R"({{"timestamp":{},"input_length":{},"output_length":1,"hash_ids":[{}]}})"
                        "\n",
                        time, 512 * ids.size(), fmt::join(ids, ","));
  }
  const TraceFile file(dir.write("t", text), {}, 200);
  const std::unique_ptr<RowCursor> cursor = file.rows();
  std::uint64_t time = 0;
  std::set<std::uint64_t> first_branches;
  for (Request row; cursor->next(row); ++time) {
    CHECK(row.prompt().tokens == 512 * (500 * time + 1));
    CHECK(first_branches.insert(row.branches.front().id).second);
  }
  CHECK(time == 20);
}

TEST_CASE("lines are the same wherever a read ends") {
  const TempDir dir;
  const std::string end = GENERATE("\n", "\r\n", "\r", "\r\r\n");
  for (std::size_t length = (1 << 17) - 5; length <= (1 << 17) + 1; ++length) {
    LineReader lines(dir.write("t", fmt::format("{0}{1}b{1}", std::string(length, 'a'), end)));
    CHECK((lines.next() && lines.line().size() == length));
    CHECK((lines.next() && lines.line() == "b" && lines.number() == 2));
    CHECK_FALSE(lines.next());
  }
}

TEST_CASE("a damaged trace is read or refused with its name") {
  const TempDir dir;
  const std::string sample = GENERATE("requests.csv", "conversations.jsonl");
  const std::string clean = read_file(source_path("workloads/samples/" + sample)).substr(0, 900);
  CHECK(rc::check([&] {
    const auto place = rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, 800));
    std::string text = clean.substr(0, clean.rfind('\n'));
    for (int edits = *rc::gen::inRange(1, 4); edits > 0; --edits) {
      text.replace(std::min(*place, text.size()), *rc::gen::element(0, 1, 9),
                   *rc::gen::element<std::string>("", "\"", ",", "\n", "-", "e99", "[", "{", ".",
                                                  "\xFF", "9999999999"));
    }
    const Path path = dir.write("t", text);
    const std::string message = refusal([&] { read_whole_trace(path, 200); });
    RC_ASSERT(message == "(accepted)" || message.starts_with(path.string()));
  }));
}

}  // namespace epsim::testing
