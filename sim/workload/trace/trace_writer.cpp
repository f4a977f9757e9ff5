#include "workload/trace/trace_writer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>

#include "config/yaml.hpp"
#include "core/progress.hpp"
#include "core/text.hpp"
#include "io/output_file.hpp"
#include "workload/trace/trace_file.hpp"

namespace epsim {
namespace {

std::string json_line(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

/// Rows of CSV or JSON Lines, which differ only in what stands round each value.
class RowFormatter {
 public:
  RowFormatter(const Workload& workload, bool as_json)
      : as_json_(as_json), has_blocks_(workload.has_blocks) {
    const auto quoted = [&](const std::string& text) {
      return as_json ? json_line(text) : csv_text(text);
    };
    if (workload.classes.size() > 1) {
      for (const std::string& name : workload.classes) classes_.push_back(quoted(name));
    }
    if (!std::ranges::all_of(workload.models, &std::string::empty)) {
      for (const std::string& name : workload.models) models_.push_back(quoted(name));
    }
    recorded_ = quoted(json_line(to_json(show_settings(RecordedWorkload{
        workload.duration, workload.starts_at, workload.concurrency, workload.classes}))));
    std::vector<Field> fields = {Field::time, Field::input, Field::output, Field::cache_hit};
    if (!classes_.empty()) fields.push_back(Field::traffic_class);
    if (!models_.empty()) fields.push_back(Field::model);
    if (has_blocks_)
      fields.insert(fields.end(),
                    {Field::block_tokens, Field::hash_ids, Field::answer_ids, Field::later_sample});
    fields.insert(fields.end(), {Field::max_tokens, Field::workload});
    for (const Field field : fields) {
      const bool is_first = field == Field::time;
      const std::string name = own_column_name(field);
      before_[field] = as_json    ? fmt::format("{}\"{}\":", is_first ? '{' : ',', name)
                       : is_first ? ""
                                  : ",";
      if (!as_json) put(before_[field] + name + (field == Field::workload ? "\n" : ""));
    }
  }

  void add(const Request& request) {
    put(Field::time, request.arrival.value);
    put(Field::input, request.input_tokens);
    put(Field::output, request.output_tokens);
    put(Field::cache_hit, request.stated_hit_tokens);
    if (!classes_.empty()) put(Field::traffic_class, classes_[request.traffic_class]);
    if (!models_.empty()) put(Field::model, models_[request.model]);
    if (has_blocks_) {
      put(Field::block_tokens, request.block_tokens);
      put_ids(Field::hash_ids, request.prompt(), 0, request.block_tokens);
      put_ids(Field::answer_ids, Prefix::of(request.branches), request.prompt().tokens,
              request.block_tokens);
      put_unless_zero(Field::later_sample, request.is_later_sample ? 1 : 0);
    }
    put_unless_zero(Field::max_tokens, request.max_tokens);
    if (!as_json_ || !recorded_.empty()) put(Field::workload, recorded_);
    recorded_.clear();
    put(as_json_ ? "}\n" : "\n");
  }

  void flush_to(OutputFile& file) {
    file.write(text_);
    text_.clear();
  }

 private:
  void put(std::string_view text) { text_ += text; }

  /// An id for each block of `prefix` after its first `from` tokens.
  void put_ids(Field field, Prefix prefix, std::uint32_t from, std::uint32_t block_tokens) {
    put(field, std::string_view("["));
    for (std::uint32_t at = from, branch = 0; at < prefix.tokens; at += block_tokens) {
      while (prefix.branches[branch].end <= at) ++branch;
      if (at > from) put(as_json_ ? "," : " ");
      put_value(mix_bits(prefix.branches[branch].id) + at / block_tokens);
    }
    put("]");
  }

  /// A number in the fewest digits that read back the same.
  template <class T>
  void put_value(const T& value) {
    if constexpr (std::is_arithmetic_v<T>) {
      std::array<char, 32> digits;
      put({digits.begin(), std::to_chars(digits.begin(), digits.end(), value).ptr});
    } else {
      put(value);
    }
  }

  template <class T>
  void put(Field field, const T& value) {
    put(before_[field]);
    put_value(value);
  }

  void put_unless_zero(Field field, std::uint32_t value) {
    if (value != 0) return put(field, value);
    if (!as_json_) put(before_[field]);
  }

  bool as_json_;
  bool has_blocks_;
  ByField<std::string> before_;
  std::vector<std::string> classes_;
  std::vector<std::string> models_;
  std::string recorded_;  // goes in the first row only
  std::string text_;
};

}  // namespace

WrittenTrace write_trace(Workload& workload, const Path& path) {
  if (workload.has_sessions) {
    throw SettingError("workload",
                       "the times of a session's turns depend on how fast they are served",
                       "run it with --requests to get them");
  }
  if (workload.is_endless) {
    throw SettingError(
        "workload", "a closed loop's requests depend on how fast they are served",
        "give their number: `requests` in synthetic traffic, or a count for `repeat`");
  }
  const std::string type = file_type(path);
  RowFormatter rows(workload, type == ".jsonl" || type == ".ndjson" || type == ".json");
  OutputFile file(path);
  ProgressBar bar;
  WrittenTrace written;
  Seconds first;
  if (workload.earlier) {  // at negative times
    for_each_request(*workload.earlier, [&](const Request& request) {
      rows.add(request);
      rows.flush_to(file);
    });
  }
  RequestSource& source = *workload.source;
  for (auto batch = source.next_batch(); !batch.empty(); batch = source.next_batch()) {
    if (written.requests == 0) first = batch.front().arrival;
    written.span = batch.back().arrival - first;
    written.requests += batch.size();
    if (written.requests > max_trace_rows) {
      throw SettingError(
          "workload",
          "it has more requests than a trace may have rows (" + with_commas(max_trace_rows) + ")",
          "write a window of it");
    }
    for (const Request& request : batch) {
      rows.add(request);
      written.input_tokens += request.input_tokens;
      written.output_tokens += request.output_tokens;
    }
    rows.flush_to(file);
    const bool is_timed = workload.duration && !workload.concurrency;
    bar.update(is_timed ? batch.back().arrival / *workload.duration : source.progress(), "writing");
  }
  if (written.requests == 0) {
    throw SettingError("workload", "it has no requests", "raise its rate or its duration");
  }
  file.commit();
  return written;
}

}  // namespace epsim
