#include "workload/trace/trace_settings.hpp"

#include "config/values.hpp"
#include "workload/trace/trace_layout.hpp"

namespace epsim {

void declare(Settings& s, ColumnNames& columns) {
  const auto name = values::or_word("auto", values::text());
  s.add("time", columns.time, name, "Arrival time: a date and time, or a number.");
  s.add("date", columns.date, name, "The day, where the time column has only a time of day.");
  s.add("input", columns.input, name, "Prompt tokens, cached ones included.");
  s.add("output", columns.output, name, "Output tokens.");
  s.add("max_tokens", columns.max_tokens, name, "The limit that the client set on the output.");
  s.add("response_id", columns.response_id, name,
        "Rows that share it are one request, and the last of them counts. none keeps every row.");
  s.add("cache_hit", columns.cache_hit, name, "Prompt tokens that were found in the cache.");
  s.add("hash_ids", columns.hash_ids, name, "One id for each block of the prompt.");
  s.add("class", columns.traffic_class, name, "A name by which to group the latency figures.");
  s.add("model", columns.model, name,
        "The model that the request asks for. auto looks for one if pools name their models, and "
        "none never does.");
  s.add("requests", columns.requests, name,
        "For an aggregated log: the number of requests that the row sums up.");
  s.add("end_time", columns.end_time, name,
        "For an aggregated log: the end of the period that the row covers.");
  s.add("session", columns.session, name, "A name that the turns of one session share.");
  s.add("think_time", columns.think_time, name,
        "The client's delay after the session's previous answer.");
  s.add("answer_time", columns.answer_time, name,
        "How long the recorded answer took, which gives the think time where none is stated.");
}

void declare(Settings& s, TraceSettings& trace) {
  s.add("format", trace.format, values::or_word("auto", values::one_of(trace_format_names())),
        "The trace's format; auto recognises it from its fields.");
  s.add(
      "columns", trace.columns, values::record<ColumnNames>(),
      "The trace's own column names. A dot reaches into a JSON object, as in usage.prompt_tokens.");
  s.add("time_unit", trace.ticks_per_second,
        values::or_word("auto",
                        values::choice<double>({{"s", 1}, {"ms", 1e3}, {"us", 1e6}, {"ns", 1e9}})),
        "The unit of numeric times; auto takes it from the format, the column's name or the size "
        "of an epoch time.");
  s.add("date_order", trace.date_order,
        values::choice<DateOrder>({{"auto", DateOrder::unknown},
                                   {"day-first", DateOrder::day_first},
                                   {"month-first", DateOrder::month_first},
                                   {"year-first", DateOrder::year_first}}),
        "How to read a date such as 01/02/2025.");
  s.add("block_tokens", trace.block_tokens, values::or_word("auto", values::integer(1, 32'768)),
        "Tokens for each hash id; auto is the size that fits the rows.");
  s.add("max_tokens", trace.max_tokens, max_tokens_value(),
        "The limit that a trace's clients set on an answer, which stops there. exact is each "
        "answer's own length. auto is the trace's max_tokens column, or else a length at which "
        "many answers stop, or else none.");
}

}  // namespace epsim
