// Usage logs as providers and benchmark tools write them.

#include <fmt/core.h>

#include <catch2/catch.hpp>
#include <nlohmann/json.hpp>

#include "workload/trace/trace_file.hpp"
#include "workload_support.hpp"

namespace epsim::testing {
namespace {

std::string notes_of(const Drained& got) {
  std::string all;
  for (const std::string& note : got.workload.source->notes()) all += note + "\n";
  return all;
}

}  // namespace

TEST_CASE("a prompt is the sum of its parts where a provider gives it in three") {
  const std::string parts =
      R"("input_tokens": 7, "cache_creation_input_tokens": 300, "cache_read_input_tokens": 5000, )"
      R"("output_tokens": 20)";
  const std::string row = GENERATE_COPY(
      R"({"time_s": 0, )" + parts + "}", R"({"time_s": 0, "message": {"usage": {)" + parts + "}}}",
      R"({"time_s": 0, "usage": {"inputTokens": 7, "cacheWriteInputTokens": 300, )"
      R"("cacheReadInputTokens": 5000, "outputTokens": 20}})",
      "time_s,input_tokens,output_tokens,cache_read_input_tokens,cache_write_input_tokens\n"
      "0,7,20,5000,300",
      // A gateway has added them up already.
      R"({"time_s": 0, "prompt_tokens": 5307, "completion_tokens": 20, )"
      R"("cache_read_input_tokens": 5000})",
      R"({"created_at": 1767225600, "usage": {"input_tokens": 5307, "output_tokens": 20, )"
      R"("input_tokens_details": {"cached_tokens": 5000}}})");
  CAPTURE(row);
  const Drained got = replayed(row);
  CHECK(got.input == 5307);
  CHECK(got.stated_hits == 5000);
  CHECK(got.output == 20);
  CHECK(notes_of(got).empty());
}

TEST_CASE("a prompt that includes its cached part is not added to") {
  const Drained got = replayed(
      "time_s,input_tokens,output_tokens,cached_input_tokens,cache_write_input_tokens\n0,90,5,60,"
      "10");
  CHECK(got.input == 90);
  CHECK(got.stated_hits == 60);
  CHECK(replayed("time_s,input_tokens,osl,cache_read_input_tokens\n0,90,5,60",
                 "columns: {cache_hit: cache_read_input_tokens}")
            .input == 90);
}

TEST_CASE("a prompt that is all in the cache is no failed request") {
  const Drained got =
      replayed("time_s,input_tokens,output_tokens,cache_read_input_tokens\n0,0,5,90");
  CHECK(got.input == 90);
  CHECK(got.stated_hits == 89);
}

TEST_CASE("a row of totals becomes its requests and keeps its tokens") {
  const std::string header =
      "start_time,end_time,input_tokens,output_tokens,input_cached_tokens,num_model_requests\n";
  const Drained got = replayed(header +
                               "1767225600,1767225660,4002,41,1001,4\n"
                               "1767225660,1767225720,0,0,0,0\n1767225720,1767225780,9,3,0,1\n");
  CHECK(got.times == std::vector<double>{0, 15, 30, 45, 120});
  CHECK(got.requests[0].input_tokens == 1001);
  CHECK(got.input == 4011);
  CHECK(got.output == 44);
  CHECK(got.stated_hits == 1001);
  CHECK(got.workload.source->skipped() == 0);
  CHECK_THAT(notes_of(got), Catch::Contains("hides bursts"));
  CHECK_THAT(trace_refusal(header + "1767225660,1767225600,9,9,0,2\n"),
             Catch::Contains("ends before"));
  CHECK_THAT(trace_refusal(header + "1767225600,1767225660,9,9,0,\n"), Catch::Contains("no value"));
  CHECK_THAT(trace_refusal(header + "1767225600,1767225660,9,9,0,2.5\n"),
             Catch::Contains("whole number of requests"));
}

TEST_CASE("an unused field that may be cached tokens or a count of requests gets a note") {
  const std::string table = "time_s,isl,osl,KV cache reuse,total_requests,user\n0,90,9,30,3,a\n";
  CHECK_THAT(notes_of(replayed(table)), Catch::Contains("'KV cache reuse' is not used") &&
                                            Catch::Contains("'total_requests' is not used") &&
                                            !Catch::Contains("'user'"));
  CHECK_THAT(notes_of(replayed("time_s,isl,osl,reused_tokens,n_calls\n0,90,9,30,3\n")),
             Catch::Contains("'reused_tokens' is not") && Catch::Contains("'n_calls' is not"));
  const Drained named =
      replayed(table, "columns: {cache_hit: KV cache reuse, requests: total_requests}");
  CHECK(named.rows() == "0:30:3 0:30:3 0:30:3");
  CHECK(named.stated_hits == 30);
  CHECK_THAT(notes_of(named), Catch::Contains("arrive together") && !Catch::Contains("not used"));
  CHECK_THAT(notes_of(replayed("{\"time_s\":0,\"isl\":9,\"osl\":9}\n"
                               "{\"time_s\":1,\"isl\":9,\"osl\":9,\"x\":{\"cached\":4}}\n")),
             Catch::Contains("'x.cached' is not used"));
}

TEST_CASE("a benchmark's failed requests are skipped even where one comes first") {
  const auto row = [](int seconds, bool fails) {
    return fmt::format(R"({{"metadata": {{"request_start_ns": 177000000{}000000000}}, {}}})",
                       seconds,
                       fails ? R"("metrics": {}, "error": {"code": 503, "message": "busy"})"
                             : R"("metrics": {"input_sequence_length": {"value": 60}, )"
                               R"("output_sequence_length": {"value": 6}}, "error": null)") +
           "\n";
  };
  const Drained got = replayed(row(0, true) + row(1, false) + row(2, true) + row(4, false));
  CHECK(got.rows() == "0:60:6 3s:60:6");
  CHECK(got.workload.source->skipped() == 2);
  CHECK_THAT(trace_refusal(row(0, true)), Catch::Contains("every request failed"));
}

TEST_CASE("times under Mooncake's names are in the unit that their digits and pace both tell") {
  const auto rows = [](const char* second_time) {
    return fmt::format("timestamp,input_length,output_length\n7,9,9\n{},9,9\n", second_time);
  };
  CHECK(replayed(rows("9.5")).times == std::vector{0.0, 2.5});
  CHECK_THAT(replayed(rows("9.5")).workload.description, Catch::Contains("guidellm"));
  CHECK(replayed(rows("257")).times == std::vector{0.0, 0.25});
  for (const char* unclear : {"9", "257.5"})
    CHECK_THAT(trace_refusal(rows(unclear)), Catch::Contains("set time_unit"));
  CHECK(replayed(rows("9"), "time_unit: s").times == std::vector{0.0, 2.0});
  CHECK(replayed(rows("9"), "format: guidellm").times == std::vector{0.0, 2.0});
  CHECK(replayed(rows("9"), "format: mooncake").times == std::vector{0.0, 0.002});
}

TEST_CASE("rows with one response id are one request, of which the last row counts") {
  const std::string form = GENERATE(
      R"({{"time_s": {}, "message": {{"id": "{}", "usage": {{"input_tokens": 50, "output_tokens": {}}}}}}})",
      R"({{"time_s": {}, "id": "{}", "usage": {{"prompt_tokens": 50, "completion_tokens": {}}}}})",
      R"({{"time_s": {}, "response_id": "{}", "isl": 50, "osl": {}}})");
  const auto row = [&](int time, const char* id, int output) {
    return fmt::format(fmt::runtime(form), time, id, output) + "\n";
  };
  const std::string log =
      row(0, "a", 1) + row(1, "b", 0) + row(2, "a", 70) + row(3, "c", 5) + row(4, "b", 30);
  const Drained got = replayed(log);
  CHECK(got.rows() == "0:50:70 1s:50:5 2s:50:30");
  CHECK(got.workload.source->skipped() == 0);
  CHECK_THAT(notes_of(got), Catch::Contains("2 rows replaced"));
  CHECK(replayed(log, "columns: {response_id: none}").requests.size() == 4);

  const TempDir dir;
  const Path file = dir.write("log.jsonl", log);
  CHECK(epsim_json({"trace", "stats", file})["output_tokens"] == 105);
  CHECK(read_whole_trace(file, 1) == 3);  // read again, as a large file is
}

TEST_CASE("an id is a response's only beside its usage or when it is named") {
  const std::string table = "time_s,id,isl,osl\n0,7,9,1\n1,7,9,2\n";
  CHECK(replayed(table).output == 3);
  CHECK(replayed(table, "columns: {response_id: id}").output == 2);
}

TEST_CASE("rows without usage are skipped and counted, wherever they stand") {
  const std::string answer = R"({"time_s": 5, "usage": {"input_tokens": 8, "output_tokens": 3}})";
  const std::string other = GENERATE(R"({"kind": "title"})", R"({"time_s": 1, "usage": null})",
                                     R"({"usage": {"input_tokens": null, "output_tokens": null}})");
  const Drained got = replayed(fmt::format("{0}\n{1}\n{0}\n{1}\n{0}", other, answer));
  CHECK(got.rows() == "0:8:3 0:8:3");
  CHECK(got.workload.source->skipped() == 3);
  CHECK_THAT(notes_of(got), Catch::Contains("3 rows without token counts skipped, from line 1"));
  CHECK_THAT(trace_refusal(other + "\n" + other), Catch::Contains("t:1: the row lacks"));
  CHECK_THAT(trace_refusal(R"({"time_s": 0, "isl": NaN, "osl": NaN})"), Catch::Contains("no NaN"));
  CHECK(replayed("time_s,isl,osl\n0,,\n1,8,3\n").workload.source->skipped() == 1);
  CHECK_THAT(trace_refusal(R"({"time_s": 0, "usage": {"input_tokens": 8}})" + ("\n" + answer)),
             Catch::Contains("t:1: the row has no value"));
}

TEST_CASE("a field counts even if it first appears in a later row") {
  const std::string first = R"({"time_s": 0, "prompt_tokens": 90, "completion_tokens": 5})"
                            "\n";
  const auto with = [&](const std::string& fields, const std::string& keys = "") {
    return replayed(first + R"({"time_s": 1, )" + fields + "}", keys);
  };
  const std::string lengths = R"("prompt_tokens": 90, "completion_tokens": 5, )";
  CHECK(with(lengths + R"("cache_read_input_tokens": 60)").stated_hits == 60);
  CHECK(with(lengths + R"("warm": 60)", "columns: {cache_hit: warm}").stated_hits == 60);
  CHECK(with(lengths + R"("num_model_requests": 5)").requests.size() == 6);
  CHECK(with(lengths + R"("session_id": "a", "think_time": 2)").workload.has_sessions);
  CHECK_THAT(notes_of(with(lengths + R"("session_id": "a")")), Catch::Contains("session column"));
  CHECK(with(R"("usage": {"input_tokens": 7, "cache_read_input_tokens": 20, "output_tokens": 1})")
            .input == 90 + 27);
  CHECK_THAT(trace_refusal(first, "columns: {cache_hit: warm}"),
             Catch::Contains("no row has the field 'warm'"));
}

TEST_CASE("a time of day takes its date from another column") {
  const std::string table = GENERATE(
      "date,time,isl,osl\n2026-01-31,23:59:57,9,9\n2026-02-01,0:00:02.5,9,9\n",
      "Time;Day;isl;osl\n11:59:57 PM;31.01.2026;9;9\n12:00:02,5 AM;01.02.2026;9;9\n",
      "date,time,isl,osl\n2026-01-31T00:00:00,23:59:57,9,9\n2026-02-01 00:00,00:00:02.5,9,9\n",
      "date,time,isl,osl\n2020-01-01,2026-01-31 23:59:57,9,9\n2020-01-01,2026-02-01 "
      "00:00:02.5,9,9");
  const Drained got = replayed(table);
  CHECK(got.times == std::vector{0.0, 5.5});
  CHECK(got.workload.starts_at == day - 3 * second);
  const std::string unnamed = "on,time,isl,osl\n2026-01-31,23:59:57,9,9\n";
  CHECK_THAT(trace_refusal(unnamed), Catch::Contains("t:2") && Catch::Contains("columns.date"));
  CHECK(replayed(unnamed, "columns: {date: on}").requests.size() == 1);
}

TEST_CASE("a trace's max_tokens is its column's, or the stated one at which answers stop") {
  const std::string table =
      "time_s,isl,osl,max_completion_tokens\n0,9,50,4096\n1,9,50,\n2,9,50,None\n3,9,50,-1\n4,9,50,"
      "20\n";
  const auto limits = [](const Drained& got) {
    std::vector<std::uint32_t> each;
    for (const Request& request : got.requests) each.push_back(request.max_tokens);
    return each;
  };
  const Drained as_logged = replayed(table);
  CHECK(limits(as_logged) == std::vector<std::uint32_t>{4096, 0, 0, 0, 50});
  CHECK_THAT(notes_of(as_logged), Catch::Contains("1 row with an answer longer"));
  CHECK(limits(replayed(table, "max_tokens: exact")) == std::vector<std::uint32_t>(5, 50));
  const Drained cut = replayed(table, "max_tokens: 30");
  CHECK(limits(cut) == std::vector<std::uint32_t>(5, 30));
  CHECK(cut.output == 150);
  CHECK_THAT(notes_of(cut), Catch::Contains("5 rows with an answer that was cut off"));
}

TEST_CASE("a pile of answers of the longest length shows a limit that a trace does not state") {
  const auto first_limit = [](int piled, int shorter, const std::string& settings = "") {
    std::string table = "time_s,isl,osl\n";
    for (int row = 0; row < shorter + piled; ++row)
      table += std::to_string(row) + ",9," + std::to_string(row < shorter ? 1 + row : 512) + "\n";
    return replayed(table, settings).requests.front().max_tokens;
  };
  CHECK(first_limit(10, 0) == 512);
  CHECK(first_limit(10, 90) == 512);
  CHECK(first_limit(10, 91) == 0);
  CHECK(first_limit(9, 0) == 0);
  CHECK(first_limit(10, 0, "max_tokens: none") == 0);
}

TEST_CASE("a JSON array is read like JSON Lines") {
  const std::string first = R"({"time_s": 0, "isl": 5, "osl": 1, "text": "}\"{ \\"})";
  const std::string second = "{\n \"time_s\": 2,\n \"isl\": 6,\n \"osl\": 2\n}";
  const std::vector texts = {"[" + first + "," + second + "]", second + "\n" + first,
                             "\xEF\xBB\xBF[\r\n" + first + ",\r\n" + second + "\r\n]\r\n"};
  for (const std::string& text : texts) CHECK(replayed(text).rows() == "0:5:1 2s:6:2");
  CHECK_THAT(trace_refusal("[" + first + ",\n" + second), Catch::Contains("cut short"));
  CHECK_THAT(trace_refusal("[" + first + ",\n7]"), Catch::Contains("t:2"));
  CHECK_THAT(trace_refusal("[" + first + ",\n\n{\"isl\": 1}]"), Catch::Contains("t:3"));

  std::string one_line = "[";
  const std::string padded =
      R"({"time_s":0,"isl":1,"osl":1,"x":")" + std::string(9000, 'x') + "\"}";
  for (int row = 0; row < 500; ++row) one_line += (row > 0 ? "," : "") + padded;
  CHECK(replayed(one_line + "]").input == 500);  // longer than a line may be
}

}  // namespace epsim::testing
