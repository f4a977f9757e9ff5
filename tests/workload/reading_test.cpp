#include <catch2/catch.hpp>

#include "io/csv_reader.hpp"
#include "io/output_file.hpp"
#include "workload/trace/trace_file.hpp"
#include "workload_support.hpp"

namespace epsim::testing {
namespace {

const std::string vidur_header = "arrived_at,num_prefill_tokens,num_decode_tokens\n";
const std::string azure_header = "TIMESTAMP;ContextTokens;GeneratedTokens\n";

std::string mooncake_row(const std::string& ids, int input = 1024) {
  return R"({"timestamp":0,"output_length":1,"input_length":)" + std::to_string(input) +
         R"(,"hash_ids":)" + ids + "}\n";
}

}  // namespace

TEST_CASE("each format is recognised with its own time unit") {
  const auto [text, format] = GENERATE(table<std::string, std::string>({
      {azure_header + "2024-05-12 00:00:00+00:00;9;2\n2024-05-12 00:00:01.5+00:00;8;3", "azure"},
      {"Timestamp,Model,Request tokens,Response tokens\n5,a,9,2\n6,a,7,0\n6.5,b,8,3", "burstgpt"},
      {vidur_header + "0,9,2\n1.5,8,3", "vidur"},
      {"request_id,arrival_timestamp,prompt_size,token_size\n0,1,9,2\n1,2.5,8,3", "splitwise"},
      {R"({"timestamp":0,"input_length":9,"output_length":2,"hash_ids":[0]}
          {"hash_ids":[1],"timestamp":1500,"input_length":8,"output_length":3})",
       "mooncake"},
      {R"({"chat_id":1,"timestamp":0,"input_length":9,"output_length":2}
          {"chat_id":2,"timestamp":1.5,"input_length":8,"output_length":3})",
       "bailian"},
      {"Time (ms),Prompt Tokens,Completion Tokens\n10,9,2\n1510,8,3", "custom"},
      {R"({"created":1740000000.25,"usage":{"prompt_tokens":9,"completion_tokens":2}}
          {"created":1740000001.75,"usage":{"prompt_tokens":9e-0,"x":1,"completion_tokens":0}}
          {"created":"1740000001.75","usage":{"prompt_tokens":"8","completion_tokens":3.0}})",
       "custom"},
      {"ts,isl,osl\n1740000000000000001,9,2\n1740000001500000001,8,3", "epoch nanoseconds"},
  }));
  const Drained got = replayed(text);
  CHECK(got.rows() == replayed(vidur_header + "0,9,2\n1.5,8,3").rows());
  CHECK(got.times == std::vector{0.0, 1.5});
  CHECK_THAT(got.workload.description, Catch::Contains(format));
}

TEST_CASE("a column mapping or a format overrides recognition") {
  const Drained got = replayed("At,In,Out,Hit,Tier\n0,9,2,9,pro\n250,8,3,,free\n",
                               "time_unit: ms, columns: {time: at, input: in, output: out, "
                               "cache_hit: hit, class: tier}");
  CHECK(got.times == std::vector{0.0, 0.25});
  CHECK(got.stated_hits == 8);
  CHECK(got.workload.classes == std::vector<std::string>{"free", "pro"});
  CHECK(got.requests[0].traffic_class == 1);
  CHECK(
      replayed("timestamp,input_length,output_length\n0,1,1\n2,1,1", "format: bailian").times[1] ==
      2);
  CHECK_THAT(replayed("timestamp,input_length,output_length\n0,1,1\n40,1,1")
                 .workload.source->notes()
                 .at(0),
             Catch::Contains("milliseconds"));
}

TEST_CASE("a table as people save it reads as the clean one") {
  const std::string text = GENERATE(
      as<std::string>{},
      "\xEF\xBB\xBF"
      "arrived_at,num_prefill_tokens,num_decode_tokens\r\n0.5,1200,7\r\n2,30,4\r\n",
      "arrived_at,num_prefill_tokens,num_decode_tokens\r0.5,1200,7\r2,30,4\r",
      "sep=;\nArrived At; NUM PREFILL TOKENS ;num-decode-tokens\n0,5;1.200;7\n;;\n2,0;30;4\n",
      "My \"trace, 2025\n\narrived_at\tnum_prefill_tokens\tnum_decode_tokens\t\n0.5\t1 "
      "200\t7\t\n2\t30\t4\t",
      "\"arrived_at\",\"num_prefill_tokens\",\"num_decode_tokens\",note\n"
      "\"0.5\",\"1,200\",7.0,\"two\nlines, \"\"quoted\"\"\"\n2,30,4,5\" disk\n",
      vidur_header + "2,30,4\n# joined\n" + vidur_header + "5e-1,1.2E+3,+7\n\n\n");
  const Drained got = replayed(text);
  CHECK(got.times == std::vector{0.0, 1.5});
  CHECK(got.requests[0].input_tokens == 1200);
  CHECK(got.input + got.output == 1241);
}

TEST_CASE("common date spellings give the same instant") {
  const std::string date = GENERATE(
      as<std::string>{}, "2025-02-27 13:05:09", "2025-02-27T13:05:09.0000000",
      "2025/2/27 13:05:09,0", "27.02.2025 13:05:09", "27/02/2025 13:05:09", "2/27/25 1:05:09 PM",
      "27-Feb-2025 13:05:09", "February 27, 2025 1:05:09 pm", "20250227T130509");
  const Drained got = replayed(azure_header + "2025-02-27 13:00;1;1\n" + date + ";1;1");
  CHECK(got.times[1] == 309);
  CHECK(got.workload.starts_at == 13 * hour);
}

TEST_CASE("zones are honoured and the clock is the first row's") {
  const std::string date = GENERATE(as<std::string>{}, "2025-02-27T05:00:01Z",
                                    "2025-02-27 05:00:01 UTC", "2025-02-26 23:30:01-0530",
                                    "Thu, 27 Feb 2025 05:00:01 GMT", "2025-02-27 06:00:01 +01");
  const Drained got = replayed(azure_header + "2025-02-27T13:00:00+08:00;1;1\n" + date + ";1;1");
  CHECK(got.times[1] == 1);
  CHECK(got.workload.starts_at == 13 * hour);
}

TEST_CASE("the order of day and month can be stated") {
  const std::string text = azure_header + "01/02/2025;1;1\n02/02/2025;1;1";
  CHECK(replayed(text, "date_order: day-first").times[1] == 86'400);
  CHECK(replayed(text, "date_order: month-first").times[1] == 31 * 86'400);
  CHECK(replayed(azure_header + "25-02-27;1;1\n25-02-28;1;1", "date_order: year-first").times[1] ==
        86'400);
}

TEST_CASE("a unit is taken only from a whole word of the column's name") {
  const auto gap = [](const std::string& name, const std::string& first, const std::string& next) {
    return replayed(name + ",isl,osl\n" + first + ",1,1\n" + next + ",1,1",
                    "columns: {time: " + name + "}")
        .times[1];
  };
  CHECK(gap("sent_s", "0", "20") == 20);
  CHECK(gap("sentMsec", "0", "2000") == 2);
  CHECK(gap("Sent (us)", "0", "2000000") == 2);
  CHECK_THAT(refusal([&] { gap("time_mins", "0", "20"); }), Catch::Contains("unit of"));
  CHECK(replayed("times,isl,osl\n1740000000000,1,1\n1740000002000,1,1").times[1] == 2);
}

TEST_CASE("bad rows are refused with their line and cause") {
  const std::string good = vidur_header + "0.5,9,2\n";
  const auto [text, expected] = GENERATE_COPY(table<std::string, std::string>({
      {good + "1,9", "t:3: the row has 2 fields"},
      {good + "1,9,", "t:3: the row has no value"},
      {good + "1,5,9,2", "t:3: the row has 4 fields"},
      {good + "1,-9,2", "t:3: 'num_prefill_tokens' cannot be -9"},
      {good + "1,9,99999999999", "t:3: 'num_decode_tokens' cannot be"},
      {good + "1,9.5,2", "t:3: 'num_prefill_tokens' cannot be 9.5"},
      {good + "1,many,2", "t:3: 'many' in column 'num_prefill_tokens' is not a number"},
      {good + "nan,9,2", "t:3: 'nan'"},
      {good + "1e300,9,2", "t:3: the time"},
      {good + "1740000000,9,2", "t:3: this time is over ten years"},
      {good + "\"1,5\",9,2", "t:3: '1,5' in column 'arrived_at' does not use points"},
      {good + "2025-02-27,9,2", "t:3: '2025-02-27'"},
      {good + "1,9,\"2\n\n", "t:3: a quoted field never ends"},
      {"arrived_at;num_prefill_tokens;num_decode_tokens\n1.024;1;1",
       "t:2: '1.024' in column 'arrived_at' may have"},
      {azure_header + "01/02/2025 10:00;1;1", "t:2: the time '01/02/2025 10:00' may have the day"},
      {"ts,isl,osl,note\n0,1,1,\"open\n1,1,1,x\n2,1,1,say \"hi\"\n",
       "t:2: a quoted field never ends"},
      {"id,arrival_s,isl,osl\n#1,0,1,1\n#2,1,1\n", "t:3: the row has 3 fields"},
      {azure_header + "25-02-27;1;1", "t:2: the time '25-02-27' may have the year"},
      {azure_header + "2025-02-30 10:00;1;1", "t:2: the time"},
      {azure_header + "2025-02-27 10:00 CST;1;1", "offset such as +08:00"},
      {azure_header + "15:46.7;1;1", "is not a date and time"},
      {azure_header + "45246,76;1;1", "t:2: the unit of 'TIMESTAMP' is unknown"},
      {vidur_header, "no rows"},
      {vidur_header + "0,0,0", "every row has 0"},
      {"", "no header or rows"},
      {"a,b\n1,2", "t:1: no header names the columns needed (found 'a', 'b')"},
      {"isl,osl,ISL\n1,2,3", "t:1: two columns are named"},
      {"isl,osl\n1,2", "lengths but no arrival times"},
      {std::string("\xFF\xFEt\0s\0", 6), "UTF-16"},
      {mooncake_row("[1,2]") + R"({"timestamp":0,"input_le)", "t:2: the line is not one whole"},
      {mooncake_row("[1,2]") + R"({"timestamp":0,"input_length":1})", "t:2: the row has no value"},
      {mooncake_row("[1,2]") + mooncake_row("[1,2]", 9000), "t:2: 2 hash ids for 9000"},
      {mooncake_row("[1.8e19,2]"), "not an exact hash id"},
      {"[" + mooncake_row("[1,2]") + "7]", "where a JSON object should"},
  }));
  CHECK_THAT(trace_refusal(text), Catch::Contains(expected));
}

TEST_CASE("hash ids keep all 64 bits and stand for their prefix") {
  const Drained got = replayed(
      mooncake_row("[18446744073709551615,7]") + mooncake_row("[18446744073709551614,7]") +
      mooncake_row(R"(["18446744073709551615","beef"])") + mooncake_row(R"([-1,"beef",3])", 1025));
  CHECK(got.ids[0][0] != got.ids[1][0]);
  CHECK(got.ids[0][1] != got.ids[1][1]);
  CHECK(got.ids[0][0] == got.ids[2][0]);
  CHECK(got.ids[2] == got.ids[3]);  // without the last block, which is not whole
}

TEST_CASE("the block size is the one that fits the rows") {
  CHECK(replayed(mooncake_row("[1,2,3,4]", 250)).requests[0].block_tokens == 64);
  CHECK(replayed(mooncake_row("[1]", 9000), "block_tokens: 16").ids[0].size() == 1);
  CHECK_THAT(trace_refusal(mooncake_row("[1]", 9000)), Catch::Contains("set block_tokens"));
  CHECK_THAT(trace_refusal(mooncake_row("[1,2,3]", 900), "block_tokens: 512"),
             Catch::Contains("do not fit blocks of 512"));
}

TEST_CASE("limits on line length and nesting and fields are enforced") {
  CHECK_THAT(trace_refusal(vidur_header + std::string(max_line_bytes + 1, '1')),
             Catch::Contains("t:2: the line is over the limit of 4 MiB"));
  CHECK_THAT(trace_refusal(vidur_header + std::string(20'000, ',')),
             Catch::Contains("t:2: the row is over the limit of 16384 fields"));
  const auto nested = [](std::size_t levels) {
    return mooncake_row("[1,2],\"x\":" + std::string(levels - 1, '[') + "1" +
                        std::string(levels - 1, ']'));
  };
  CHECK(trace_refusal(nested(max_json_depth)) == "(accepted)");
  CHECK_THAT(trace_refusal(nested(max_json_depth + 1)),
             Catch::Contains("t:1: the row is nested over 32"));
  // The parser grows for a long line, and must keep its limit.
  CHECK_THAT(trace_refusal(nested(100'000)), Catch::Contains("nested over 32"));
}

TEST_CASE("gzip is read and is refused when cut short or endless") {
  const TempDir dir;
  std::string text = vidur_header;
  for (int i = 0; i < 1000; ++i) text += std::to_string(i) + ",9,2\n";
  write_file(dir / "a.gz", text);
  CHECK(read_whole_trace(dir / "a.gz") == 1000);
  std::filesystem::resize_file(dir / "a.gz", std::filesystem::file_size(dir / "a.gz") - 8);
  CHECK_THAT(refusal([&] { read_whole_trace(dir / "a.gz"); }),
             Catch::Contains("a.gz:1002: the gzip data is truncated"));

  OutputFile bomb(dir / "b.gz");
  bomb.write(vidur_header);
  const std::string comment = std::string(1 << 20, '#') + "\n";
  for (int i = 0; i < 70; ++i) bomb.write(comment);
  bomb.commit();
  CHECK_THAT(refusal([&] { read_whole_trace(dir / "b.gz"); }),
             Catch::Contains("expands past the limit"));
}

TEST_CASE("a large trace that changes between its two readings is refused") {
  const TempDir dir;
  const TraceFile file(dir.write("t", vidur_header + "0,1,1\n1,1,1\n2,1,1\n"), {}, 1);
  dir.write("t", vidur_header + "0,1,1\n");
  const std::unique_ptr<RowCursor> rows = file.rows();
  Request row;
  CHECK(rows->next(row));
  CHECK_THAT(refusal([&] { rows->next(row); }), Catch::Contains("changed while"));
}

TEST_CASE("times that a spreadsheet has rounded or turned into day numbers are refused") {
  const std::string epoch = "created,isl,osl\n";
  CHECK_THAT(trace_refusal(epoch + "1.75001E+12,9,2\n1.75002E+12,9,2\n"),
             Catch::Contains("t:2: every time has been rounded"));
  CHECK_THAT(trace_refusal("created;isl;osl\n1,75E+09;9;2\n1,76E+09;9;2\n"),
             Catch::Contains("has been rounded"));
  CHECK(replayed(epoch + "1.75e+09,9,2\n1750000003,9,2\n").times == std::vector{0.0, 3.0});
  CHECK(replayed(epoch + "1.750000000e+09,9,2\n1.750000003e+09,9,2\n").times.back() == 3);

  const std::string burst = "Timestamp,Request tokens,Response tokens\n";
  const std::string days = burst + "46000,9,2\n46000.25,9,2\n";
  CHECK_THAT(trace_refusal(days), Catch::Contains("t:2:") && Catch::Contains("day numbers"));
  CHECK(replayed(days, "time_unit: s").times.back() == 0.25);
  CHECK(replayed(burst + "46000,9,2\n46007,9,2\n").times.back() == 7);
  CHECK(replayed(vidur_header + "46000,9,2\n46000.25,9,2\n").times.back() == 0.25);
}

TEST_CASE("a class must be named in UTF-8") {
  const std::string header = "arrival_s,input_tokens,output_tokens,class\n";
  CHECK_THAT(trace_refusal(header + "0,9,2,grün\n1,9,2,gr\xFCn\n"),
             Catch::Contains("t:3: the class is not in UTF-8"));
  CHECK_THAT(refusal([] { workload_of("mix: [{name: gr\xFCn, synthetic: chat}]"); }),
             Catch::Contains("not in UTF-8"));
}

}  // namespace epsim::testing
